"""The share of gold spans that come back exactly from each tag scheme."""

from clinorm.datasets_builders.loading import load_documents
from clinorm.modeling.records import Span
from clinorm.modeling.segmentation import segment, word_spans
from clinorm.modeling.tag_schemes import PREFIXES, TagScheme
from clinorm.training_scripts.tagging_data import labels_of

if __name__ == "__main__":
    for corpus in ("cantemist", "symptemist"):
        documents = load_documents(corpus).rows
        schemes = [TagScheme(name, sorted(labels_of(documents))) for name in PREFIXES]
        total, kept = 0, dict.fromkeys(PREFIXES, 0)
        for document in documents:
            gold = {Span(item["start"], item["end"], item["entity_group"]) for item in document["entities"]}
            total += len(gold)
            for part in segment(document["text"], 128):
                spans = word_spans(part.offsets, gold)
                for scheme in schemes if spans else ():
                    kept[scheme.name] += sum(
                        first in part.owned and Span(part.offsets[first, 0], part.offsets[last - 1, 1], label) in gold
                        for first, last, label, _ in scheme.decode(scheme.encode(spans, len(part.words)))
                    )
        print(corpus, {name: round(count / total, 4) for name, count in kept.items()})
