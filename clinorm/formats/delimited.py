"""Lines of delimited text into records, so that a stray quotation mark never swallows rows."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator

from clinorm.formats.sources import MAX_TEXT_BYTES

csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_BYTES))


def split_line(line: str, delimiter: str) -> list[str]:
    """One line's cells. Quotation marks that are not CSV quoting are text."""
    if '"' in line:
        try:
            return next(csv.reader([line], delimiter=delimiter, strict=True))
        except csv.Error:
            pass
    return line.rstrip("\r\n").split(delimiter)


def records(
    lines: Iterable[str], delimiter: str, header_width: int, first_line: int
) -> Iterator[tuple[int, list[str] | None]]:
    """Each record's first line number and cells, or None for a CSV quote that is never closed."""
    stream = iter(lines)
    put_back: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while (line := put_back.popleft() if put_back else next(stream, None)) is not None:
            taken.append(line)
            yield line

    number = first_line
    reader = csv.reader(feed(), delimiter=delimiter, strict=True)
    while True:
        taken.clear()
        try:
            cells = next(reader, None)
            if cells is None:
                return
            stray = len(taken) > 1 and delimiter == "\t" and _are_rows(taken, header_width)
        except csv.Error:
            stray = True
        if stray:
            cells = split_line(taken[0], delimiter) if delimiter == "\t" or len(taken) == 1 else None
            put_back.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader = csv.reader(feed(), delimiter=delimiter, strict=True)
        yield number, cells
        number += len(taken)


def _are_rows(lines: list[str], width: int) -> bool:
    return width > 1 and all(line.count("\t") + 1 == width for line in lines if line.strip())
