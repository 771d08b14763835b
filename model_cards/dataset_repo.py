"""Rows into a dataset repo: Parquet that `load_dataset` opens, with one config a language."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow.parquet import ParquetWriter

from clinorm.datasets_builders.builder import FEATURES, Credit
from clinorm.model_cards.rendering import license_of, write_card
from clinorm.modeling.errors import InputError
from clinorm.modeling.streams import chunks

_ROWS_A_GROUP = 20_000
_UNDETERMINED = "und"


def write_dataset(
    folder: Path, shape: str, splits: Mapping[str, Iterable[Any]], credits: Sequence[Credit]
) -> Counter[str]:
    """Notes go to SPLIT.parquet, and terms and mentions to LANGUAGE/SPLIT.parquet. Returns each split's size."""
    schema = FEATURES[shape].arrow_schema
    counts: Counter[str] = Counter()
    writers: dict[tuple[str, str], Any] = {}
    with ExitStack() as stack:
        for split, rows in splits.items():
            for chunk in chunks(rows, lambda row: 1 + len(row.get("text", "")) // 200, _ROWS_A_GROUP):
                counts[split] += len(chunk)
                groups = defaultdict(list)
                for row in chunk:
                    groups[row.get("language")].append(row)
                for language, group in groups.items():
                    part = "" if shape == "documents" else re.sub(r"\W", "-", language or _UNDETERMINED)
                    if (part, split) not in writers:
                        (folder / part).mkdir(parents=True, exist_ok=True)
                        writers[part, split] = stack.enter_context(
                            ParquetWriter(folder / part / f"{split}.parquet", schema)
                        )
                    writers[part, split].write_table(pyarrow.Table.from_pylist(group, schema))
    if not counts:
        raise InputError("there is no row to write")
    languages = sorted({part for part, _ in writers} - {""})

    def config(name: str, parts: Sequence[str]) -> dict[str, Any]:
        paths = {
            split: [Path(part, f"{split}.parquet").as_posix() for part in parts if (part, split) in writers]
            for split in counts
        }
        return {
            "config_name": name,
            "data_files": [{"split": split, "path": found} for split, found in paths.items() if found],
        }

    sources = [asdict(credit) for credit in credits]
    metadata = {
        "language": [language for language in languages if language != _UNDETERMINED],
        "license": license_of(sources, not credits),
        "tags": ["clinorm", "medical"],
        "configs": [config("default", languages or [""]), *(config(language, [language]) for language in languages)],
    }
    write_card(folder, "dataset", metadata, shape=shape, counts=counts, credits=sources)
    return counts
