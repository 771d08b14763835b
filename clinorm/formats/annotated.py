"""Annotated notes in any format: brat, CoNLL, a span table, or the JSONL and Parquet that clinorm writes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from clinorm.formats.brat import read_brat
from clinorm.formats.conll import CONLL_SUFFIXES, read_conll, tagged_document
from clinorm.formats.sources import SourceFile
from clinorm.formats.span_tsv import read_span_table
from clinorm.formats.tables import TABLE_SUFFIXES, first_record, records_of
from clinorm.modeling.errors import InputError
from clinorm.modeling.records import Document


def read_annotated(files: Sequence[SourceFile], notes: Sequence[SourceFile] | None = None) -> Iterator[Document]:
    """`notes` are the texts that a span table, or a folder of .ann files alone, points into."""
    if any(file.suffix == ".ann" for file in files):
        yield from read_brat([*files, *(notes or [])])
        return
    readable = [file for file in files if len(files) == 1 or file.suffix in (*TABLE_SUFFIXES, *CONLL_SUFFIXES)]
    if not readable:
        raise InputError("found no annotations: expected brat's .ann files, CoNLL, a span table, JSONL or Parquet")
    beside = [file for file in files if file.suffix == ".txt" and file not in readable]
    for file in readable:
        if file.suffix not in TABLE_SUFFIXES:
            yield from read_conll(file)
        elif {"entities", "ner_tags"} & first_record(file).keys():
            yield from (as_document(record, place) for place, record in records_of(file))
        else:
            yield from read_span_table(file, notes or beside or None)


def as_document(record: Mapping[str, Any], place: str) -> Document:
    """Check a record of `text` and `entities`, or of `tokens` and `ner_tags`."""
    note_id = str(record.get("id", place))
    try:
        if "ner_tags" in record:
            return tagged_document(note_id, record["tokens"], record["ner_tags"])
        text, entities = record.get("text") or "", [dict(entity) for entity in record["entities"]]
        for entity in entities:
            found = text[entity["start"] : entity["end"]]
            if text and (entity.setdefault("word", found) != found or not found):
                raise InputError(f"{place}: an entity's word is not the text at {entity['start']} {entity['end']}")
            entity["entity_group"] = str(entity["entity_group"])
            if not entity.get("fragments"):
                entity.pop("fragments", None)
    except (KeyError, TypeError):
        raise InputError(
            f"{place}: expected `entities`, each with entity_group, start and end, or `tokens` and named `ner_tags`"
        ) from None
    return {"id": note_id, "text": text, "entities": entities}  # type: ignore[typeddict-item]
