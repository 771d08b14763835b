"""Ontology translations: Babelon tables, and the synonym templates that come with them."""

from collections.abc import Iterator

from clinorm.formats.sources import SourceFile
from clinorm.formats.tables import Columns, read_table
from clinorm.modeling.records import Concept

_TERM = {"code": ["subject_id"], "term": ["translation_value"]}
_LABEL, _SYNONYM = "rdfs:label", "oboInOwl:hasExactSynonym"


def read_babelon(file: SourceFile) -> Iterator[Concept]:
    """Labels and exact synonyms, official or candidate. Definitions are not terms."""
    columns = Columns(_TERM | {"predicate": ["predicate_id"], "language": ["translation_language"]})
    for _, row in read_table(file, columns):
        if row["predicate"] in (_LABEL, _SYNONYM) and (term := row["term"].strip()):
            preferred = row["predicate"] == _LABEL
            yield {"code": row["code"].strip(), "term": term, "language": row["language"], "preferred": preferred}


def read_synonym_template(file: SourceFile, language: str) -> Iterator[Concept]:
    for _, row in read_table(file, Columns(_TERM)):
        if row["code"] != "ID" and (term := row["term"].strip()):  # "ID" marks ROBOT's template row
            yield {"code": row["code"].strip(), "term": term, "language": language, "preferred": False}
