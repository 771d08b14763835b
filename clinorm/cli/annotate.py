"""`clinorm annotate` and `clinorm link`."""

import gc
import logging
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Annotated, Any

import typer

from clinorm.cli import common
from clinorm.modeling.errors import InputError

log = logging.getLogger(__name__)

_NOTE_FORMATS = "table, jsonl, tsv, coding-tsv, brat, parquet, html, csv or xlsx. By default, the output's suffix."
_LINK_FORMATS = "table, jsonl, tsv, parquet, csv or xlsx. By default, the output's suffix."


def annotate(
    paths: Annotated[list[str], typer.Argument(help="Notes: files, folders, zips, tables, or - for standard input.")],
    model: common.Model = None,
    output: common.Output = None,
    format: Annotated[str | None, typer.Option(help=_NOTE_FORMATS)] = None,
    terminology: common.Terminology = None,
    threshold: common.Threshold = None,
    top_k: common.TopK = None,
    text_column: common.TextColumn = None,
    id_column: Annotated[str | None, typer.Option(help="A table's column of note ids. By default `id`.")] = None,
    encoding: common.Encoding = None,
    precision: common.Precision = "auto",
    overwrite: common.Overwrite = False,
) -> None:
    """Find and code the entities in notes. A run with --output resumes when it is started again."""
    from clinorm.formats.journal import journal_for
    from clinorm.formats.notes import note_files, read_note_files
    from clinorm.formats.outputs import NOTE_FORMATS
    from clinorm.formats.tables import TABLE_SUFFIXES

    format = NOTE_FORMATS.choose(format, output)
    files, skipped = note_files(paths, bool(text_column), encoding)
    _check_output(output, overwrite, [file.location for file in files])
    if skipped:
        log.warning("Left out %d files that are not %s.", skipped, "tables" if text_column else ".txt notes")
    failures = 0

    def report(error: InputError) -> None:
        nonlocal failures
        failures += 1
        log.error("error: %s", error)

    notes = read_note_files(files, text_column, id_column, report)
    first = list(islice(notes, 1))  # so that a wrong column is reported before the model loads
    if failures and not first:
        raise typer.Exit(1)
    nlp = _load(model, terminology=terminology, threshold=threshold, top_k=top_k, precision=precision)
    if not hasattr(nlp.model, "annotate"):
        raise InputError(
            f"{model}: is a {nlp.model.config.model_type} model, which finds no entities: see `clinorm link`"
        )
    total = None if text_column or any(file.suffix in TABLE_SUFFIXES for file in files) else len(files)
    with journal_for(output, nlp.fingerprint) as journal:
        results = journal.results(chain(first, notes), itemgetter("text"), nlp)
        documents = ({**note, "entities": entities} for note, entities in results)
        NOTE_FORMATS.write(format, common.with_progress(documents, "notes", total, not output), output, overwrite)
    if failures:
        raise InputError(f"{failures} of the inputs could not be read; the others are done")


def link(
    mentions: Annotated[str, typer.Argument(help="A table with a `text` column, a list of lines, or -.")],
    model: common.Model = None,
    label: Annotated[str | None, typer.Option(help="Which of a composite's linkers. By default its first.")] = None,
    output: common.Output = None,
    format: Annotated[str | None, typer.Option(help=_LINK_FORMATS)] = None,
    terminology: common.Terminology = None,
    threshold: common.Threshold = None,
    top_k: common.TopK = None,
    text_column: common.TextColumn = None,
    encoding: common.Encoding = None,
    precision: common.Precision = "auto",
    overwrite: common.Overwrite = False,
) -> None:
    """Give a code to each mention in a list."""
    from clinorm.formats.journal import journal_for
    from clinorm.formats.mentions import read_mention_texts
    from clinorm.formats.outputs import LINK_FORMATS
    from clinorm.formats.sources import one_file

    format = LINK_FORMATS.choose(format, output)
    _check_output(output, overwrite, [mentions])
    texts = read_mention_texts(one_file(mentions, encoding), text_column)
    first = list(islice(texts, 1))
    nlp = _load(
        model, label=label, linker=True, terminology=terminology, threshold=threshold, top_k=top_k, precision=precision
    )
    with journal_for(output, nlp.fingerprint) as journal:
        links = (result for _, result in journal.results(chain(first, texts), str, nlp))
        LINK_FORMATS.write(format, common.with_progress(links, "mentions", printing=not output), output, overwrite)


def _check_output(output: Path | None, overwrite: bool, inputs: list[str]) -> None:
    from clinorm.formats.atomic import check_free

    if output is not None:
        if output.exists() and any(Path(name).exists() and output.samefile(name) for name in inputs):
            raise InputError(f"{output}: is also an input: choose another name")
        check_free(output, overwrite)


def _load(model: str | None, **options: Any) -> Any:
    # The imports make a million objects that last to the end, and searching them for garbage takes over a second.
    gc.disable()
    try:
        from clinorm.runtime.pipeline import load_pipeline

        common.quiet_transformers()
        return load_pipeline(model, **options)
    finally:
        gc.freeze()
        gc.enable()
