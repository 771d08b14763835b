"""Checks annotations against their note, whether their offsets count a CRLF as two characters or as one."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from clinorm.modeling.errors import InputError
from clinorm.modeling.records import Entity

_SPACING = re.compile(r"[\s\ufeff]+")


class Annotation(NamedTuple):
    place: str
    label: str
    fragments: list[tuple[int, int]]
    quoted: str


def parse_offset(cell: str, place: str) -> int:
    if not re.fullmatch(r"\s*[0-9]{1,12}(\.0)?\s*", cell):
        raise InputError(f"{place}: an offset must be a whole number")
    return int(float(cell))


def squeeze(text: str) -> str:
    return _SPACING.sub(" ", text).strip()


def anchor(annotations: Sequence[Annotation], text: str) -> list[Entity]:
    """One entity for each annotation, with offsets into `text` as it is."""
    readings = [annotations]
    # Where each CRLF would stand in the text, were they all LFs.
    if line_ends := [match.start() - count for count, match in enumerate(re.finditer("\r\n", text))]:
        readings.append([_with_crlf(annotation, line_ends) for annotation in annotations])
    misfits = [[annotation for annotation in reading if not _fits(annotation, text)] for reading in readings]
    reading, wrong = min(zip(readings, misfits, strict=True), key=lambda pair: len(pair[1]))
    if wrong:
        offsets = ";".join(f"{start} {end}" for start, end in wrong[0].fragments)
        raise InputError(
            f"{wrong[0].place}: the annotation's text is not what the note has at offsets {offsets} "
            f"(the note has {len(text)} characters): was the note edited after it was annotated?"
        )
    return [_entity(annotation, text) for annotation in reading]


def _with_crlf(annotation: Annotation, line_ends: list[int]) -> Annotation:
    moved = [
        (start + bisect_left(line_ends, start), end + bisect_left(line_ends, end))
        for start, end in annotation.fragments
    ]
    return annotation._replace(fragments=moved)


def _fits(annotation: Annotation, text: str) -> bool:
    found = " ".join(text[start:end] for start, end in annotation.fragments)
    in_range = all(start < end <= len(text) for start, end in annotation.fragments)
    # A TSV cell loses quotation marks that enclose it, and one reading can differ from the other by a space alone.
    same_edges = found[:1].isspace() <= annotation.quoted[:1].isspace()
    return in_range and same_edges and squeeze(found).strip('"') == squeeze(annotation.quoted).strip('"')


def _entity(annotation: Annotation, text: str) -> Entity:
    fragments: list[list[int]] = []
    for start, end in sorted(annotation.fragments):
        # brat writes a mention that crosses a line break as fragments.
        if fragments and not text[fragments[-1][1] : start].strip():
            fragments[-1][1] = max(end, fragments[-1][1])
        else:
            fragments.append([start, end])
    start, end = fragments[0][0], fragments[-1][1]
    entity: Entity = {"entity_group": annotation.label, "word": text[start:end], "start": start, "end": end}
    if len(fragments) > 1:
        entity["fragments"] = fragments
    return entity
