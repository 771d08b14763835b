"""Options and helpers that several commands share."""

import codecs
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from clinorm.modeling.errors import InputError

Item = TypeVar("Item")


def _known_encoding(name: str | None) -> str | None:
    try:
        return name and codecs.lookup(name).name.replace("-", "_")
    except LookupError:
        raise InputError(f"unknown encoding {name!r}: try utf-8, utf-16 or cp1252") from None


Model = Annotated[str | None, typer.Option(help="A model folder or Hub id. By default the bundled Spanish model.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Where to write. By default, print.")]
OutputDir = Annotated[Path, typer.Option("--output-dir", "--output", help="The folder to create.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an output file that exists.")]
Terminology = Annotated[Path | None, typer.Option(help="A terminology whose terms name the codes.")]
Threshold = Annotated[
    float | None, typer.Option(min=0, max=1, help="The least confidence that gives a code; 0 always.")
]
TopK = Annotated[int | None, typer.Option(min=1, help="Candidates for each result. By default 5.")]
Precision = Annotated[str, typer.Option(help="auto, int8, bf16 or fp32.")]
TextColumn = Annotated[str | None, typer.Option(help="A table's column of texts. By default `text`.")]
Encoding = Annotated[str | None, typer.Option(callback=_known_encoding, help="If not UTF-8, UTF-16 or Windows-1252.")]
Texts = Annotated[str | None, typer.Option(help="The notes that a span table points into.")]


def with_progress(items: Iterable[Item], what: str, total: int | None = None, printing: bool = False) -> Iterator[Item]:
    """A bar on standard error, unless it would be mixed with results that are being printed."""
    from tqdm import tqdm

    hidden = printing and sys.stdout.isatty()
    interval = 0.2 if sys.stderr.isatty() else 30
    yield from tqdm(items, total=total, unit=f" {what}", delay=max(interval, 2), mininterval=interval, disable=hidden)


def quiet_transformers() -> None:
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
