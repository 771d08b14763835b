"""A model's pipeline, on this machine's fast path."""

from pathlib import Path
from typing import Any

from clinorm.formats.terminology import read_names
from clinorm.modeling import modeling_clinorm
from clinorm.modeling.errors import InputError
from clinorm.modeling.modeling_composite import ClinormModel
from clinorm.modeling.modeling_linker import Linker
from clinorm.modeling.pipelines import ClinormPipeline
from clinorm.runtime.acceleration import accelerate, best_device
from clinorm.runtime.loading import load_model


def load_pipeline(
    source: str | Path | None,
    label: str | None = None,
    linker: bool = False,
    terminology: str | Path | None = None,
    threshold: float | None = None,
    top_k: int | None = None,
    precision: str = "auto",
    device: str | None = None,
    **hub_options: Any,
) -> ClinormPipeline:
    """See `clinorm.load`. With `linker` and no `label`, a composite gives its first linker."""
    names = read_names(terminology) if terminology else None
    model: Any = load_model(source, **hub_options)
    if label or linker:
        if isinstance(model, ClinormModel) and model.linker_labels:
            model = model.linker(label or model.linker_labels[0])
        elif not isinstance(model, Linker):
            raise InputError(f"{source}: is a {model.config.model_type} model, and has no linker")
    options = {name: value for name, value in (("threshold", threshold), ("top_k", top_k)) if value is not None}
    kind = getattr(modeling_clinorm, model.pipeline_class_name)
    pipeline: ClinormPipeline = kind(
        model, "fp32", names, device=device or best_device(), task=model.pipeline_task, **options
    )
    pipeline.precision = accelerate(model, precision, pipeline.device)
    return pipeline
