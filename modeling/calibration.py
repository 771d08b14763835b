"""Cosines into probabilities: a softmax over the best candidates and one more option, "none of these"."""

from typing import NamedTuple

import torch
from torch import Tensor

RIVALS = 16
CLUES = ("constant", "cosine", "exact", "spelling", "length", "support")

# The weights of a candidate's cosine, exactness and popularity, then those of CLUES for "none of these".
PRIOR = (20.0, 4.0, 0.0, 6.0, 12.0, 0.0, 0.0, 0.0, 0.0)


class Evidence(NamedTuple):
    cosines: Tensor  # (queries, k)
    exact: Tensor  # (queries, k)
    popularity: Tensor  # (queries, k)
    clues: Tensor  # (queries, CLUES), of each query and its best candidate


def log_probabilities(evidence: Evidence, weights: Tensor) -> Tensor:
    """(queries, k + 1): each candidate's, never above the one before, and last that of "none of these"."""
    candidates = (torch.stack(evidence[:3], dim=2) @ weights[:3]).cummin(1).values
    nothing = (evidence.clues @ weights[3:])[:, None]
    total = torch.cat([candidates[:, :RIVALS], nothing], dim=1).logsumexp(1, keepdim=True)
    return torch.cat([candidates, nothing], dim=1) - total
