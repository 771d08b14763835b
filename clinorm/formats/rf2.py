"""SNOMED CT RF2 description files."""

import re
from collections.abc import Iterable, Iterator

from clinorm.formats.codes import clean_code
from clinorm.formats.sources import SourceFile
from clinorm.formats.tables import Columns, read_table
from clinorm.modeling.records import Concept

_FULLY_SPECIFIED_NAME = "900000000000003001"
_SEMANTIC_TAG = re.compile(r"(.+?)\s+\(([^()]+)\)")


def read_rf2(descriptions: Iterable[SourceFile], concepts: Iterable[SourceFile] = ()) -> Iterator[Concept]:
    """The active descriptions. Given the concept files too, those of retired concepts are left out."""
    retired = {row["id"] for row in _current(concepts, []) if row["active"] != "1"}
    terms: list[Concept] = []
    tags: dict[str, str] = {}
    for row in _current(descriptions, ["conceptId", "languageCode", "typeId", "term"]):
        code, term = row["conceptId"], row["term"]
        if row["active"] == "1" and code not in retired:
            is_name = row["typeId"] == _FULLY_SPECIFIED_NAME
            if is_name and (match := _SEMANTIC_TAG.fullmatch(term)):
                term, tags[code] = match.groups()
            terms.append({"code": code, "term": term, "language": row["languageCode"], "preferred": is_name})
    return ({**term, "semantic_tag": tags.get(term["code"])} for term in terms)


def _current(files: Iterable[SourceFile], names: list[str]) -> Iterable[dict[str, str]]:
    """Each component's newest row: a Full release holds them all."""
    newest: dict[str, dict[str, str]] = {}
    columns = Columns({name: [name] for name in ["id", "effectiveTime", "active", *names]})
    for file in files:
        for place, row in read_table(file, columns):
            clean_code(row.get("conceptId", row["id"]), place)
            if row["effectiveTime"] >= newest.get(row["id"], row)["effectiveTime"]:
                newest[row["id"]] = row
    return newest.values()
