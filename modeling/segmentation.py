"""Text into sentences of words, for training and inference alike."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .hashing import ACCENTS, INVISIBLE, SURROGATES
from .records import Span

MAX_NOTE_CHARACTERS = 5_000_000

_SILENT = ACCENTS + INVISIBLE
_IRREGULAR = re.compile(f"[{_SILENT}\r{SURROGATES}]")
_CLUSTER = re.compile(f"(?:\r\n?|[{SURROGATES}])[{_SILENT}]*|[^{_SILENT}]?[{_SILENT}]+")
_WORD = re.compile(r"[^\W_]{1,64}|\S")
_LOWER = "a-zß-ÿ"
_SENTENCE_END = re.compile(
    rf"""
    [.!?] (?<! \b[^\W\d]\. )                   # not the full stop of "E. coli"
    (?: (?<= \w{{5}}. ) (?<! aprox. ) (?= \s )  # too long a word to be an abbreviation
      | [)"»]? (?= \s++ [^{_LOWER}] | [^\S\n]*+\n ) )
    """,
    re.VERBOSE,
)
# A long line that runs on into a line with no bullet, heading or capitalised word was wrapped, not ended.
_WRAPPED_LINE = re.compile(rf"(?<=[^\n]{{40}})\n(?![^\S\n]*+(?:\n|[-–•*·»]|[A-ZÀ-Þ][{_LOWER}]|\d+[.)]\s|\w{{1,30}}:))")
_LINE_END = re.compile("\n")


@dataclass(slots=True)
class Segment:
    """A sentence, or one of the overlapping windows of a sentence that is too long."""

    words: list[str]
    offsets: NDArray[np.int64]  # (words, 2), into the user's own text
    owned: range  # entities that start at these words are this window's to report


def check_length(text: str) -> None:
    if len(text) > MAX_NOTE_CHARACTERS:
        raise InputError(f"the note has {len(text):,} characters and the limit is {MAX_NOTE_CHARACTERS:,}: split it")


def segment(text: str, max_words: int) -> list[Segment]:
    """Split `text` so that every word is owned by exactly one segment of at most `max_words` words."""
    check_length(text)
    plain, origin = _plain_text(text)
    words = _WORD.findall(plain)
    offsets = np.fromiter(chain.from_iterable(map(re.Match.span, _WORD.finditer(plain))), np.int64).reshape(-1, 2)
    ends = {match.end() for match in chain(_SENTENCE_END.finditer(plain), _LINE_END.finditer(plain))}
    ends -= {match.end() for match in _WRAPPED_LINE.finditer(plain)}
    cuts = sorted({0, len(words), *np.searchsorted(offsets[:, 0], list(ends)).tolist()})
    if origin is not None:
        offsets = origin[offsets]
    return [
        Segment(words[window], offsets[window], owned)
        for first, last in pairwise(cuts)
        for window, owned in _windows(first, last, max_words)
    ]


def word_spans(offsets: NDArray[np.int64], spans: Iterable[Span]) -> list[Span]:
    """The words that each character span touches."""
    starts, ends = offsets.T
    return [
        span._replace(start=first, end=last)
        for span in spans
        if (first := int(ends.searchsorted(span.start, "right"))) < (last := int(starts.searchsorted(span.end)))
    ]


def _windows(first: int, last: int, max_words: int) -> Iterator[tuple[slice, range]]:
    left_margin, right_margin = max_words // 8, max_words // 4
    start = owned_start = first
    while start + max_words < last:
        owned_end = start + max_words - right_margin
        yield slice(start, start + max_words), range(owned_start - start, owned_end - start)
        start, owned_start = owned_end - left_margin, owned_end
    yield slice(start, last), range(owned_start - start, last - start)


def _plain_text(text: str) -> tuple[str, NDArray[np.int64] | None]:
    """Compose accents and drop invisible characters and CRs; the array maps the new offsets to the old."""
    if not _IRREGULAR.search(text):
        return text, None
    kept = np.ones(len(text) + 1, dtype=bool)

    def one_character(cluster: re.Match[str]) -> str:
        kept[cluster.start() + 1 : cluster.end()] = False
        character = unicodedata.normalize("NFC", cluster.group())[0]
        if character == "\r":
            return "\n"
        return " " if _IRREGULAR.match(character) else character

    return _CLUSTER.sub(one_character, text), np.flatnonzero(kept)
