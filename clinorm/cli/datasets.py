"""`clinorm dataset` and `clinorm translate`."""

import logging
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from clinorm.cli import common
from clinorm.modeling.errors import InputError

log = logging.getLogger(__name__)


def dataset(
    name: Annotated[
        str, typer.Argument(help="A builder's name, or a corpus, mention list or terminology of your own.")
    ],
    output: common.OutputDir,
    source: Annotated[
        str | None, typer.Option(help="A builder's zip or folder. By default CLINORM_DATA, or download.")
    ] = None,
    texts: common.Texts = None,
) -> None:
    """Write a corpus or terminology as Parquet that load_dataset opens."""
    from clinorm.datasets_builders.loading import all_splits
    from clinorm.formats.atomic import staged
    from clinorm.model_cards.dataset_repo import write_dataset

    with staged(output) as draft:
        shape, splits, credits = all_splits(name, source, texts)
        counts = write_dataset(draft, shape, splits, credits)
    log.info("Saved %s: %s", output, ", ".join(f"{count:,} in {split}" for split, count in counts.items()))


def translate(
    terminology: Annotated[str, typer.Argument(help="A terminology file or a builder's name.")],
    to: Annotated[list[str], typer.Option(help="ca, cs, en, fr, it, nl, pt, ro or sv. May be repeated.")],
    output: common.OutputDir,
    source_language: Annotated[str, typer.Option("--from", help="The language of the terms to translate.")] = "es",
    model: Annotated[str | None, typer.Option(help="Any seq2seq model. By default MarianMT, from Spanish.")] = None,
    prefix: Annotated[str, typer.Option(help='Put before each term, such as "translate English to French: ".')] = "",
    beams: Annotated[int, typer.Option(min=1, help="The beam width.")] = 1,
) -> None:
    """Translate a terminology, keeping its codes and tags. It resumes when it is started again."""
    from clinorm.datasets_builders.loading import load_concepts
    from clinorm.datasets_builders.translation import Translator, route, source_terms, translated_rows
    from clinorm.formats.atomic import check_free, staged
    from clinorm.formats.journal import journal_for
    from clinorm.model_cards.dataset_repo import write_dataset

    common.quiet_transformers()
    check_free(output)
    if model and len(to) > 1:
        raise InputError("--model translates into one language: pass --to once")
    routes = {language: route(source_language, language, model, prefix) for language in to}
    data = load_concepts(terminology)
    concepts = source_terms(data.rows, source_language)
    terms = sorted({concept["term"] for concept in concepts}, key=lambda term: (len(term), term))  # little padding

    with journal_for(output, lambda: repr((routes, beams))) as journal, staged(output) as draft:

        def rows() -> Iterator[Any]:
            for language, steps in routes.items():
                results = journal.results(terms, str, Translator(steps, beams))
                translations = dict(common.with_progress(results, f"terms into {language}", len(terms)))
                yield from translated_rows(concepts, translations, language, steps)

        write_dataset(draft, "translations", {"train": rows()}, data.credits)
    log.info("Saved %s", output)
