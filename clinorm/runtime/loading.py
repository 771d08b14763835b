"""Models from a folder, a Hub id or the package, built from the installed classes. No remote code is run."""

import json
from pathlib import Path
from typing import Any, TypeVar

from transformers.utils.hub import cached_file

from clinorm.modeling.errors import InputError
from clinorm.modeling.modeling_clinorm import MODEL_CLASSES
from clinorm.modeling.modeling_tagger import SpanFinder
from clinorm.modeling.pretrained import ClinormPreTrainedModel

BUNDLED = Path(__file__).parent.parent / "bundled"

Model = TypeVar("Model", bound=ClinormPreTrainedModel)


def _unknown(source: str | Path) -> InputError:
    return InputError(f"{source}: no such model folder, and no Hub model of that name in reach")


def read_json(source: str | Path, name: str, **hub_options: Any) -> Any:
    """One of a model's JSON files, or None if it has none of that name."""
    try:
        path = cached_file(str(source), name, _raise_exceptions_for_missing_entries=False, **hub_options)
    except (OSError, ValueError):
        raise _unknown(source) from None
    try:
        return json.loads(Path(path).read_bytes()) if path else None
    except ValueError:
        raise InputError(f"{source}: {name} is not valid JSON") from None


def model_class(source: str | Path, **hub_options: Any) -> type[ClinormPreTrainedModel] | None:
    """None for a model that is not one of ours."""
    config = read_json(source, "config.json", **hub_options)
    if config is None:
        raise InputError(f"{source}: not a model: it has no config.json") if Path(source).exists() else _unknown(source)
    return MODEL_CLASSES.get(config.get("model_type"))


def load_model(source: str | Path | None = None, **hub_options: Any) -> ClinormPreTrainedModel:
    source = BUNDLED if source is None else source
    kind = model_class(source, **hub_options)
    if kind is None:
        raise InputError(f"{source}: not a clinorm model, or one from a newer clinorm: if so, upgrade clinorm")
    return kind.from_pretrained(source, **hub_options)


def load_as(kind: type[Model], noun: str, source: str | Path | None) -> Model:
    model = load_model(source)
    if not isinstance(model, kind):
        raise InputError(f"{source or 'the bundled model'}: is a {model.config.model_type} model, and {noun} is needed")
    return model


def span_finder_of(model: ClinormPreTrainedModel, source: str | Path | None) -> SpanFinder:
    """A tagger or an ensemble, or the one inside a composite."""
    finder = getattr(model, "tagger", model)
    if not isinstance(finder, SpanFinder):
        raise InputError(f"{source}: is a {model.config.model_type} model, and a tagger is needed")
    return finder
