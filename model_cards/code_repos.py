"""The repos that are made of clinorm's own code: `evaluate` modules, and the Space."""

import shutil
from importlib.metadata import requires
from pathlib import Path

import clinorm
from clinorm.metrics import scores
from clinorm.model_cards.rendering import render, write_card
from clinorm.modeling.errors import InputError

_SPAN = '[[{"entity_group": "SINTOMA", "start": 6, "end": 12, "code": "386661006"}]]'
METRICS = {
    "span-f1": {
        "description": "Micro precision, recall and F1 over exact spans. `with_code=True` checks the code too.",
        "function": "span_scores",
        "predictions": "[ENTITY]",
        "references": "[ENTITY]",
        "call": "span_scores(references, predictions, **options)",
        "example": _SPAN,
        "reference": _SPAN,
    },
    "coding-map": {
        "description": "The mean average precision of each note's ranked codes.",
        "function": "mean_average_precision",
        "predictions": "CODES",
        "references": "CODES",
        "call": '{"map": mean_average_precision(references, predictions)}',
        "example": '[["8000/6", "8140/3"]]',
        "reference": '[["8140/3"]]',
    },
    "top-k-accuracy": {
        "description": "The share of mentions whose code is among their first k candidates.",
        "function": "top_k_accuracy",
        "predictions": "CODES",
        "references": "STRING",
        "call": "top_k_accuracy(references, predictions, **options)",
        "example": '[["8000/6", "8140/3"]]',
        "reference": '["8140/3"]',
    },
}


def write_metric(name: str, folder: Path) -> None:
    """`evaluate.load` looks for a script named after the repo, which is `folder`'s name."""
    if name not in METRICS:
        raise InputError(f"unknown metric {name!r}: choose one of {', '.join(METRICS)}")
    (folder / f"{folder.name}.py").write_text(render("metric.py", name=name, **METRICS[name]), encoding="utf-8")
    shutil.copyfile(scores.__file__, folder / "scores.py")
    metadata = {
        "title": name,
        "sdk": "static",
        "app_file": "README.md",
        "license": "apache-2.0",
        "tags": ["evaluate", "metric"],
    }
    write_card(folder, "metric", metadata, name=name, **METRICS[name])


def write_space(model: str | None, folder: Path) -> None:
    """The Space holds the package itself, so it runs the very app that `clinorm demo` does."""
    if model and Path(model).exists():
        raise InputError(f"{model}: a Space cannot reach a local folder: publish the model, and pass its id")
    left_out = shutil.ignore_patterns("__pycache__", *["bundled"] * bool(model))
    shutil.copytree(Path(clinorm.__file__).parent, folder / "clinorm", ignore=left_out)
    (folder / "app.py").write_text(render("space_app.py", model=repr(model) if model else ""), encoding="utf-8")
    needed = [line.partition(";")[0] for line in requires("clinorm") or [] if "extra" not in line or '"demo"' in line]
    (folder / "requirements.txt").write_text("\n".join(needed) + "\n", encoding="utf-8")
    metadata = {
        "title": "clinorm",
        "sdk": "gradio",
        "app_file": "app.py",
        "python_version": "3.11",
        "license": "apache-2.0",
        "models": [model] if model else [],
    }
    write_card(folder, "space", metadata)
