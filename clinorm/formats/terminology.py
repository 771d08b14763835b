"""Terminologies: any code/term table, and the way in to the formats of OBO, Babelon, UMLS and SNOMED CT."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from clinorm.formats.babelon import read_babelon
from clinorm.formats.codes import clean_code
from clinorm.formats.obo import read_obo
from clinorm.formats.rf2 import read_rf2
from clinorm.formats.sources import SourceFile, list_files
from clinorm.formats.tables import TABLE_SUFFIXES, Columns, has_columns, read_table
from clinorm.formats.umls import read_mrconso
from clinorm.modeling.errors import InputError
from clinorm.modeling.records import Concept, preferred_names

SNOMED_CT = "http://snomed.info/sct"

TERM_COLUMNS = Columns(
    required={
        "code": ["code", "código", "concept_id"],
        "term": ["term", "término", "name", "description", "descripción"],
    },
    optional={
        "language": ["language", "lang", "idioma"],
        "semantic_tag": ["semantic_tag"],
        "preferred": ["preferred", "mainterm"],
    },
    hint="name the columns so",
)


def read_terminologies(files: Sequence[SourceFile]) -> Iterator[Concept]:
    """One terminology file, or those of a folder or zip, such as a whole SNOMED CT or UMLS release."""
    if len(files) > 1:
        descriptions = [file for file in files if _is_rf2(file) and "Snapshot" in file.name.name]
        if descriptions:
            yield from read_rf2(descriptions, [file for file in files if file.name.match("sct2_Concept_*Snapshot*")])
            return
        umls = [file for file in files if file.name.name.upper() == "MRCONSO.RRF"]
        files = umls or [file for file in files if file.suffix in (*TABLE_SUFFIXES, ".obo")]
    for file in files:
        yield from read_terminology(file)


def read_terminology(file: SourceFile) -> Iterator[Concept]:
    if file.suffix == ".obo":
        return read_obo(file)
    if file.suffix == ".rrf":
        return read_mrconso(file)
    if _is_rf2(file):
        return read_rf2([file])
    if file.name.match("*.babelon.tsv"):
        return read_babelon(file)
    return _read_code_table(file)


def is_terminology(file: SourceFile) -> bool:
    if file.suffix in (".obo", ".rrf") or _is_rf2(file) or file.name.match("*.babelon.tsv"):
        return True
    return file.suffix in TABLE_SUFFIXES and has_columns(file, TERM_COLUMNS)


def read_names(path: str | Path) -> dict[str, str]:
    return preferred_names(read_terminologies(list_files(path)))


def _is_rf2(file: SourceFile) -> bool:
    return "sct2_Description_" in file.name.name


def _read_code_table(file: SourceFile) -> Iterator[Concept]:
    for place, row in read_table(file, TERM_COLUMNS):
        code, term = clean_code(row["code"], place), row["term"].strip()
        if not code or not term:
            raise InputError(f"{place}: the row has no {'term' if code else 'code'}")
        yield {
            "code": code,
            "term": term,
            "language": row.get("language", "").strip() or None,
            "semantic_tag": row.get("semantic_tag", "").strip() or None,
            "preferred": row.get("preferred", "").strip().lower() in ("1", "true", "yes", "verdadero"),
        }
