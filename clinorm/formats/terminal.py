"""Aligned text for people to read."""

from collections.abc import Iterable, Iterator, Sequence

from clinorm.modeling.records import Document

_WIDEST_PADDING = 48


def printable(value: object) -> str:
    """One line, with no control character that a terminal would obey."""
    if isinstance(value, float):
        return f"{value:.2f}"
    text = "-" if value is None else " ".join(str(value).split())
    return text if text.isprintable() else "".join(c if c.isprintable() else "\ufffd" for c in text)


def aligned(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Columns with no value are left out."""
    columns = [column for column in zip(header, *rows, strict=True) if any(cell is not None for cell in column[1:])]
    texts = [list(map(printable, column)) for column in columns]
    widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in texts]
    for row in zip(*texts, strict=True):
        yield "  ".join(map(str.ljust, row, widths)).rstrip() + "\n"


def entity_lines(documents: Iterable[Document]) -> Iterator[str]:
    header = ["span", "label", "text", "assertion", "code", "confidence", "name"]
    for number, document in enumerate(documents):
        yield "\n" * bool(number) + printable(document["id"]) + "\n"
        rows = [
            [
                f"{item['start']}-{item['end']}",
                *map(item.get, ("entity_group", "word", "assertion", "code", "code_score", "name")),
            ]
            for item in document["entities"]
        ]
        yield from (f"  {line}" for line in aligned(header, rows)) if rows else ["  no entities\n"]
