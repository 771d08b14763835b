"""Codes as real files hold them. A code is always a string."""

import re

from clinorm.modeling.errors import InputError

NO_CODE = "NO_CODE"

_RUINED = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d+|\d[.,]\d+[Ee]\d{2,}")


def clean_code(cell: str, place: str) -> str | None:
    """The code as typed, without surrounding spaces; None for an empty cell."""
    code = cell.strip()
    if _RUINED.fullmatch(code):
        raise InputError(f"{place}: a spreadsheet has turned a code into {code}: export that column again, as text")
    return code or None


def is_uncoded(code: str | None) -> bool:
    """Whether the annotators found no concept."""
    return code is None or code.upper() in (NO_CODE, "NOMAP")


def is_composite(code: str) -> bool:
    """Whether the code joins several, as `a+b`."""
    return "+" in code.strip("+")
