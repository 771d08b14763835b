"""Rows of plain cells into TSV for scorers, and into CSV and xlsx for spreadsheets."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

Rows = Iterable[Sequence[object]]

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ROWS_A_SHEET = 1_048_575


def write_tsv(header: Sequence[str], rows: Rows, path: Path) -> None:
    """Verbatim. A cell is quoted, as in CSV, only if it holds a tab, a line break or a quotation mark."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        stream.write("\t".join(header) + "\n")
        stream.writelines("\t".join(map(_tsv_cell, row)) + "\n" for row in rows)


def _tsv_cell(value: object) -> str:
    cell = "" if value is None else str(value)
    return '"' + cell.replace('"', '""') + '"' if re.search('[\t\r\n"]', cell) else cell


def write_csv(header: Sequence[str], rows: Rows, path: Path) -> None:
    """With the BOM that Excel needs, and an apostrophe before text that it would run as a formula."""
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as stream:
        # All text is quoted, for the locales in which a spreadsheet splits at semicolons too.
        writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(header)
        for row in rows:
            writer.writerow(f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row)


def write_xlsx(header: Sequence[str], rows: Rows, path: Path) -> None:
    """Text and codes are typed as text, so none becomes a formula, a number or a date."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)

    def new_sheet() -> Any:
        sheet = workbook.create_sheet()
        sheet.append(header)
        return sheet

    def text_cell(value: str) -> Any:
        cell = WriteOnlyCell(sheet, _NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", value))
        cell.data_type = "s"
        return cell

    sheet = new_sheet()
    for number, row in enumerate(rows):
        if number and not number % _ROWS_A_SHEET:
            sheet = new_sheet()
        sheet.append([text_cell(value) if isinstance(value, str) else value for value in row])
    workbook.save(path)
