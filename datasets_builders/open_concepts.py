"""The open concept set: the SNOMED CT codes that openly licensed data names."""

import os
from collections.abc import Iterator
from pathlib import Path

from clinorm.datasets_builders.builder import DATA_VARIABLE, SourceBuilder
from clinorm.datasets_builders.distemist import DistemistLinking
from clinorm.datasets_builders.hpo import HpoSnomed
from clinorm.datasets_builders.symptemist import SymptemistMultilingual
from clinorm.formats.codes import is_composite, is_uncoded
from clinorm.formats.terminology import SNOMED_CT
from clinorm.modeling.errors import InputError
from clinorm.modeling.records import Concept


class OpenConcepts(SourceBuilder):
    """SympTEMIST's training mentions in every language, DisTEMIST's single codes, and HPO through its xrefs.

    Its source is a folder that holds the three archives.
    """

    shape = "concepts"
    credits = (*SymptemistMultilingual.credits, *DistemistLinking.credits, *HpoSnomed.credits)
    system = SNOMED_CT

    @classmethod
    def _locate(cls, source: str | Path | None) -> Path:
        folder = source or os.environ.get(DATA_VARIABLE)
        if not folder or not Path(folder).is_dir():
            raise InputError(f"pass --source, or set {DATA_VARIABLE}, to a folder with SympTEMIST, DisTEMIST and HPO")
        return Path(folder)

    def rows(self, split: str) -> Iterator[Concept]:
        yield from HpoSnomed(self.source).rows("train")
        mentions = [
            *SymptemistMultilingual(self.source).official("train"),
            *DistemistLinking(self.source).rows("train"),
        ]
        for text, code, language in dict.fromkeys((row["text"], row["code"], row["language"]) for row in mentions):
            if code and not is_uncoded(code) and not is_composite(code):
                yield {"code": code, "term": text, "language": language, "preferred": False}
