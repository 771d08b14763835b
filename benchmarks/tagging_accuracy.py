"""A tagger's scores on the test sets: python benchmarks/tagging_accuracy.py [--model DIR] [--retyped] CORPUS..."""

import argparse
import textwrap
import unicodedata
from collections.abc import Callable

import measuring  # noqa: F401

import clinorm
from clinorm.datasets_builders.loading import load_documents
from clinorm.metrics.notes import score_notes
from clinorm.modeling.records import Document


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
        if corpus.startswith("nubes"):  # cues and scopes are not among the pipeline's entities
            predicted = with_spans(gold, texts)
        else:
            predicted = [
                {**document, "entities": entities} for document, entities in zip(gold, nlp(texts), strict=True)
            ]
        for name, scores in score_notes(gold, predicted, "bioes-v").items():
            if not name.startswith(("tag ", "notes", "spans of", "linking")):
                print(corpus, name, {key: round(value, 3) for key, value in scores.items()})
        for name, retype in RETYPINGS.items() if args.retyped else ():
            print(corpus, name, round(score_notes(gold, with_spans(gold, list(map(retype, texts))))["spans"]["f1"], 3))


if __name__ == "__main__":
    main()
