"""Outputs appear whole or not at all, and never replace one that exists unless asked to."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clinorm.modeling.errors import InputError


def check_free(path: Path, overwrite: bool = False) -> None:
    """Call before long work, so that it is not lost to a name that is taken."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not path.is_file() and not path.is_dir():
        raise InputError(f"{path}: not a regular file or folder: leave out --output to print the result")
    if not overwrite or path.is_dir():
        remedy = "remove it" if path.is_dir() else "remove it (or pass --overwrite, where the command has it)"
        raise InputError(f"{path} already exists: choose another name, or {remedy}")


def beside(path: Path, suffix: str) -> Path:
    path = path.absolute()
    return path.with_name(f"{path.name}.{suffix}")


@contextmanager
def staged(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yields a name to write a file or folder under, which becomes `path` when the block ends well."""
    check_free(path, overwrite)
    draft = beside(path, "incomplete")
    draft.parent.mkdir(parents=True, exist_ok=True)
    _remove(draft)
    try:
        yield draft
        if draft.is_file():
            with draft.open("rb+") as stream:
                os.fsync(stream.fileno())
        check_free(path, overwrite)
        if path.is_dir():
            path.rmdir()
        draft.replace(path)
    finally:
        _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
