"""Fits a head's probabilities and its default threshold to queries that it has not learned."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from clinorm.modeling.calibration import PRIOR, RIVALS, Evidence, log_probabilities
from clinorm.modeling.concept_head import ConceptHead
from clinorm.training_scripts.linking_data import Query

# How far each weight may stray from the prior before the data has to insist.
_PRIOR_SPREAD = (10.0, 2.0, 0.5, 4.0, 10.0, 2.0, 4.0, 1.0, 0.5)
_THRESHOLDS = np.arange(51, 91) / 100  # above a half, so that a tie gives no code
_STANDARD_ERRORS = 1.645  # 95%, on one side


def calibrate(
    head: ConceptHead, queries: Sequence[Query], vectors: Tensor, precision: float, unlinkable: float | None
) -> dict[str, float]:
    """Set `head`'s calibration, and the lowest threshold above 0.5 that surely has `precision`. Returns its scores.

    Holding codes out leaves more queries without a concept than real use will, so those are weighted to make up
    the `unlinkable` share. The scores returned are not weighted.
    """
    ranking, evidence = head.rank([query.text for query in queries], vectors, RIVALS)
    number: dict[str | None, int] = {code: index for index, code in enumerate(head.codes)}
    concepts = np.array([number.get(query.code, -1) for query in queries])
    hits, lost = ranking.concepts == concepts[:, None], concepts < 0
    worth = np.ones(len(queries))
    if unlinkable is not None and unlinkable < lost.mean() < 1:
        worth = np.where(lost, unlinkable / lost.mean(), (1 - unlinkable) / (1 - lost.mean()))
    answers = torch.from_numpy(np.where(hits.any(1), hits.argmax(1), hits.shape[1]))
    weights = _fit(evidence, answers, torch.from_numpy(worth))
    scores, right = log_probabilities(evidence, weights)[:, 0].exp().numpy(), hits[:, 0]
    precise = (cut for cut in _THRESHOLDS if _surely_precise(right[scores >= cut], worth[scores >= cut], precision))
    head.settings.calibration = [round(weight, 4) for weight in weights.tolist()]
    head.settings.threshold = float(next(precise, _THRESHOLDS[-1]))
    coded = scores >= head.settings.threshold
    return {
        "accuracy": float(right.mean()),
        "precision": float(right[coded].sum() / max(coded.sum(), 1)),
        "coverage": float(coded.mean()),
        "share_with_a_concept": float(1 - lost.mean()),
    }


def _surely_precise(right: NDArray[np.bool_], worth: NDArray[np.float64], precision: float) -> bool:
    """The lowest threshold that only just reaches a precision on a sample falls short of it on the next."""
    return bool(worth @ (right - precision) >= _STANDARD_ERRORS * np.sqrt(precision * (1 - precision) * worth @ worth))


def _fit(evidence: Evidence, answers: Tensor, worth: Tensor) -> Tensor:
    prior, spread = (torch.tensor(values, dtype=torch.float64) for values in (PRIOR, _PRIOR_SPREAD))
    shift = torch.zeros_like(prior, requires_grad=True)
    optimizer = torch.optim.LBFGS([shift], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        logs = log_probabilities(evidence, prior + spread * shift)
        # The best candidate's probability is the one that users act on, so it is also fitted for itself.
        best = torch.where(answers == 0, logs[:, 0], logs[:, 1:].logsumexp(1))
        total = shift.square().sum() / 2 - worth @ (best + logs.gather(1, answers[:, None])[:, 0] / 4)
        total.backward()
        return total

    optimizer.step(loss)
    return (prior + spread * shift).detach()
