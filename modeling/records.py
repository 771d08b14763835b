"""The shapes shared by every reader, builder, model, metric and writer. All values are plain JSON types."""

from collections.abc import Iterable
from typing import NamedTuple, NotRequired, TypedDict


class Candidate(TypedDict):
    code: str
    name: str | None
    score: float


class Link(TypedDict):
    system: str | None
    code: str | None
    name: str | None
    code_score: float | None
    candidates: list[Candidate]


class Entity(TypedDict):
    """`word == text[start:end]`. Gold annotations have no scores."""

    entity_group: str
    word: str
    start: int
    end: int
    score: NotRequired[float]
    assertion: NotRequired[str | None]
    system: NotRequired[str | None]
    code: NotRequired[str | None]
    name: NotRequired[str | None]
    code_score: NotRequired[float | None]
    candidates: NotRequired[list[Candidate]]
    fragments: NotRequired[list[list[int]]]  # only on a discontinuous annotation


class Document(TypedDict):
    id: str
    text: str
    entities: list[Entity]


class Concept(TypedDict):
    """One term of one concept: a row of a terminology."""

    code: str
    term: str
    language: NotRequired[str | None]
    semantic_tag: NotRequired[str | None]
    preferred: NotRequired[bool]


class Mention(TypedDict):
    text: str
    code: str | None
    language: NotRequired[str | None]


class Span(NamedTuple):
    """A labelled half-open range: of characters between parts, of words inside the tagger."""

    start: int
    end: int
    label: str
    score: float = 1.0


def preferred_names(concepts: Iterable[Concept]) -> dict[str, str]:
    """Each code's first preferred term, or else its first term."""
    first: dict[str, str] = {}
    preferred: dict[str, str] = {}
    for concept in concepts:
        (preferred if concept.get("preferred") else first).setdefault(concept["code"], concept["term"])
    return first | preferred
