"""Taggers of any architecture that vote on character spans."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, Self

from torch import nn

from .configuration_clinorm import EnsembleConfig, TaggerConfig, nested
from .modeling_tagger import ClinormTagger, SpanFinder, in_reading_order
from .records import Span


class ClinormEnsemble(SpanFinder):
    """A span is kept when more than half of the members that know its label find it."""

    config_class = EnsembleConfig

    def __init__(self, config: EnsembleConfig) -> None:
        super().__init__(config)
        self.members: Any = nn.ModuleList(map(build_span_finder, config.members))
        self.post_init()

    @classmethod
    def from_members(cls, members: Sequence[SpanFinder]) -> Self:
        ensemble = cls(EnsembleConfig())
        ensemble.members.extend(members)
        ensemble.config.members = [nested(member.config) for member in members]
        return ensemble.eval()

    @property
    def labels(self) -> list[str]:
        return sorted({label for member in self.members for label in member.labels})

    def find_spans(self, texts: Sequence[str]) -> list[list[Span]]:
        voters = Counter(label for member in self.members for label in member.labels)
        results = []
        for ballots in zip(*(member.find_spans(texts) for member in self.members), strict=True):
            votes: dict[tuple[int, int, str], list[float]] = defaultdict(list)
            for ballot in ballots:
                for span in ballot:
                    votes[span[:3]].append(span.score)
            winners = [
                Span(start, end, label, sum(scores) / voters[label])
                for (start, end, label), scores in votes.items()
                if 2 * len(scores) > voters[label]
            ]
            results.append(in_reading_order(winners))
        return results


def build_span_finder(settings: dict[str, Any]) -> SpanFinder:
    if settings["model_type"] == EnsembleConfig.model_type:
        return ClinormEnsemble(EnsembleConfig(**settings))
    return ClinormTagger(TaggerConfig(**settings))
