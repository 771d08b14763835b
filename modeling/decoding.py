"""One label group's word scores into word spans.

Shapes: emissions (sentences, words, tags); mask (sentences, words).
"""

from collections.abc import Callable, Iterator

import numpy as np
from torch import Tensor, nn

from .crf import CRF
from .records import Span
from .tag_schemes import OUTSIDE, TagScheme

Decoding = Callable[[TagScheme, CRF, Tensor, Tensor], Iterator[tuple[int, Span]]]  # each span after its sentence's row

_LEAST_PROBABILITY = 0.01


def best_spans(scheme: TagScheme, crf: CRF, emissions: Tensor, mask: Tensor) -> Iterator[tuple[int, Span]]:
    """The spans of the best tag sequence. A span's score is the probability of its least certain tag."""
    tags = crf.viterbi(emissions, mask)
    rows = tags.any(1).nonzero()[:, 0]
    if not len(rows):
        return
    certainty = crf.marginals(emissions[rows], mask[rows]).gather(2, tags[rows, :, None]).flatten().numpy()
    # One long sequence, with an O after each sentence.
    width, owners = tags.shape[1] + 1, rows.tolist()
    for start, end, label, _ in scheme.decode(nn.functional.pad(tags[rows], (0, 1)).flatten().numpy()):
        row, first = divmod(start, width)
        yield owners[row], Span(first, first + end - start, label, float(certainty[start - row : end - row].min()))


def probable_spans(scheme: TagScheme, crf: CRF, emissions: Tensor, mask: Tensor) -> Iterator[tuple[int, Span]]:
    """Every outermost span that has a fair chance, scored by the probability of all the tag sequences that hold it."""
    transitions = crf.transitions(emissions.device).exp().numpy()
    inner, outer = transitions * scheme.continues, transitions * ~scheme.continues
    marginals, ahead = (values.numpy() for values in crf.forward_backward(emissions, mask))
    totals = (ahead @ transitions.T).clip(min=1e-300)  # by the tag before
    before = np.concatenate([np.zeros_like(marginals[:, :1]), marginals[:, :-1]], axis=1)
    before[:, 0, OUTSIDE] = 1
    opening = (before / totals[:, :-1]) @ outer * ahead[:, :-1]
    for label in scheme.labels:
        own = opening * [tag[2:] == label for tag in scheme.tags]
        rows, starts = np.nonzero(own.sum(2) > _LEAST_PROBABILITY)
        # All spans grow together, a word at a time. `mass` is the chance that one got this far, by its last tag.
        mass, ends = own[rows, starts], starts + 1
        while len(rows):
            mass = mass / totals[rows, ends]
            closing = (mass @ outer * ahead[rows, ends]).sum(1)
            for index in np.flatnonzero(closing > _LEAST_PROBABILITY):
                yield int(rows[index]), Span(int(starts[index]), int(ends[index]), label, float(closing[index]))
            mass = mass @ inner * ahead[rows, ends]
            alive = mass.sum(1) > _LEAST_PROBABILITY
            rows, starts, ends, mass = rows[alive], starts[alive], ends[alive] + 1, mass[alive]
