"""Clinical notes in, coded entities out."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from clinorm.modeling.errors import InputError

if TYPE_CHECKING:
    from pathlib import Path

    from clinorm.modeling.pipelines import ClinormPipeline

__all__ = ["InputError", "load"]


def load(
    model: str | Path | None = None,
    *,
    label: str | None = None,
    terminology: str | Path | None = None,
    threshold: float | None = None,
    top_k: int | None = None,
    precision: str = "auto",
    device: str | None = None,
    **hub_options: Any,
) -> ClinormPipeline:
    """The pipeline of the bundled model, a folder or a Hub id. No remote code is run.

    Args:
        label: gives a composite's linker for this label, which takes mentions and not notes.
        terminology: a file whose terms name the codes.
        threshold: the least `code_score` that gives a code; 0 never abstains.
        top_k: how many candidates each result has.
        precision: "auto", "int8", "bf16" or "fp32".
        device: by default CUDA if there is one, or else the CPU.
        hub_options: `revision`, `subfolder`, `token`, `cache_dir` or `local_files_only`.
    """
    from clinorm.runtime.pipeline import load_pipeline

    return load_pipeline(model, label, False, terminology, threshold, top_k, precision, device, **hub_options)
