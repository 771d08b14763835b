"""Streams into chunks."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

CHUNK_CHARACTERS = 200_000  # enough text to sort into full batches, and little enough to keep memory flat

Item = TypeVar("Item")


def chunks(items: Iterable[Item], size_of: Callable[[Item], int], budget: int) -> Iterator[list[Item]]:
    """Consecutive items, cut each time their sizes reach `budget`."""
    chunk: list[Item] = []
    size = 0
    for item in items:
        chunk.append(item)
        size += size_of(item)
        if size >= budget:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
