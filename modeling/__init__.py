"""Configs, models and pipelines: the code that travels inside a Hub repo.

Importing a class from here also registers the models with transformers' Auto classes. It is lazy, so that the light
modules can be imported without torch.
"""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    if not name[0].isupper():
        raise AttributeError(name)
    importlib.import_module(f"{__name__}._registration")
    return getattr(importlib.import_module(f"{__name__}.modeling_clinorm"), name)
