"""The Human Phenotype Ontology, with its translations."""

from collections.abc import Iterator

from clinorm.datasets_builders.builder import Credit, SourceBuilder
from clinorm.formats.babelon import read_babelon, read_synonym_template
from clinorm.formats.obo import read_obo, read_xrefs
from clinorm.formats.terminology import SNOMED_CT
from clinorm.modeling.records import Concept


class Hpo(SourceBuilder):
    """Takes a zip or folder with hp.obo and any hp-xx.babelon.tsv and hp-xx.synonyms.tsv."""

    shape = "concepts"
    file_names = ("hpo.zip", "hpo")
    credits = (Credit("The Human Phenotype Ontology and its translations", "the HPO consortium", "HPO licence"),)
    system = "http://human-phenotype-ontology.org"

    def rows(self, split: str) -> Iterator[Concept]:
        english = list(read_obo(self.matching("hp.obo")[0]))
        yield from english
        current = {concept["code"] for concept in english}
        for file in self.files:
            if file.name.match("*.babelon.tsv"):
                yield from (concept for concept in read_babelon(file) if concept["code"] in current)
            elif file.name.match("hp-*.synonyms.tsv"):
                synonyms = read_synonym_template(file, language=file.name.name[3:].partition(".")[0])
                yield from (concept for concept in synonyms if concept["code"] in current)


class HpoSnomed(Hpo):
    """HPO's terms under the SNOMED CT codes that it cross-references."""

    system = SNOMED_CT

    def rows(self, split: str) -> Iterator[Concept]:
        xrefs = read_xrefs(self.matching("hp.obo")[0], "SNOMEDCT_US")
        for concept in super().rows(split):
            for code in xrefs.get(concept["code"], []):
                yield {**concept, "code": code}
