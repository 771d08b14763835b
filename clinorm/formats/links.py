"""Reads back what `clinorm link` wrote."""

from collections.abc import Iterator
from typing import Any

from clinorm.formats.codes import clean_code, is_uncoded
from clinorm.formats.sources import SourceFile
from clinorm.formats.tables import Columns, first_record, read_table, records_of

_COLUMNS = Columns({"text": ["text"], "code": ["code"]}, {"candidates": ["candidates"]})


def read_links(file: SourceFile) -> Iterator[dict[str, Any]]:
    """Each row's `text`, its `code` or None, and its candidates' codes as `ranked`."""
    if "candidates" in first_record(file):
        for _, record in records_of(file):
            ranked = [candidate["code"] for candidate in record["candidates"]]
            yield {"text": record["text"], "code": record["code"], "ranked": ranked}
        return
    for place, row in read_table(file, _COLUMNS):
        code = clean_code(row["code"], place)
        code = None if is_uncoded(code) else code
        yield {"text": row["text"], "code": code, "ranked": row.get("candidates", "").split() or [code] * bool(code)}
