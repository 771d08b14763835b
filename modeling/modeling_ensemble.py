"""Taggers of any architecture that vote on character spans, or average their probabilities."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from torch import nn

from .assertion import ASSERTION_LABELS
from .configuration_clinorm import EnsembleConfig, TaggerConfig, nested
from .modeling_tagger import ClinormTagger, SpanFinder, in_reading_order
from .records import Span


class ClinormEnsemble(SpanFinder):
    """Each label is decided by the members that know it, each with its weight."""

    config_class = EnsembleConfig

    def __init__(self, config: EnsembleConfig) -> None:
        super().__init__(config)
        self.members: Any = nn.ModuleList(map(build_span_finder, config.members))
        self.post_init()

    @classmethod
    def from_members(cls, members: Sequence[SpanFinder], **settings: Any) -> Self:
        """`settings` are those of `EnsembleConfig`."""
        ensemble = cls(EnsembleConfig(**settings))
        ensemble.members.extend(members)
        ensemble.config.members = [nested(member.config) for member in members]
        return ensemble.eval()

    @property
    def labels(self) -> list[str]:
        return sorted({label for member in self.members for label in member.labels})

    def find_spans(self, texts: Sequence[str]) -> list[list[Span]]:
        if self.config.method == "average":
            return [_likeliest(spans, self.config.min_score) for spans in self.possible_spans(texts)]
        notes = self._pool(member.find_spans(texts) for member in self.members)
        return [in_reading_order(span for span, support in note if support > 0.5) for note in notes]

    def possible_spans(self, texts: Sequence[str]) -> list[list[Span]]:
        notes = self._pool(member.possible_spans(texts) for member in self.members)
        return [in_reading_order(span for span, _ in note) for note in notes]

    def _pool(self, answers: Iterable[list[list[Span]]]) -> list[list[tuple[Span, float]]]:
        """Each note's spans with their mean score, and with the share of the weight that gave them at all."""
        weights = self.config.weights or [1.0] * len(self.members)
        totals: dict[str, float] = defaultdict(float)
        for member, weight in zip(self.members, weights, strict=True):
            for label in member.labels:
                totals[label] += weight
        notes = []
        for ballots in zip(*answers, strict=True):
            scores: dict[tuple[int, int, str], float] = defaultdict(float)
            support: dict[tuple[int, int, str], float] = defaultdict(float)
            for ballot, weight in zip(ballots, weights, strict=True):
                for span in ballot:
                    scores[span[:3]] += weight * span.score
                    support[span[:3]] += weight
            notes.append([(Span(*key, scores[key] / totals[key[2]]), support[key] / totals[key[2]]) for key in scores])
        return notes


def _likeliest(spans: list[Span], min_score: float) -> list[Span]:
    """Of the spans of one label that overlap, only the likeliest."""
    kept = []
    for label in {span.label for span in spans}:
        rivals = sorted((span for span in spans if span.label == label), key=lambda span: -span.score)
        covered = np.zeros(max(span.end for span in rivals))
        taken = np.zeros(len(covered), dtype=bool)
        for span in rivals:
            covered[span.start : span.end] += span.score
        for span in rivals:
            inside = slice(span.start, span.end)
            # A scope's edges are often in doubt where the denial is not.
            chance = covered[inside].max() if label in ASSERTION_LABELS else span.score
            if chance > min_score and not taken[inside].any():
                taken[inside] = True
                kept.append(span)
    return in_reading_order(kept)


def build_span_finder(settings: dict[str, Any]) -> SpanFinder:
    if settings["model_type"] == EnsembleConfig.model_type:
        return ClinormEnsemble(EnsembleConfig(**settings))
    return ClinormTagger(TaggerConfig(**settings))
