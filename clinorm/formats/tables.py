"""The one place where tables are read: CSV, TSV, JSONL, Parquet and xlsx. Every cell is a string."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any
from zipfile import BadZipFile

from clinorm.formats.delimited import records, split_line
from clinorm.formats.sources import SourceFile
from clinorm.modeling.errors import InputError
from clinorm.modeling.hashing import SURROGATES, fold

_JSON_SUFFIXES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", *_JSON_SUFFIXES)

_HEADER_SEARCH_ROWS = 30
_HALF_CHARACTER = re.compile(f"[{SURROGATES}]")  # what JSON keeps of an emoji that was cut in two
_NO_SEPARATOR = "\x1f"
_SPREADSHEET_EXACT_BELOW = 10**15

Row = tuple[str, dict[str, str]]  # its place, for messages, and its cells by canonical column name
OnError = Callable[[InputError], None]


class MissingColumns(InputError):
    pass


def stop(error: InputError) -> None:
    raise error


@dataclass(frozen=True)
class Columns:
    """Canonical names with the header names that they go by, best first. `hint` says how to name another."""

    required: Mapping[str, Sequence[str]]
    optional: Mapping[str, Sequence[str]] = field(default_factory=dict)
    hint: str = ""

    def locate(self, header: Sequence[str], location: str) -> dict[str, int] | None:
        """Each column's position, or None if this row is not the header."""
        keys = [_header_key(name) for name in header]
        positions = {}
        for column, names in {**self.required, **self.optional}.items():
            if found := next((key for key in map(_header_key, names) if key in keys), None):
                positions[column] = keys.index(found)
        if not positions.keys() >= self.required.keys():
            return None
        for position in positions.values():
            if keys.count(keys[position]) > 1:
                raise InputError(f"{location}: two columns are called {header[position]!r}: rename one")
        return positions

    def missing(self, location: str) -> InputError:
        wanted = " and ".join(repr(names[0]) for names in self.required.values())
        return MissingColumns(f"{location}: found no header with {wanted}{': ' + self.hint if self.hint else ''}")


def read_table(
    file: SourceFile, columns: Columns, on_error: OnError = stop, header: Sequence[str] | None = None
) -> Iterator[Row]:
    """Stream the rows that are not wholly empty. `header` stands in for one that a tab-separated file lacks."""
    if file.suffix in _JSON_SUFFIXES:
        return _jsonl(file, columns, on_error)
    if file.suffix == ".parquet":
        return _parquet(file, columns)
    if file.suffix == ".xlsx":
        return _xlsx(file, columns)
    return _delimited(file, columns, on_error, header)


def _json_lines(file: SourceFile, on_error: OnError = stop) -> Iterator[tuple[str, dict[str, Any]]]:
    with file.open_text() as stream:
        for number, line in enumerate(stream, start=1):
            if not line.strip():
                continue
            place = f"{file.location}, line {number}"
            try:
                record = json.loads(line)
            except json.JSONDecodeError:
                record = None
            if isinstance(record, dict):
                yield place, record
            else:
                on_error(InputError(f"{place}: not a JSON object"))


def _parquet_rows(file: SourceFile, names: Sequence[str] | None = None) -> Iterator[tuple[str, dict[str, Any]]]:
    import pyarrow
    import pyarrow.parquet

    with file.open_bytes() as stream:
        try:
            batches = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20).iter_batches(256, columns=names)
            for number, row in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), start=1):
                yield f"{file.location}, row {number}", row
        except pyarrow.ArrowException:
            raise InputError(f"{file.location}: not a Parquet file, or an incomplete one") from None


def has_columns(file: SourceFile, columns: Columns) -> bool:
    try:
        next(read_table(file, columns, on_error=lambda error: None), None)
    except MissingColumns:
        return False
    return True


def records_of(file: SourceFile) -> Iterator[tuple[str, dict[str, Any]]]:
    """The records of JSONL or Parquet, whose values may be nested. Other tables have none."""
    if file.suffix == ".parquet":
        return _parquet_rows(file)
    return _json_lines(file) if file.suffix in _JSON_SUFFIXES else iter(())


def first_record(file: SourceFile) -> dict[str, Any]:
    return next(records_of(file), ("", {}))[1]


def _header_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", fold(name))


def _cell(value: object, exact_below: int = 2**53) -> str:
    if isinstance(value, float):
        if value != value:
            return ""
        if value.is_integer():
            # Digits past a float's precision are invented: keep the notation that shows it.
            return str(int(value)) if abs(value) < exact_below else f"{value:E}"
    return "" if value is None else _HALF_CHARACTER.sub("\ufffd", str(value))


def _pick(cells: Sequence[str], positions: Mapping[str, int]) -> dict[str, str]:
    return {column: cells[position] if position < len(cells) else "" for column, position in positions.items()}


def _jsonl(file: SourceFile, columns: Columns, on_error: OnError) -> Iterator[Row]:
    layouts: dict[tuple[str, ...], dict[str, int] | None] = {}
    for place, record in _json_lines(file, on_error):
        keys = tuple(record)
        if keys not in layouts:
            layouts[keys] = columns.locate(keys, place)
        if (positions := layouts[keys]) is not None:
            yield place, _pick([_cell(value) for value in record.values()], positions)
        elif any(layouts.values()):
            on_error(columns.missing(place))
        else:
            raise columns.missing(place)


def _parquet(file: SourceFile, columns: Columns) -> Iterator[Row]:
    if not (header := list(first_record(file))):
        return
    positions = columns.locate(header, file.location)
    if positions is None:
        raise columns.missing(file.location)
    for place, row in _parquet_rows(file, sorted({header[position] for position in positions.values()})):
        yield place, {column: _cell(row[header[position]]) for column, position in positions.items()}


def _xlsx(file: SourceFile, columns: Columns) -> Iterator[Row]:
    import openpyxl

    found = False
    with file.open_bytes() as stream:
        try:
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        except (BadZipFile, KeyError):
            raise InputError(f"{file.location}: not an xlsx workbook, or an incomplete one") from None
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # some exporters state a wrong size, which would hide rows
            rows = enumerate(([_sheet_cell(cell) for cell in row] for row in sheet.iter_rows()), start=1)
            headers = (columns.locate(cells, file.location) for _, cells in islice(rows, _HEADER_SEARCH_ROWS))
            if positions := next(filter(None, headers), None):
                found = True
                for number, cells in rows:
                    if _has_content(cells):
                        yield f"{file.location}, sheet {sheet.title}, row {number}", _pick(cells, positions)
    if not found:
        raise columns.missing(file.location)


def _sheet_cell(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, str):
        return str(unescape(value))
    if isinstance(value, bool) or not isinstance(value, int | float):
        return _cell(value)
    # A code such as 003.0 is stored as 3, with the format 000.0.
    if (digits := re.fullmatch(r"0+(?:\.(0+))?", cell.number_format)) and abs(value) < _SPREADSHEET_EXACT_BELOW:
        return f"{value:0{len(digits[0])}.{len(digits[1] or '')}f}"
    return _cell(float(value), _SPREADSHEET_EXACT_BELOW)


def _delimited(file: SourceFile, columns: Columns, on_error: OnError, given: Sequence[str] | None) -> Iterator[Row]:
    delimiters = "\t;,|" if file.suffix != ".csv" else ",;\t|"
    with file.open_text() as stream:
        lines: Iterator[str] = chain(["\t".join(given)], stream) if given else iter(stream)
        for number, line in enumerate(islice(lines, _HEADER_SEARCH_ROWS), start=0 if given else 1):
            options = [(delimiter, split_line(line, delimiter)) for delimiter in delimiters]
            options.sort(key=lambda option: -len(option[1]))
            for delimiter, header in options:
                if positions := columns.locate(header, file.location):
                    # With one column, a comma in a cell is only a comma.
                    separator = delimiter if len(header) > 1 or delimiter == "\t" else _NO_SEPARATOR
                    rows = records(lines, separator, len(header), number + 1)
                    least = 1 + max(positions[column] for column in columns.required)
                    for place, cells in _checked(rows, header, least, file.location, on_error):
                        yield place, _pick(cells, positions)
                    return
    raise columns.missing(file.location)


def _checked(
    rows: Iterable[tuple[int, list[str] | None]], header: list[str], least: int, location: str, on_error: OnError
) -> Iterator[tuple[str, list[str]]]:
    for number, cells in rows:
        place = f"{location}, line {number}"
        if cells is None:
            on_error(InputError(f'{place}: a " opens a cell and is never closed'))
        elif not _has_content(cells) or cells == header:
            continue
        elif len(cells) < least or _has_content(cells[len(header) :]):
            remedy = "quote any cell that holds the separator or a line break"
            on_error(InputError(f"{place}: {len(cells)} cells under {len(header)} columns: {remedy}"))
        else:
            yield place, cells


def _has_content(cells: Sequence[str]) -> bool:
    return any(map(str.strip, cells))
