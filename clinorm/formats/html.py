"""A self-contained HTML report. It has no script and fetches nothing."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader

from clinorm.modeling.records import Document, Entity

_COLOURS = 6


class Piece(NamedTuple):
    text: str
    inside: list[Entity]  # outermost first
    ending: list[Entity]  # innermost first


def pieces(text: str, entities: Sequence[Entity]) -> Iterator[Piece]:
    """The text cut at every entity's edges, so that nested and crossing entities all show."""
    waiting = sorted(entities, key=lambda entity: (-entity["start"], entity["end"]))
    inside: list[Entity] = []
    edges = {0, len(text), *(entity["start"] for entity in entities), *(entity["end"] for entity in entities)}
    for start, end in pairwise(sorted(edges)):
        inside = [entity for entity in inside if entity["end"] > start]
        while waiting and waiting[-1]["start"] == start:
            inside.append(waiting.pop())
        yield Piece(text[start:end], inside, [entity for entity in reversed(inside) if entity["end"] == end])


@cache
def _environment() -> Environment:
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    environment.globals.update(pieces=pieces, colour=lambda label: sum(label.encode()) % _COLOURS)
    return environment


def html_parts() -> Any:
    """The `style`, `note` and `candidates` macros, which the demo shares."""
    return _environment().get_template("html_parts.jinja").module


def write_html(documents: Iterable[Document], path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        stream.writelines(_environment().get_template("html_report.jinja").generate(documents=documents))
