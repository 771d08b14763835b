"""A tagger's scores on the test sets: python benchmarks/tagging_accuracy.py [--model DIR] [--retyped] CORPUS..."""

import argparse
import textwrap
import unicodedata
from collections.abc import Callable

import measuring  # noqa: F401
import numpy as np

import clinorm
from clinorm.datasets_builders.loading import load_documents
from clinorm.metrics.notes import f1_with_interval, score_notes
from clinorm.modeling.assertion import ASSERTION_LABELS, to_entities
from clinorm.modeling.modeling_tagger import in_reading_order
from clinorm.modeling.records import Document, Entity, Span


def _wrapped(text: str) -> str:
    """Line breaks take the place of spaces, so that offsets stay as they are."""
    wrapper = textwrap.TextWrapper(72, drop_whitespace=False, break_long_words=False, break_on_hyphens=False)
    wrapper.expand_tabs = wrapper.replace_whitespace = False
    lines = ["\0".join(wrapper.wrap(line)) for line in text.split("\n")]
    return "\n".join(lines).replace(" \0", "\n").replace("\0 ", "\n").replace("\0", "")


RETYPINGS: dict[str, Callable[[str], str]] = {
    "upper case": lambda text: "".join(c.upper()[0] for c in text),
    "no accents": lambda text: "".join(unicodedata.normalize("NFD", c)[0] for c in text),
    "wrapped at 72 columns": _wrapped,
}


def negated_symptoms(gold: list[Document], found: list[list[Entity]]) -> dict[str, float]:
    """NUBes marks no symptoms, so the answer for each one found is what the gold cues and scopes make of it."""
    pairs = []
    for document, entities in zip(gold, found, strict=True):
        symptoms = [entity for entity in entities if entity["entity_group"] == "SINTOMA"]
        spans = [Span(item["start"], item["end"], item["entity_group"]) for item in document["entities"] + symptoms]
        answers = to_entities(document["text"], in_reading_order(spans), {"SINTOMA", *ASSERTION_LABELS})
        pairs += [[item["assertion"] == "negated" for item in pair] for pair in zip(answers, symptoms, strict=True)]
    rows = np.array([(real and said, said, real) for real, said in pairs])
    return {"symptoms": len(rows), **f1_with_interval(rows)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--retyped", action="store_true", help="also score the notes as hospitals might store them")
    args = parser.parse_args()
    nlp = clinorm.load(args.model, threshold=0)
    tagger = getattr(nlp.model, "tagger", nlp.model)

    def with_spans(gold: list[Document], texts: list[str]) -> list[Document]:
        spans = [
            [{"entity_group": s.label, "start": s.start, "end": s.end} for s in note]
            for note in tagger.find_spans(texts)
        ]
        return [{**document, "entities": entities} for document, entities in zip(gold, spans, strict=True)]

    for corpus in args.corpora:
        gold = load_documents(corpus).rows
        texts = [document["text"] for document in gold]
        found = nlp(texts)
        if corpus.startswith("nubes"):  # cues and scopes are not among the pipeline's entities
            report = score_notes(gold, with_spans(gold, texts), "bioes-v")
            report["negated symptoms"] = negated_symptoms(gold, found)
        else:
            predicted = [{**document, "entities": entities} for document, entities in zip(gold, found, strict=True)]
            report = score_notes(gold, predicted, "bioes-v")
        hidden = ("tag ", "notes", "spans of", "linking", *(("spans and", "coding") if tagger is nlp.model else ()))
        for name, scores in report.items():
            if not name.startswith(hidden):
                print(corpus, name, {key: round(value, 3) for key, value in scores.items()})
        for name, retype in RETYPINGS.items() if args.retyped else ():
            print(corpus, name, round(score_notes(gold, with_spans(gold, list(map(retype, texts))))["spans"]["f1"], 3))


if __name__ == "__main__":
    main()
