"""CANTEMIST-CODING's layout: each note's codes, best first."""

from collections.abc import Iterable
from pathlib import Path

from clinorm.formats.codes import clean_code
from clinorm.formats.flat_tables import write_tsv
from clinorm.formats.sources import SourceFile
from clinorm.formats.tables import Columns, read_table
from clinorm.metrics.scores import ranked_codes
from clinorm.modeling.records import Document

CODING_COLUMNS = Columns({"id": ["file", "filename"], "code": ["code"]})


def read_coding_tsv(file: SourceFile) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for place, row in read_table(file, CODING_COLUMNS):
        if code := clean_code(row["code"], place):
            codes.setdefault(row["id"].strip(), []).append(code)
    return codes


def write_coding_tsv(documents: Iterable[Document], path: Path) -> None:
    rows = ([document["id"], code] for document in documents for code in ranked_codes(document["entities"]))
    write_tsv(["file", "code"], rows, path)
