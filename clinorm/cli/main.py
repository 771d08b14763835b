"""The `clinorm` command. Heavy libraries are imported inside the commands, so that `--help` is quick."""

import errno
import io
import logging
import os
import sys
from collections.abc import Sequence

import typer

from clinorm.cli import annotate, datasets, evaluate, hub, models
from clinorm.modeling.errors import InputError

_EXTRAS = {"gradio": "demo", "gensim": "vectors", "optuna": "search", "spacy": "pos", "sentencepiece": "translate"}

app = typer.Typer(
    help="Clinical notes in, coded entities out.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # its tracebacks can show variables, and so notes
)
app.command()(annotate.annotate)
app.command()(annotate.link)
app.command()(evaluate.evaluate)
app.command()(datasets.dataset)
app.command()(datasets.translate)
app.command()(models.ensemble)
app.command()(models.assemble)
app.command()(hub.publish)
app.command()(hub.demo)
app.add_typer(models.train, name="train")


def main(argv: Sequence[str] | None = None) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    log = logging.getLogger("clinorm")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    try:
        app(argv, prog_name="clinorm")
    except InputError as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        sys.exit(f'error: this needs {error.name}: in clinorm\'s folder, run pip install ".[{_EXTRAS[error.name]}]"')
    except OSError as error:
        remedy = ": free some space and run the same command to resume" if error.errno == errno.ENOSPC else ""
        sys.exit(f"error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}{remedy}")
