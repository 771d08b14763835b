"""OBO ontologies: the names and exact synonyms of terms that are not obsolete."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from clinorm.formats.sources import SourceFile
from clinorm.modeling.records import Concept

_EXACT_SYNONYM = re.compile(r'"((?:[^"\\]|\\.)*)"\s+EXACT\b')
_COMMENT = re.compile(r"\s+(?:!\s.*|\{[^{}]*=[^{}]*\}.*)$")


def read_obo(file: SourceFile) -> Iterator[Concept]:
    for code, stanza in _terms(file):
        names = [_COMMENT.sub("", name) for name in stanza["name"]]
        synonyms = [match[1] for value in stanza["synonym"] if (match := _EXACT_SYNONYM.match(value))]
        for term in dict.fromkeys(names + synonyms):
            yield {"code": code, "term": re.sub(r"\\(.)", r"\1", term), "language": "en", "preferred": term in names}


def read_xrefs(file: SourceFile, prefix: str) -> dict[str, list[str]]:
    """Each term's codes in the terminology that `prefix` names."""
    return {
        code: [xref.split()[0].partition(":")[2] for xref in stanza["xref"] if xref.startswith(f"{prefix}:")]
        for code, stanza in _terms(file)
    }


def _terms(file: SourceFile) -> Iterator[tuple[str, dict[str, list[str]]]]:
    kind = ""
    stanza: dict[str, list[str]] = defaultdict(list)
    with file.open_text() as stream:
        for line in chain(map(str.strip, stream), ["[End]"]):
            if line.startswith("["):
                if kind == "[Term]" and stanza["id"] and "true" not in stanza["is_obsolete"]:
                    yield stanza["id"][0].split()[0], stanza
                kind, stanza = line, defaultdict(list)
            else:
                tag, _, value = line.partition(":")
                stanza[tag].append(value.strip())
