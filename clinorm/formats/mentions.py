"""Mention lists: a table with `text` and perhaps `code`, or plain text with one mention a line."""

from collections.abc import Iterator

from clinorm.formats.codes import clean_code
from clinorm.formats.sources import SourceFile
from clinorm.formats.tables import TABLE_SUFFIXES, Columns, read_table
from clinorm.modeling.records import Mention

_TEXT = ["text", "mention", "span", "word", "texto", "mención"]
CODED_MENTION_COLUMNS = Columns(
    {"text": _TEXT, "code": ["code", "código"]}, {"language": ["language", "lang", "idioma"]}
)


def read_mentions(file: SourceFile) -> Iterator[Mention]:
    for place, row in read_table(file, CODED_MENTION_COLUMNS):
        language = row.get("language", "").strip() or None
        yield {"text": row["text"].strip(), "code": clean_code(row["code"], place), "language": language}


def read_mention_texts(file: SourceFile, text_column: str | None = None) -> Iterator[str]:
    if file.suffix in TABLE_SUFFIXES or text_column:
        columns = Columns(
            {"text": [text_column] if text_column else [*_TEXT, "term"]}, hint="name the column with --text-column"
        )
        yield from (row["text"].strip() for _, row in read_table(file, columns))
    else:
        with file.open_text() as lines:
            yield from filter(None, map(str.strip, lines))
