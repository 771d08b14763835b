"""UMLS MRCONSO.RRF, streamed: pipe-separated, with no header and no quoting."""

from collections.abc import Iterator

from clinorm.formats.sources import SourceFile
from clinorm.modeling.errors import InputError
from clinorm.modeling.records import Concept

_FIELDS = 18
_CUI, _LANGUAGE, _STATUS, _STRING_TYPE, _IS_PREFERRED, _TERM, _SUPPRESS = 0, 1, 2, 4, 6, 14, 16
_ISO_LANGUAGES = {
    "ARA": "ar", "BAQ": "eu", "CHI": "zh", "CZE": "cs", "DAN": "da", "DUT": "nl", "ENG": "en", "EST": "et",
    "FIN": "fi", "FRE": "fr", "GER": "de", "GRE": "el", "HEB": "he", "HUN": "hu", "ITA": "it", "JPN": "ja",
    "KOR": "ko", "LAV": "lv", "NOR": "no", "POL": "pl", "POR": "pt", "RUS": "ru", "SCR": "hr", "SPA": "es",
    "SWE": "sv", "TUR": "tr", "UKR": "uk",
}  # fmt: skip


def read_mrconso(file: SourceFile) -> Iterator[Concept]:
    """The terms that are not suppressed, under their CUIs."""
    with file.open_text() as stream:
        for number, line in enumerate(stream, start=1):
            fields = line.split("|")
            if len(fields) >= _FIELDS:
                if fields[_SUPPRESS] == "N":
                    yield {
                        "code": fields[_CUI],
                        "term": fields[_TERM],
                        "language": _ISO_LANGUAGES.get(fields[_LANGUAGE]) or fields[_LANGUAGE].lower(),
                        "preferred": (fields[_STATUS], fields[_STRING_TYPE], fields[_IS_PREFERRED]) == ("P", "PF", "Y"),
                    }
            elif line.strip():
                raise InputError(f"{file.location}, line {number}: {len(fields)} fields, and MRCONSO has {_FIELDS}")
