"""A linear-chain CRF that can only produce tag sequences that its scheme allows."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .tag_schemes import OUTSIDE


class CRF(nn.Module):
    """Scores a sentence as if an O stood on each side of it.

    O to O scores zero, so padding is only more O's, and no recursion needs a mask or start and end weights.
    With `learned=False` the transitions are only constraints, which is how a softmax tagger decodes.
    Shapes: emissions (batch, words, tags); tags and mask (batch, words).
    """

    def __init__(self, allowed: NDArray[np.bool_], learned: bool = True) -> None:
        super().__init__()
        self._allowed = allowed
        self.weights = nn.Parameter(torch.zeros(allowed.shape)) if learned else None

    def transitions(self, device: torch.device) -> Tensor:
        """(previous, next) scores."""
        allowed = torch.from_numpy(self._allowed).to(device)
        scores = torch.zeros(allowed.shape, device=device) if self.weights is None else self.weights.to(device)
        return (scores - scores[OUTSIDE, OUTSIDE]).double().masked_fill(~allowed, -torch.inf)

    def path_score(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        flanked = nn.functional.pad(tags * mask, (1, 1), value=OUTSIDE)
        moves = self.transitions(emissions.device)[flanked[:, :-1], flanked[:, 1:]]
        return moves.sum(1) + (emissions.gather(2, flanked[:, 1:-1, None])[..., 0] * mask).sum(1)

    def log_partition(self, emissions: Tensor, mask: Tensor) -> Tensor:
        steps = _steps(emissions, mask)
        peaks = steps.detach().amax(2, keepdim=True)
        _, totals = _forward((steps - peaks).exp(), self.transitions(emissions.device).exp())
        return (totals.log() + peaks).sum((0, 2))

    def marginals(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """(batch, words, tags) probabilities."""
        return self.forward_backward(emissions, mask)[0]

    def forward_backward(self, emissions: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The marginals, and (batch, words + 1, tags): how well each tag fits its word and all that follows.

        The second is known only up to a scale a word.
        """
        steps = _steps(emissions, mask).softmax(2)
        transitions = self.transitions(emissions.device).exp()
        from_left, _ = _forward(steps[:-1], transitions)
        from_right, _ = _forward(steps.flip(0), transitions.T)
        ahead = steps * from_right.flip(0)
        joint = from_left * ahead[:-1]
        return (joint / joint.sum(2, keepdim=True)).transpose(0, 1), ahead.transpose(0, 1)

    def viterbi(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """(batch, words) best tags, O on padding."""
        steps = _steps(emissions, mask)
        transitions = self.transitions(emissions.device)
        best = transitions[OUTSIDE] + steps[0]
        pointers = []
        for step in steps[1:]:
            best, previous = (best[:, :, None] + transitions).max(1)
            best += step
            pointers.append(previous)
        path = [torch.full_like(pointers[0][:, :1], OUTSIDE)]
        for previous in reversed(pointers):
            path.append(previous.gather(1, path[-1]))
        return torch.cat(path[:0:-1], dim=1)


def _steps(emissions: Tensor, mask: Tensor) -> Tensor:
    """(words + 1, batch, tags) emissions, with O forced from each sentence's end on."""
    only_outside = torch.full_like(emissions[0, 0], -torch.inf, dtype=torch.float64)
    only_outside[OUTSIDE] = 0
    padded = nn.functional.pad(emissions.double(), (0, 0, 0, 1))
    return torch.where(nn.functional.pad(mask, (0, 1))[..., None], padded, only_outside).transpose(0, 1)


def _forward(steps: Tensor, transitions: Tensor) -> tuple[Tensor, Tensor]:
    """The scaled forward recursion, on probabilities: each step's incoming messages and its scale."""
    message = transitions[OUTSIDE].expand_as(steps[0])
    messages, totals = [], []
    for step in steps:
        messages.append(message)
        belief = message * step
        totals.append(belief.sum(1, keepdim=True))
        message = (belief / totals[-1]) @ transitions
    return torch.stack(messages), torch.stack(totals)
