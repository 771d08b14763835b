"""NUBes: negation and uncertainty cues, with their scopes, in sentences from health records."""

from collections.abc import Iterator

from clinorm.datasets_builders.builder import Credit, SourceBuilder
from clinorm.formats.brat import Standoff, brat_pairs, read_standoff
from clinorm.modeling.assertion import CUES_AND_SCOPES
from clinorm.modeling.records import Document, Entity

_HELD_OUT = {"SAMPLE-001": "test", "SAMPLE-002": "validation"}
_KINDS = {"Neg": CUES_AND_SCOPES["negated"], "Uncert": CUES_AND_SCOPES["uncertain"]}


class Nubes(SourceBuilder):
    shape = "documents"
    split_names = ("train", "validation", "test")
    file_names = ("nubes.zip", "NUBes", "nubes")
    credits = (Credit("NUBes", "Vicomtech", "CC BY-SA 3.0 ES"),)

    def rows(self, split: str) -> Iterator[Document]:
        for note, annotations in brat_pairs(self.matching("SAMPLE-*/*")):
            if annotations and _HELD_OUT.get(note.name.parent.name, "train") == split:
                text = note.read_text()
                entities = sorted(_cues_and_scopes(read_standoff(annotations, text)), key=lambda span: span["start"])
                yield {"id": note.name.stem, "text": text, "entities": entities}


def _cues_and_scopes(standoff: Standoff) -> Iterator[Entity]:
    for prefix, (cue_label, scope_label) in _KINDS.items():
        cues = [key for key, entity in standoff.entities.items() if entity["entity_group"].startswith(prefix)]
        scopes = [target for kind, source, target in standoff.relations if kind.endswith("Scope") and source in cues]
        for label, keys in ((cue_label, cues), (scope_label, scopes)):
            for key in dict.fromkeys(keys):
                entity = standoff.entities[key]
                yield {"entity_group": label, "word": entity["word"], "start": entity["start"], "end": entity["end"]}
