"""The commands that make models: `clinorm train`, `ensemble` and `assemble`."""

import importlib
import math
from typing import Annotated

import typer

from clinorm.cli import common
from clinorm.modeling.errors import InputError

_FAMILIES = {
    "tagger": "Train a tagger: a feature CRF, a BiLSTM or a transformer.",
    "linker": "Train a linker for a terminology.",
    "encoder": "Self-align a term encoder on a terminology's synonyms.",
    "mlm": "Continue a masked language model's pretraining on notes.",
    "student": "Distil a tagger or an ensemble into a small tagger.",
}

train = typer.Typer(help="Train a model.", no_args_is_help=True)


def _run_script(context: typer.Context) -> None:
    common.quiet_transformers()
    importlib.import_module(f"clinorm.training_scripts.train_{context.info_name}").main(context.args)


for _name, _help in _FAMILIES.items():
    _settings = {"allow_extra_args": True, "ignore_unknown_options": True}
    train.command(_name, help=_help, context_settings=_settings, add_help_option=False)(_run_script)


def ensemble(
    taggers: Annotated[list[str], typer.Argument(help="Two or more taggers: folders or Hub ids.")],
    output_dir: common.OutputDir,
    method: Annotated[str, typer.Option(help="vote: by majority. average: by the spans' mean probability.")] = "vote",
    weight: Annotated[list[float] | None, typer.Option(help="Once for each tagger. By default equal.")] = None,
    min_score: Annotated[float | None, typer.Option(help="average: the probability to pass. By default 0.5.")] = None,
    validation: Annotated[list[str] | None, typer.Option(help="A corpus to score on, for the card.")] = None,
) -> None:
    """Save taggers as one model that votes, or averages their probabilities."""
    from clinorm.formats.atomic import check_free
    from clinorm.training_scripts.assembly import build_ensemble
    from clinorm.training_scripts.finishing import finish

    if len(taggers) < 2:
        raise InputError("an ensemble needs at least two taggers")
    if weight and (len(weight) != len(taggers) or not all(0 < value < math.inf for value in weight)):
        raise InputError(f"pass --weight, a number over 0, once for each of the {len(taggers)} taggers")
    if min_score is not None and (method != "average" or not 0 <= min_score < 1):
        raise InputError("--min-score goes with --method average, and is at least 0 and under 1")
    cut = {} if min_score is None else {"min_score": min_score}
    common.quiet_transformers()
    check_free(output_dir)
    finish(build_ensemble(taggers, validation or [], method=method, weights=weight, **cut), output_dir)


def assemble(
    output_dir: common.OutputDir,
    tagger: Annotated[
        str | None, typer.Option(help="A tagger, ensemble or composite. By default the bundled one.")
    ] = None,
    linker: Annotated[list[str] | None, typer.Option(help="LABEL=MODEL. May be repeated.")] = None,
    bits: Annotated[
        int | None, typer.Option(help="Store weights in 8 or 32 bits. By default, as the parts are.")
    ] = None,
    validation: Annotated[list[str] | None, typer.Option(help="A corpus to score on, for the card.")] = None,
) -> None:
    """Join a tagger and a linker for each label. A composite keeps the linkers that are not replaced."""
    from clinorm.formats.atomic import check_free
    from clinorm.training_scripts.assembly import build_composite
    from clinorm.training_scripts.finishing import finish

    if wrong := [pair for pair in linker or [] if "=" not in pair]:
        raise InputError(f"--linker {wrong[0]}: expected LABEL=MODEL, such as SINTOMA={wrong[0]}")
    if bits not in (None, 8, 32):
        raise InputError(f"--bits is {bits}: choose 8 or 32")
    common.quiet_transformers()
    check_free(output_dir)
    linkers = {label: source for label, _, source in (pair.partition("=") for pair in linker or [])}
    finish(build_composite(tagger, linkers, bits, validation or []), output_dir)
