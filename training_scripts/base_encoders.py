"""The pretrained transformer that a run starts from."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer

from clinorm.modeling.backbone import Backbone
from clinorm.modeling.configuration_clinorm import nested
from clinorm.modeling.errors import InputError
from clinorm.runtime.loading import load_model, model_class
from clinorm.training_scripts.vocabulary import fold_and_trim


@dataclass
class BaseEncoder:
    model: Any
    tokenizer: Tokenizer
    lineage: dict[str, Any]  # the card facts that a model made from this one inherits
    pooling: str | None = None

    @classmethod
    def load(cls, source: str | None, for_terms: bool = False) -> "BaseEncoder":
        """A transformers checkpoint, or the encoder inside one of ours. With no `source`, the bundled model's."""
        if source is not None and model_class(source) is None:
            tokenizer = AutoTokenizer.from_pretrained(source).backend_tokenizer
            tokenizer.no_padding()
            tokenizer.no_truncation()
            model = AutoModel.from_pretrained(source, dtype=torch.float32, use_kernels=False)
            return cls(model, tokenizer, lineage_of(source, model.config))
        owners: list[Any] = [
            module
            for module in load_model(source).modules()
            if isinstance(getattr(getattr(module, "words", module), "backbone", None), Backbone)
            and hasattr(module, "config")
        ]
        if not owners:
            raise InputError(f"{source}: holds no transformer to start from")
        owner = next((module for module in owners if hasattr(module.config, "pooling") == for_terms), owners[0])
        backbone = getattr(owner, "words", owner).backbone
        facts = getattr(owner.config, "card", {})
        return cls(backbone.model, backbone.tokenizer, facts, getattr(owner.config, "pooling", None))

    def keep_layers(self, count: int) -> None:
        layers = self.model.encoder.layer
        if not 0 < count <= len(layers):
            raise InputError(f"--layers is {count} and the encoder has {len(layers)}")
        self.model.encoder.layer = layers[:count]
        self.model.config.num_hidden_layers = count

    def trim_vocabulary(self, words: Mapping[str, int], size: int) -> None:
        self.tokenizer = fold_and_trim(self.model, self.tokenizer, words, size)

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in nested(self.model.config).items() if key != "card"}

    def copy_into(self, backbone: Backbone) -> None:
        state = self.model.state_dict()
        backbone.model.load_state_dict({name: state[name] for name in backbone.model.state_dict()})
        backbone.set_tokenizer(self.tokenizer)


def lineage_of(source: str, config: Any) -> dict[str, Any]:
    """The facts that `clinorm train mlm` left in a checkpoint, or else its name, if that is not a local path."""
    return getattr(config, "card", None) or {"base_model": [] if Path(source).exists() else [source]}


def learning_rate_for(config: Any) -> float:
    """Wider models need gentler steps: 2e-4 at 384 units, 7e-5 at 768."""
    return float(min(2e-4 * (384 / config.hidden_size) ** 1.5, 2e-3))
