"""Spans into entities, each present, negated or uncertain by the cue and scope spans around it."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence

from .records import Entity, Span

# Uncertainty comes first: "no se descarta neumonía" is a doubt, not a denial.
CUES_AND_SCOPES = {
    "uncertain": ("UNCERTAINTY_CUE", "UNCERTAINTY_SCOPE"),
    "negated": ("NEGATION_CUE", "NEGATION_SCOPE"),
}
ASSERTION_LABELS = frozenset(label for pair in CUES_AND_SCOPES.values() for label in pair)


def to_entities(text: str, spans: Sequence[Span], labels: Collection[str]) -> list[Entity]:
    """`spans` are sorted by start; `labels` are all that the tagger can find."""
    asserts = not ASSERTION_LABELS.isdisjoint(labels)
    # A tagger of cues and scopes alone has nothing else to report.
    hidden = frozenset() if ASSERTION_LABELS.issuperset(labels) else ASSERTION_LABELS
    markers = {label: [span for span in spans if span.label == label] for label in ASSERTION_LABELS}
    return [
        {
            "entity_group": span.label,
            "word": text[span.start : span.end],
            "start": span.start,
            "end": span.end,
            "score": round(span.score, 4),
            "assertion": _assertion(span, markers) if asserts and hidden else None,
            "system": None,
            "code": None,
            "name": None,
            "code_score": None,
            "candidates": [],
        }
        for span in spans
        if span.label not in hidden
    ]


def _assertion(entity: Span, markers: dict[str, list[Span]]) -> str:
    for assertion, (cue_label, scope_label) in CUES_AND_SCOPES.items():
        if _in_scope_of_outside_cue(entity, markers[cue_label], markers[scope_label]):
            return assertion
    return "present"


def _in_scope_of_outside_cue(entity: Span, cues: list[Span], scopes: list[Span]) -> bool:
    before = bisect_right(scopes, entity.start, key=lambda scope: scope.start)
    if not before or scopes[before - 1].end <= entity.start:
        return False
    scope = scopes[before - 1]
    after = bisect_left(cues, scope.start, key=lambda cue: cue.start)
    cue = min(
        cues[max(after - 1, 0) : after + 1],
        key=lambda cue: max(scope.start - cue.end, cue.start - scope.end),
        default=None,
    )
    # In "Murphy negativo" the finding holds its own cue, and is present.
    return cue is None or not entity.start <= cue.start < entity.end
