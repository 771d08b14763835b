"""brat standoff: a .txt and an .ann for each note."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from clinorm.formats.codes import clean_code
from clinorm.formats.offsets import Annotation, anchor, squeeze
from clinorm.formats.sources import SourceFile
from clinorm.modeling.errors import InputError
from clinorm.modeling.records import Document, Entity

_SPAN = re.compile(r"(T\S*)\s+(\S+) (\d+ \d+(?:;\d+ \d+)*)(?:[\t ](.*))?", re.DOTALL)
_OTHER = re.compile(r"([REAMN#]\d+|\*)\s+([^\t]*)(?:\t(.*))?", re.DOTALL)
_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_ONE_LINE = re.compile(r"\S(?:[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]*\S)?")


@dataclass
class Standoff:
    entities: dict[str, Entity]  # by brat id
    relations: list[tuple[str, str, str]]  # type, Arg1, Arg2


def read_standoff(file: SourceFile, text: str) -> Standoff:
    spans: dict[str, Annotation] = {}
    others: list[tuple[str, re.Match[str]]] = []
    open_span: str | None = None
    for number, line in enumerate(_LINE_BREAK.split(file.read_text()), start=1):
        place = f"{file.location}, line {number}"
        if match := _SPAN.fullmatch(line):
            if match[1] in spans:
                raise InputError(f"{place}: the id {match[1]} is used twice")
            fragments = [(int(start), int(end)) for start, end in map(str.split, match[3].split(";"))]
            spans[open_span := match[1]] = Annotation(place, match[2], fragments, match[4] or "")
        elif match := _OTHER.fullmatch(line):
            others.append((place, match))
            open_span = None
        elif open_span and _is_cut_short(spans[open_span]):
            spans[open_span] = spans[open_span]._replace(quoted=f"{spans[open_span].quoted}\n{line}")
        elif line.strip():
            raise InputError(f"{place}: not a brat annotation: expected an id, a tab, then `LABEL START END`")
    standoff = Standoff(dict(zip(spans, anchor(list(spans.values()), text), strict=True)), [])
    for place, match in others:
        _apply(standoff, place, match[1][0], match[2].split(), (match[3] or "").strip())
    return standoff


def _is_cut_short(span: Annotation) -> bool:
    """Whether a raw line break has pushed the rest of the mention onto the next line."""
    return len(span.quoted) < sum(end - start for start, end in span.fragments)


def _apply(standoff: Standoff, place: str, kind: str, fields: list[str], tail: str) -> None:
    if kind == "R" and len(fields) == 3:
        standoff.relations.append((fields[0], fields[1].partition(":")[2], fields[2].partition(":")[2]))
    elif len(fields) >= 2 and (entity := standoff.entities.get(fields[1])):
        if kind == "N" and len(fields) == 3:
            entity["code"] = clean_code(fields[2].partition(":")[2], place)
        elif kind == "#" and len(tail.split()) == 1:  # CANTEMIST keeps its codes in notes; prose is a comment
            entity.setdefault("code", clean_code(tail, place))
        elif kind in "AM" and fields[0] == "Assertion" and len(fields) == 3:
            entity["assertion"] = fields[2]


def brat_pairs(files: Iterable[SourceFile]) -> Iterator[tuple[SourceFile, SourceFile | None]]:
    """Each note with its annotations, if it has a file of them."""
    by_name = {file.name.with_suffix(file.suffix): file for file in files}
    for name, file in by_name.items():
        if name.suffix == ".txt":
            yield file, by_name.get(name.with_suffix(".ann"))
        elif name.suffix == ".ann" and name.with_suffix(".txt") not in by_name:
            raise InputError(f"{file.location}: its note, {name.with_suffix('.txt').name}, is missing")


def read_brat(files: Iterable[SourceFile]) -> Iterator[Document]:
    pairs = list(brat_pairs(files))
    stems_differ = len({note.name.stem for note, _ in pairs}) == len(pairs)
    for note, annotations in pairs:
        text = note.read_text()
        entities = list(read_standoff(annotations, text).entities.values()) if annotations else []
        note_id = note.name.stem if stems_differ else str(note.name.with_suffix(""))
        yield {"id": note_id, "text": text, "entities": entities}


def write_brat(documents: Iterable[Document], folder: Path) -> None:
    folder.mkdir()
    for document in documents:
        stem = _free_stem(folder, document["id"])
        text = document["text"]
        # The reader drops one leading BOM, so a note that starts with that character gets another.
        encoding = "utf-8-sig" if text.startswith("\ufeff") else "utf-8"
        Path(f"{stem}.txt").write_bytes(text.encode(encoding, errors="replace"))
        lines = (_lines(number, entity, text) for number, entity in enumerate(document["entities"], start=1))
        Path(f"{stem}.ann").write_bytes("".join(lines).encode(errors="replace"))


def _free_stem(folder: Path, note_id: str) -> Path:
    """A path inside `folder` that no earlier note has taken, whatever the id holds."""
    parts = [re.sub(r'^\.|[\x00-\x1f\\:*?"<>|]', "_", part)[:100] for part in PurePosixPath(note_id.strip("/")).parts]
    base = stem = folder.joinpath(*parts or ["_"])
    copies = 1
    while Path(f"{stem}.txt").exists():
        copies += 1
        stem = Path(f"{base}~{copies}")
    stem.parent.mkdir(parents=True, exist_ok=True)
    return stem


def _lines(number: int, entity: Entity, text: str) -> str:
    fragments = entity.get("fragments") or [[entity["start"], entity["end"]]]
    pieces = [piece for start, end in fragments for piece in _ONE_LINE.finditer(text, start, end)]
    offsets = ";".join(f"{piece.start()} {piece.end()}" for piece in pieces)
    label = "_".join(entity["entity_group"].split())
    lines = f"T{number}\t{label} {offsets}\t{' '.join(piece.group() for piece in pieces)}\n"
    if code := entity.get("code"):
        lines += f"#{number}\tAnnotatorNotes T{number}\t{squeeze(code)}\n"
    if assertion := entity.get("assertion"):
        lines += f"A{number}\tAssertion T{number} {assertion}\n"
    return lines
