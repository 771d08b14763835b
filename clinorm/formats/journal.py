"""Lets a long run resume. Each result is appended to a journal, which the same command replays when run again."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, tee
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from filelock import FileLock, Timeout

from clinorm.formats.atomic import beside
from clinorm.modeling.errors import InputError
from clinorm.modeling.hashing import stable_hash

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Compute = Callable[[Iterator[str]], Iterable[Any]]  # texts into one result each, in order


class Journal:
    """A line holds a hash of the text and the run's settings, so a result is reused only where it is still right."""

    def __init__(self, stream: BinaryIO | None, settings: str) -> None:
        self._stream, self._settings = stream, settings

    def results(
        self, items: Iterable[Item], text_of: Callable[[Item], str], compute: Compute
    ) -> Iterator[tuple[Item, Any]]:
        waiting = iter(items)
        if self._stream is not None:
            replayed = 0
            for item in waiting:
                if (result := self._replay(self._stream, text_of(item))) is None:
                    waiting = chain([item], waiting)
                    break
                replayed += 1
                yield item, result
            if replayed:
                log.info("Resumed: %s results were already done.", f"{replayed:,}")
        originals, copies = tee(waiting)
        for item, result in zip(originals, compute(map(text_of, copies)), strict=True):
            if self._stream is not None:
                self._stream.write(self._key(text_of(item)) + json.dumps(result).encode() + b"\n")
                self._stream.flush()
            yield item, result

    def _key(self, text: str) -> bytes:
        return b"%016x " % stable_hash(self._settings + text)

    def _replay(self, stream: BinaryIO, text: str) -> Any:
        start, line, key = stream.tell(), stream.readline(), self._key(text)
        if line.startswith(key) and line.endswith(b"\n") and b"\0" not in line:  # a power cut can leave zeros
            return json.loads(line[len(key) :])
        stream.seek(start)
        stream.truncate()
        return None


@contextmanager
def journal_for(output: Path | None, settings: Callable[[], str]) -> Iterator[Journal]:
    """The journal lies beside `output` until the block ends well. With no `output` nothing is kept."""
    if output is None:
        yield Journal(None, "")
        return
    path, lock_path = beside(output, "journal"), beside(output, "lock")
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(lock_path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"{output}: another run is writing it") from None
    try:
        path.touch(0o600)
        with path.open("r+b") as stream:
            yield Journal(stream, settings())
        path.unlink()
    finally:
        if path.exists() and not path.stat().st_size:
            path.unlink()
        lock.release()
        lock_path.unlink(missing_ok=True)
