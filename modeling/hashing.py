"""Stable hashes. Models store these where they would otherwise hold patients' words."""

import hashlib
import re
import unicodedata
from collections.abc import Callable
from typing import TypeVar

Value = TypeVar("Value")

ACCENTS = "\u0300-\u036f"
INVISIBLE = "\u00ad\u200b-\u200d\u2060\ufe0f\ufeff"
SURROGATES = "\ud800-\udfff"

_MARKS = re.compile(f"[{ACCENTS}{INVISIBLE}{SURROGATES}]")
_INVISIBLE = re.compile(f"[{INVISIBLE}{SURROGATES}]")
_CACHE_ENTRIES = 200_000


def stable_hash(text: str) -> int:
    """A non-negative 63-bit hash that is the same in every process."""
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()) >> 1


def drop_invisible(text: str) -> str:
    return _INVISIBLE.sub("", text)


def fold(text: str) -> str:
    """`text` without case, accents or irregular spacing."""
    return " ".join(_MARKS.sub("", unicodedata.normalize("NFKD", text).lower()).split())


class WordCache(dict[str, Value]):
    """A bounded memo that, unlike `lru_cache`, can be copied with the model that owns it."""

    def __init__(self, compute: Callable[[str], Value]) -> None:
        self._compute = compute

    def __missing__(self, word: str) -> Value:
        if len(self) >= _CACHE_ENTRIES:
            self.clear()
        self[word] = value = self._compute(word)
        return value
