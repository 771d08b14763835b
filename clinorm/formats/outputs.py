"""The output formats of annotated notes and of linked mentions, by name."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from clinorm.formats.atomic import staged
from clinorm.formats.brat import write_brat
from clinorm.formats.codes import NO_CODE
from clinorm.formats.coding_tsv import write_coding_tsv
from clinorm.formats.flat_tables import write_csv, write_tsv, write_xlsx
from clinorm.formats.html import write_html
from clinorm.formats.records import entities_type, json_line, link_fields, write_parquet
from clinorm.formats.span_tsv import write_span_tsv
from clinorm.formats.terminal import aligned, entity_lines
from clinorm.modeling.errors import InputError
from clinorm.modeling.records import Document
from clinorm.modeling.streams import chunks

Writer = Callable[[Iterable[Any], Path], None]
Lines = Callable[[Iterable[Any]], Iterable[str]]

_ENTITY_COLUMNS = ["entity_group", "start", "end", "word", "score", "assertion", "system", "code", "name", "code_score"]
_LINK_COLUMNS = ["text", "system", "code", "name", "code_score", "candidates"]
_SUFFIXES = {"txt": "table", "ndjson": "jsonl", "htm": "html"}
_NEVER_PRINTED = ("brat", "parquet", "xlsx")
_ROWS_A_PAGE = 500


def _results(documents: Iterable[Document]) -> Iterator[dict[str, Any]]:
    return ({"id": document["id"], "entities": document["entities"]} for document in documents)


def _entity_rows(documents: Iterable[Document]) -> Iterator[list[object]]:
    """A note with no entities has a row with only its id."""
    for document in documents:
        entities: Iterable[Mapping[str, Any]] = document["entities"] or [{}]
        yield from ([document["id"], *map(entity.get, _ENTITY_COLUMNS)] for entity in entities)


def _link_rows(links: Iterable[Mapping[str, Any]], no_code: str | None = None) -> Iterator[list[object]]:
    for link in links:
        candidates = " ".join(candidate["code"] for candidate in link["candidates"])
        yield [link["text"], link["system"], link["code"] or no_code, link["name"], link["code_score"], candidates]


def _link_lines(links: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    for page in chunks(_link_rows(links), lambda row: 1, _ROWS_A_PAGE):
        yield from aligned(["text", "code", "name", "confidence", "candidates"], ([row[0], *row[2:]] for row in page))


def _parquet(rows: Iterable[Any], path: Path, key: str, fields: list[tuple[str, Any]]) -> None:
    import pyarrow

    write_parquet(rows, path, pyarrow.schema([(key, pyarrow.string()), *fields]))


class Formats:
    """`lines` are the formats that are made a line at a time, and so can be printed as results come."""

    def __init__(self, lines: dict[str, Lines], writers: dict[str, Writer]) -> None:
        self._lines, self._writers = lines, writers

    def choose(self, name: str | None, output: Path | None) -> str:
        known = [*self._lines, *self._writers]
        if name is None and output is not None:
            suffix = output.suffix.lower().removeprefix(".")
            if (name := _SUFFIXES.get(suffix, suffix)) not in known:
                raise InputError(f"{output}: its suffix names no format: pass --format, one of {', '.join(known)}")
        if name is not None and name not in known:
            raise InputError(f"unknown format {name!r}: choose one of {', '.join(known)}")
        if output is None and name in _NEVER_PRINTED:
            raise InputError(f"{name} cannot be printed: pass --output")
        return name or "table"

    def write(self, name: str, rows: Iterable[Any], output: Path | None, overwrite: bool = False) -> None:
        if output is not None:
            with staged(output, overwrite) as draft:
                self._write(name, rows, draft)
        elif name in self._lines:
            sys.stdout.writelines(self._lines[name](rows))
        else:
            with tempfile.TemporaryDirectory() as folder:  # readable by its owner alone
                self._write(name, rows, path := Path(folder, "output"))
                with path.open("rb") as stream:
                    shutil.copyfileobj(stream, sys.stdout.buffer)

    def _write(self, name: str, rows: Iterable[Any], path: Path) -> None:
        if name in self._writers:
            self._writers[name](rows, path)
        else:
            with path.open("w", encoding="utf-8", newline="") as stream:
                stream.writelines(self._lines[name](rows))


NOTE_FORMATS = Formats(
    {"table": entity_lines, "jsonl": lambda documents: map(json_line, _results(documents))},
    {
        "tsv": write_span_tsv,
        "coding-tsv": write_coding_tsv,
        "brat": write_brat,
        "parquet": lambda documents, path: _parquet(_results(documents), path, "id", [("entities", entities_type())]),
        "html": write_html,
        "csv": lambda documents, path: write_csv(["id", *_ENTITY_COLUMNS], _entity_rows(documents), path),
        "xlsx": lambda documents, path: write_xlsx(["id", *_ENTITY_COLUMNS], _entity_rows(documents), path),
    },
)
LINK_FORMATS = Formats(
    {"table": _link_lines, "jsonl": lambda links: map(json_line, links)},
    {
        "tsv": lambda links, path: write_tsv(_LINK_COLUMNS, _link_rows(links, NO_CODE), path),
        "parquet": lambda links, path: _parquet(links, path, "text", link_fields()),
        "csv": lambda links, path: write_csv(_LINK_COLUMNS, _link_rows(links), path),
        "xlsx": lambda links, path: write_xlsx(_LINK_COLUMNS, _link_rows(links), path),
    },
)
