"""CANTEMIST: tumour morphologies in oncology case reports, coded with ICD-O-3."""

from collections.abc import Iterator

from clinorm.datasets_builders.builder import Credit, SourceBuilder, content_key
from clinorm.formats.brat import read_brat
from clinorm.formats.sources import one_file
from clinorm.formats.tables import Columns, read_table
from clinorm.modeling.records import Concept, Document, Mention

BSC = "the Barcelona Supercomputing Center"
ICD_O_3 = "http://terminology.hl7.org/CodeSystem/icd-o-3"

_FOLDERS = {"train": ["train-set", "dev-set1"], "validation": ["dev-set2"], "test": ["test-set"]}


class Cantemist(SourceBuilder):
    """`train` is train and dev1, `validation` is dev2. Copies of test notes are dropped from every other split."""

    shape = "documents"
    split_names: tuple[str, ...] = ("train", "validation", "test", "background")
    file_names = ("cantemist.zip", "cantemist")
    url = "https://zenodo.org/records/3978041/files/cantemist.zip"
    credits = (Credit("CANTEMIST", BSC, "CC BY 4.0"),)
    system = ICD_O_3

    def rows(self, split: str) -> Iterator[Document] | Iterator[Mention]:
        return self.documents(split)

    def documents(self, split: str) -> Iterator[Document]:
        barred_splits = {"test": [], "background": list(_FOLDERS)}.get(split, ["test"])
        barred = {content_key(document["text"]) for name in barred_splits for document in self._read(name)}
        return (document for document in self._read(split) if content_key(document["text"]) not in barred)

    def _read(self, split: str) -> Iterator[Document]:
        patterns = [f"{folder}/cantemist-norm/*" for folder in _FOLDERS.get(split, [])] or ["background-set/*.txt"]
        for pattern in patterns:
            yield from read_brat(self.matching(pattern))


class CantemistLinking(Cantemist):
    shape = "mentions"
    split_names = ("train", "validation", "test")

    def rows(self, split: str) -> Iterator[Mention]:
        for document in self.documents(split):
            for entity in document["entities"]:
                yield {"text": entity["word"], "code": entity.get("code"), "language": "es"}


class CantemistCodes(SourceBuilder):
    """The valid eCIE-O-3.1 codes that have a description."""

    shape = "concepts"
    file_names = ("cantemist-valid-codes.tsv", "valid-codes.tsv")
    credits = (Credit("The CANTEMIST list of eCIE-O-3.1 codes", BSC, "see TeMU-BSC/cantemist-evaluation-library"),)
    system = ICD_O_3

    def rows(self, split: str) -> Iterator[Concept]:
        header = ["code", "long", "short"]
        columns = Columns({"code": ["code"]}, {"long": ["long"], "short": ["short"]})
        for _, row in read_table(one_file(self.source), columns, header=header):
            for term in filter(None, dict.fromkeys([row["long"].strip(), row["short"].strip()])):
                preferred = term == row["long"].strip()
                yield {"code": row["code"].strip(), "term": term, "language": "es", "preferred": preferred}
