"""DisTEMIST: diseases in SympTEMIST's training notes, coded with SNOMED CT."""

from collections.abc import Iterator

from clinorm.datasets_builders.builder import Credit, SourceBuilder
from clinorm.datasets_builders.cantemist import BSC
from clinorm.datasets_builders.symptemist import every_fifth
from clinorm.formats.mentions import read_mentions
from clinorm.formats.span_tsv import read_span_table
from clinorm.formats.terminology import SNOMED_CT, read_terminology
from clinorm.modeling.records import Concept, Document, Mention


class DistemistSource(SourceBuilder):
    file_names: tuple[str, ...] = ("distemist.zip", "distemist_zenodo.zip", "distemist_zenodo", "distemist")
    url = "https://zenodo.org/records/7614764/files/distemist_zenodo.zip"
    credits = (Credit("DisTEMIST", BSC, "CC BY 4.0"),)
    system = SNOMED_CT


class Distemist(DistemistSource):
    shape = "documents"
    split_names = ("train", "validation")

    def rows(self, split: str) -> Iterator[Document]:
        table = self.matching("training/subtrack1_entities/*.tsv")[0]
        return every_fifth(read_span_table(table, self.matching("training/text_files/*.txt")), split == "validation")


class DistemistLinking(DistemistSource):
    shape = "mentions"

    def rows(self, split: str) -> Iterator[Mention]:
        for table in self.matching("training/subtrack2_linking/*_linking.tsv"):
            for mention in read_mentions(table):
                yield {**mention, "language": "es"}


class DistemistGazetteer(DistemistSource):
    shape = "concepts"
    file_names = ("dictionary_distemist.tsv",)
    url = "https://zenodo.org/records/6505583/files/dictionary_distemist.tsv"

    def rows(self, split: str) -> Iterator[Concept]:
        return read_terminology(self.matching("*.tsv")[0])
