"""SympTEMIST: symptoms, signs and findings in case reports, coded with SNOMED CT."""

from collections.abc import Iterable, Iterator

from clinorm.datasets_builders.builder import Credit, SourceBuilder
from clinorm.datasets_builders.cantemist import BSC
from clinorm.datasets_builders.mention_splits import split_mentions
from clinorm.formats.brat import read_brat
from clinorm.formats.mentions import read_mentions
from clinorm.formats.span_tsv import read_span_table
from clinorm.formats.terminology import SNOMED_CT, read_terminology
from clinorm.modeling.records import Concept, Document, Mention


def every_fifth(documents: Iterable[Document], held_out: bool) -> Iterator[Document]:
    """The validation notes, or the others. DisTEMIST has the same notes, and so the same split."""
    ordered = sorted(documents, key=lambda document: document["id"])
    return (document for index, document in enumerate(ordered) if (index % 5 == 0) == held_out)


class SymptemistSource(SourceBuilder):
    file_names = ("symptemist.zip", "symptemist-complete_240208.zip", "symptemist-complete_240208", "symptemist")
    url = "https://zenodo.org/records/10635215/files/symptemist-complete_240208.zip"
    credits = (Credit("SympTEMIST", BSC, "CC BY 4.0"),)
    split_names: tuple[str, ...] = ("train", "validation", "test")
    system = SNOMED_CT


class Symptemist(SymptemistSource):
    shape = "documents"

    def rows(self, split: str) -> Iterator[Document]:
        if split == "test":
            [table] = self.matching("symptemist_test/subtask1-ner/tsv/*.tsv")
            return read_span_table(table, self.matching("symptemist_test/subtask1-ner/txt/*.txt"))
        return every_fifth(read_brat(self.matching("symptemist_train/subtask1-ner/brat/*")), split == "validation")


class SymptemistLinking(SymptemistSource):
    """Subtask 2. Rows are read by their text: their offsets do not all point into the notes."""

    shape = "mentions"
    split_names = ("train", "validation", "test", "official_train")

    def rows(self, split: str) -> Iterable[Mention]:
        if split in ("test", "official_train"):
            return self.official(split.removeprefix("official_"))
        return split_mentions(self.official("train"))[split == "validation"]

    def official(self, part: str) -> list[Mention]:
        table = self.matching(f"symptemist_{part}/subtask2-linking/*_subtask2.tsv")[0]
        return [{**mention, "language": "es"} for mention in read_mentions(table)]


class SymptemistMultilingual(SymptemistLinking):
    """Subtasks 2 and 3 together: Spanish and every language that the archive has."""

    languages = ("es", "ca", "cs", "en", "fr", "it", "nl", "pt", "ro", "sv")

    def official(self, part: str) -> list[Mention]:
        mentions = super().official(part)
        for table in self.matching(f"symptemist_{part}/subtask3*/*.tsv"):
            words = table.name.stem.replace("_cz", "_cs").split("_")
            if language := next((word for word in words if word in self.languages), None):
                mentions += [{**mention, "language": language} for mention in read_mentions(table)]
        return mentions


class SymptemistGazetteer(SymptemistSource):
    shape = "concepts"
    split_names = ("train",)

    def rows(self, split: str) -> Iterator[Concept]:
        return read_terminology(self.matching("symptemist_gazetter_snomed_ES*.tsv")[-1])
