"""Span tables, one row a mention."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from clinorm.formats.codes import NO_CODE, clean_code
from clinorm.formats.flat_tables import write_tsv
from clinorm.formats.offsets import Annotation, anchor, parse_offset
from clinorm.formats.sources import SourceFile
from clinorm.formats.tables import Columns, read_table
from clinorm.modeling.errors import InputError
from clinorm.modeling.records import Document, Entity

SPAN_COLUMNS = Columns(
    required={
        "id": ["filename", "file", "id", "document"],
        "label": ["label", "entity_group"],
        "start": ["start_span", "span_ini", "off0", "start"],
        "end": ["end_span", "span_end", "off1", "end"],
        "text": ["text", "span", "word"],
    },
    optional={"code": ["code"], "assertion": ["assertion"]},
)


def read_span_table(file: SourceFile, notes: Iterable[SourceFile] | None = None) -> Iterator[Document]:
    """With `notes`, one checked document for each .txt among them. Without, the documents have no text."""
    rows: dict[str, list[tuple[Annotation, dict[str, str]]]] = defaultdict(list)
    for place, row in read_table(file, SPAN_COLUMNS):
        own = rows[row["id"].strip().removesuffix(".txt")]
        if not (row["label"] + row["start"] + row["end"]).strip():
            continue  # a note with no entities
        span = (parse_offset(row["start"], place), parse_offset(row["end"], place))
        annotation = Annotation(place, row["label"].strip(), [span], row["text"])
        own.append((annotation, row))
    if notes is None:
        for note_id, own in rows.items():
            yield {
                "id": note_id,
                "text": "",
                "entities": [_completed(_unchecked(span), span, row) for span, row in own],
            }
        return
    texts = {note.name.stem: note for note in notes if note.suffix == ".txt"}
    for note_id, own in rows.items():
        if own and note_id not in texts:
            raise InputError(f"{own[0][0].place}: there is no note {note_id}.txt among the texts")
    for note_id, note in texts.items():
        text, own = note.read_text(), rows.get(note_id, [])
        entities = anchor([span for span, _ in own], text)
        completed = [_completed(entity, *source) for entity, source in zip(entities, own, strict=True)]
        yield {"id": note_id, "text": text, "entities": completed}


def _unchecked(annotation: Annotation) -> Entity:
    [(start, end)] = annotation.fragments
    return {"entity_group": annotation.label, "word": annotation.quoted, "start": start, "end": end}


def _completed(entity: Entity, annotation: Annotation, row: dict[str, str]) -> Entity:
    if code := clean_code(row.get("code", ""), annotation.place):
        entity["code"] = code
    if assertion := row.get("assertion", "").strip():
        entity["assertion"] = assertion
    return entity


def write_span_tsv(documents: Iterable[Document], path: Path) -> None:
    """SympTEMIST's submission layout."""
    rows = (
        [document["id"], item["entity_group"], item["start"], item["end"], item["word"], item.get("code") or NO_CODE]
        for document in documents
        for item in document["entities"]
    )
    write_tsv(["filename", "label", "start_span", "end_span", "text", "code"], rows, path)
