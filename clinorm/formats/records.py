"""Nested records into JSONL and Parquet. `tables.records_of` reads them back."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from clinorm.modeling.streams import chunks

_ROWS_A_GROUP = 2000
_SPLITS_LINES = re.compile("[\x85\u2028\u2029\ud800-\udfff]")


def json_line(record: Mapping[str, Any]) -> str:
    """Readable accents, but nothing that any reader takes for a line break, or that UTF-8 cannot hold."""
    return _SPLITS_LINES.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(record, ensure_ascii=False)) + "\n"


def write_parquet(records: Iterable[Mapping[str, Any]], path: Path, schema: Any) -> None:
    import pyarrow
    import pyarrow.parquet

    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for group in chunks(records, lambda record: 1, _ROWS_A_GROUP):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))


def link_fields() -> list[tuple[str, Any]]:
    import pyarrow as pa

    candidate = pa.struct([("code", pa.string()), ("name", pa.string()), ("score", pa.float64())])
    strings = [(name, pa.string()) for name in ("system", "code", "name")]
    return [*strings, ("code_score", pa.float64()), ("candidates", pa.list_(candidate))]


def entities_type() -> Any:
    import pyarrow as pa

    span = [("entity_group", pa.string()), ("word", pa.string()), ("start", pa.int64()), ("end", pa.int64())]
    return pa.list_(pa.struct([*span, ("score", pa.float64()), ("assertion", pa.string()), *link_fields()]))
