"""The report on annotated notes: spans, codes and, given the texts, tags and words."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from clinorm.metrics.scores import (
    average_precision,
    mean_average_precision,
    precision_recall_f1,
    ranked_codes,
    span_counts,
    span_scores,
    top_k_accuracy,
)
from clinorm.modeling.errors import InputError
from clinorm.modeling.records import Document, Entity, Span
from clinorm.modeling.segmentation import MAX_NOTE_CHARACTERS, segment, word_spans
from clinorm.modeling.tag_schemes import OUTSIDE, TagScheme

Report = dict[str, Mapping[str, float]]

_RESAMPLES = 1000


def score_notes(gold: Sequence[Document], predicted: Sequence[Document], scheme: str | None = None) -> Report:
    """As the official scorers do, this leaves out predictions for notes that the gold lacks, and for other labels."""
    labels = sorted({entity["entity_group"] for document in gold for entity in document["entities"]})
    if not labels:
        raise InputError("the gold standard has no annotation")
    by_id = _by_id(predicted, "predictions")
    if predicted and by_id.keys().isdisjoint(_by_id(gold, "gold standard")):
        raise InputError(
            f"no note id is in both: the gold has {gold[0]['id']!r}, the predictions {predicted[0]['id']!r}"
        )
    answers = [document["entities"] for document in gold]
    guesses = [_only(by_id.get(document["id"], []), labels) for document in gold]
    report: Report = {
        "notes": {
            "gold": len(gold),
            "without_predictions": sum(document["id"] not in by_id for document in gold),
            "predicted_but_not_gold": len(by_id.keys() - {document["id"] for document in gold}),
        },
        "spans": _with_interval(answers, guesses, with_code=False),
    }
    for label in labels if len(labels) > 1 else []:
        real, said = ([_only(note, [label]) for note in side] for side in (answers, guesses))
        report[f"spans of {label}"] = span_scores(real, said)
    if any(map(ranked_codes, answers)):
        report["spans and codes"] = _with_interval(answers, guesses, with_code=True)
        report["coding"] = score_coding(list(map(ranked_codes, answers)), list(map(ranked_codes, guesses)))
        report["linking of the spans found"] = _linking(answers, guesses)
    if scheme is not None:
        if not any(document["text"] for document in gold):
            raise InputError("scores over tags need the notes: pass --texts")
        report |= _tag_scores(TagScheme(scheme, labels), [document["text"] for document in gold], answers, guesses)
    return report


def score_coding(gold: Sequence[Sequence[str]], ranked: Sequence[Sequence[str]]) -> dict[str, float]:
    if not any(gold):
        raise InputError("the gold standard has no code")
    each = np.array([average_precision(codes, guess) for codes, guess in zip(gold, ranked, strict=True) if codes])
    return {"map": mean_average_precision(gold, ranked), **bootstrap("map", each, lambda sample: sample.mean())}


def bootstrap(name: str, rows: Any, statistic: Callable[[Any], float]) -> dict[str, float]:
    """The 95% percentile interval of `statistic` over resampled rows."""
    random = np.random.default_rng(0)
    values = [statistic(rows[random.integers(len(rows), size=len(rows))]) for _ in range(_RESAMPLES)]
    low, high = np.quantile(values, [0.025, 0.975]).tolist()
    return {f"{name}_low": low, f"{name}_high": high}


def _by_id(documents: Sequence[Document], what: str) -> dict[str, list[Entity]]:
    [(commonest, count)] = Counter(document["id"] for document in documents).most_common(1) or [("", 0)]
    if count > 1:
        raise InputError(f"{count} notes of the {what} have the id {commonest!r}")
    return {document["id"]: document["entities"] for document in documents}


def _only(entities: Sequence[Entity], labels: Sequence[str]) -> list[Entity]:
    return [entity for entity in entities if entity["entity_group"] in labels]


def _with_interval(answers: list[list[Entity]], guesses: list[list[Entity]], with_code: bool) -> dict[str, float]:
    return f1_with_interval(np.array([span_counts(*note, with_code) for note in zip(answers, guesses, strict=True)]))


def f1_with_interval(counts: Any) -> dict[str, float]:
    """`counts` has a row of right, predicted and gold items for each unit that is resampled."""
    interval = bootstrap("f1", counts, lambda sample: precision_recall_f1(*sample.sum(0))["f1"])
    return precision_recall_f1(*counts.sum(0).tolist()) | interval


def _span(entity: Entity) -> Span:
    return Span(entity["start"], entity["end"], entity["entity_group"])


def _linking(answers: list[list[Entity]], guesses: list[list[Entity]]) -> dict[str, float]:
    codes, ranked = [], []
    for answer, guess in zip(answers, guesses, strict=True):
        found = {_span(entity): entity for entity in guess}
        for entity in answer:
            if match := found.get(_span(entity)):
                codes.append(entity.get("code"))
                ranked.append([item["code"] for item in match.get("candidates") or []] or [match.get("code") or ""])
    return top_k_accuracy(codes, ranked)


def _tag_scores(
    scheme: TagScheme, texts: list[str], answers: list[list[Entity]], guesses: list[list[Entity]]
) -> Report:
    """Scores for each tag, over all tags but O, and over the words inside each label's spans."""
    confusion = np.zeros((len(scheme.tags),) * 2, dtype=np.int64)
    words = {label: np.zeros((len(texts), 3), dtype=np.int64) for label in scheme.labels}
    for note, (text, *sides) in enumerate(zip(texts, answers, guesses, strict=True)):
        if parts := segment(text, MAX_NOTE_CHARACTERS):
            offsets = np.concatenate([part.offsets for part in parts])
            gold, guess = (word_spans(offsets, map(_span, side)) for side in sides)
            np.add.at(confusion, (scheme.encode(gold, len(offsets)), scheme.encode(guess, len(offsets))), 1)
            for label, counts in words.items():
                real, said = (
                    {word for span in side if span.label == label for word in range(span.start, span.end)}
                    for side in (gold, guess)
                )
                counts[note] = (len(real & said), len(said), len(real))
    tags = np.stack([confusion.diagonal(), confusion.sum(0), confusion.sum(1)], axis=1)
    report: Report = {"tags": precision_recall_f1(*np.delete(tags, OUTSIDE, axis=0).sum(0).tolist())}
    report |= {
        f"tag {tag}": precision_recall_f1(*row) for tag, row in zip(scheme.tags[1:], tags[1:].tolist(), strict=True)
    }
    return report | {f"words of {label}": f1_with_interval(counts) for label, counts in words.items()}
