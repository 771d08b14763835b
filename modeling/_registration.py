"""Lets the Auto classes load clinorm's models with no remote code. Not part of a Hub repo."""

import transformers

from .modeling_clinorm import MODEL_CLASSES

for _model_type, _model_class in MODEL_CLASSES.items():
    transformers.AutoConfig.register(_model_type, _model_class.config_class, exist_ok=True)
    for _auto_class in _model_class.auto_classes:
        getattr(transformers, _auto_class).register(_model_class.config_class, _model_class, exist_ok=True)
