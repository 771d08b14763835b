"""The shared tasks' scores. This file imports nothing of ours, because it also travels inside `evaluate` modules."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

TOP_K = (1, 5, 25, 50, 100, 200)

Entities = Sequence[Mapping[str, Any]]  # one note's


def precision_recall_f1(right: float, predicted: float, gold: float) -> dict[str, float]:
    return {
        "precision": right / predicted if predicted else 0.0,
        "recall": right / gold if gold else 0.0,
        "f1": 2 * right / (predicted + gold) if predicted + gold else 0.0,
    }


def span_counts(gold: Entities, predicted: Entities, with_code: bool = False) -> tuple[int, int, int]:
    """Right, predicted and gold spans of one note. A repeated span counts once, and any of its gold codes is right."""
    answers: dict[tuple[str, int, int], set[str | None]] = defaultdict(set)
    for entity in gold:
        answers[_key(entity)].add(entity.get("code"))
    guesses = {_key(entity): entity.get("code") for entity in reversed(predicted)}
    right = sum(
        key in answers and (not with_code or (_is_code(code) and code in answers[key])) for key, code in guesses.items()
    )
    return right, len(guesses), len(answers)


def span_scores(gold: Sequence[Entities], predicted: Sequence[Entities], with_code: bool = False) -> dict[str, float]:
    """Micro precision, recall and F1 over exact labelled spans."""
    counts = [span_counts(*note, with_code) for note in zip(gold, predicted, strict=True)]
    return precision_recall_f1(*map(sum, zip((0, 0, 0), *counts, strict=True)))


def ranked_codes(entities: Entities) -> list[str]:
    """A note's distinct codes, by the chance that at least one of their mentions is right."""
    all_wrong: dict[str, float] = {}
    for entity in entities:
        if _is_code(code := entity.get("code")):
            chance = (entity.get("score") or 1.0) * (entity.get("code_score") or 1.0)
            all_wrong[str(code)] = all_wrong.get(str(code), 1.0) * (1 - chance)
    return sorted(all_wrong, key=all_wrong.__getitem__)


def average_precision(gold: Iterable[str], ranked: Sequence[str]) -> float:
    relevant = set(gold)
    ranks = [rank for rank, code in enumerate(dict.fromkeys(ranked), start=1) if code in relevant]
    return sum(found / rank for found, rank in enumerate(ranks, start=1)) / len(relevant)


def mean_average_precision(gold: Sequence[Sequence[str]], ranked: Sequence[Sequence[str]]) -> float:
    """Over the notes that have a gold code."""
    scores = [average_precision(codes, guess) for codes, guess in zip(gold, ranked, strict=True) if codes]
    return sum(scores) / len(scores) if scores else 0.0


def top_k_accuracy(
    gold: Sequence[str | None], ranked: Sequence[Sequence[str]], ks: Iterable[int] = TOP_K
) -> dict[str, float]:
    """Mentions that have no gold code stay in the denominator."""
    ranks = [list(codes).index(code) for code, codes in zip(gold, ranked, strict=True) if code and code in codes]
    return {f"top_{k}": sum(rank < k for rank in ranks) / max(len(gold), 1) for k in ks}


def _key(entity: Mapping[str, Any]) -> tuple[str, int, int]:
    return entity["entity_group"], entity["start"], entity["end"]


def _is_code(code: str | None) -> bool:
    return code not in (None, "", "NO_CODE")
