"""A run's settings: defaults, then the recipe, then the flags. Any of `TrainingArguments` may be among them."""

import argparse
import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar

import torch
import yaml
from transformers import HfArgumentParser, TrainingArguments
from transformers.trainer_utils import get_last_checkpoint

from clinorm.formats.atomic import beside, check_free
from clinorm.formats.sources import one_file
from clinorm.modeling.errors import InputError
from clinorm.modeling.precision import has_bfloat16

RECIPES = Path(__file__).parent / "recipes"

Options = TypeVar("Options")


def option(default: Any, text: str, **metadata: Any) -> Any:
    """A dataclass field that becomes a documented flag."""
    metadata = {"help": text, **metadata}
    if isinstance(default, list):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass
class Run(Generic[Options]):
    options: Options
    output_dir: Path
    given: dict[str, Any]  # the TrainingArguments that the recipe or the flags set

    @property
    def checkpoints(self) -> Path:
        return beside(self.output_dir, "checkpoints")

    def arguments(self, **defaults: Any) -> TrainingArguments:
        cuda = torch.cuda.is_available() and not self.given.get("use_cpu")
        settings = {
            "use_cpu": not cuda,
            "bf16": not self.given.get("fp16") and has_bfloat16(torch.device("cuda" if cuda else "cpu")),
            "optim": "adamw_torch_fused",
            "warmup_steps": 0.06,
            "weight_decay": 0.01,
            "logging_steps": 0.05,
            "save_steps": 0.1,
            "save_total_limit": 1,
            "report_to": "none",
            "disable_tqdm": False,
            "dataloader_pin_memory": cuda,
            "ddp_find_unused_parameters": False,
            **defaults,
            **self.given,
            "output_dir": str(self.checkpoints),
        }
        try:
            return TrainingArguments(**settings)
        except ValueError as error:
            raise InputError(str(error)) from None


class _Parser(HfArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def parse_run(kind: type[Options], command: str, argv: Sequence[str]) -> Run[Options]:
    parser = _Parser([kind, TrainingArguments], prog=f"clinorm train {command} [RECIPE]", allow_abbrev=False)  # type: ignore[list-item]
    own = {item.name for item in dataclasses.fields(kind)}  # type: ignore[arg-type]
    parser.description = f"{kind.__doc__} Every flag of transformers' TrainingArguments is taken too."
    for action in parser._actions:
        if action.dest.removeprefix("no_") not in {*own, "help", "output_dir", "resume_from_checkpoint"}:
            action.help = argparse.SUPPRESS
        action.default = argparse.SUPPRESS
    has_recipe = bool(argv) and not argv[0].startswith("-")
    recipe = _recipe_flags(argv[0]) if has_recipe else []
    values = vars(parser.parse_args([*recipe, *argv[has_recipe:]]))
    if not values.get("output_dir"):
        raise InputError("pass --output-dir, the folder for the finished model")
    if values.get("push_to_hub"):
        raise InputError("--push-to-hub would upload checkpoints: train, then run `clinorm publish`")
    options = kind(**{name: values.pop(name) for name in own & values.keys()})
    run = Run(options, Path(values.pop("output_dir")), values)
    check_free(run.output_dir)
    _settle_resumption(run)
    return run


def _settle_resumption(run: Run[Any]) -> None:
    last = get_last_checkpoint(str(run.checkpoints)) if run.checkpoints.is_dir() else None
    wanted = run.given.get("resume_from_checkpoint")
    if wanted is None and last:
        raise InputError(f"{run.checkpoints} holds an earlier run: pass --resume-from-checkpoint last, or remove it")
    if wanted is not None and wanted.lower() in ("last", "true"):
        # Trainer writes its state last, so a checkpoint without it was cut short.
        whole = sorted(run.checkpoints.glob("checkpoint-*/trainer_state.json"), key=lambda path: path.stat().st_mtime)
        run.given["resume_from_checkpoint"] = str(whole[-1].parent) if whole else None
    elif wanted is not None and not Path(wanted).is_dir():
        raise InputError(f"{wanted}: no such checkpoint")


def _recipe_flags(name: str) -> list[str]:
    path = Path(name) if Path(name).is_file() else RECIPES / f"{name.removesuffix('.yaml')}.yaml"
    if not path.is_file():
        known = ", ".join(sorted(recipe.stem for recipe in RECIPES.glob("*.yaml")))
        raise InputError(f"{name}: no such recipe file, and not one of {known}")
    try:
        # Every value stays a string, to be parsed as its flag is.
        recipe = yaml.load(one_file(path).read_text(), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(recipe, Mapping):
        raise InputError(f"{path}: a recipe is a mapping of flag names to values")
    flags: list[str] = []
    for key, value in recipe.items():
        flags += [f"--{key}", *map(str, value if isinstance(value, list) else [value])]
    return flags
