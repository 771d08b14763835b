"""The term encoder: any transformer, with explicit pooling."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutputWithPooling

from .backbone import Backbone
from .batching import batch_tokens, length_batches, pad_ids
from .configuration_clinorm import SapXLMRConfig
from .errors import InputError
from .pretrained import ClinormPreTrainedModel

_MOST_CHARACTERS_A_PIECE = 32


class SapXLMRModel(ClinormPreTrainedModel):
    """Terms into unit vectors. Padding is never pooled, so a vector does not depend on its batch."""

    config_class = SapXLMRConfig
    pipeline_task = "term-encoding"
    pipeline_class_name = "TermEncodingPipeline"

    def __init__(self, config: SapXLMRConfig) -> None:
        super().__init__(config)
        if config.pooling not in ("cls", "mean"):
            raise InputError(f"pooling is {config.pooling!r}: choose 'cls' (SapBERT) or 'mean' (sentence-transformers)")
        self.backbone = Backbone(config.encoder)
        self.post_init()

    def forward(self, input_ids: Tensor, attention_mask: Tensor, **unused: Any) -> BaseModelOutputWithPooling:
        states = self.backbone(input_ids, attention_mask)
        pooled: Any = self._pool(states, attention_mask)
        return BaseModelOutputWithPooling(last_hidden_state=states, pooler_output=pooled)

    def _pool(self, states: Tensor, attention_mask: Tensor) -> Tensor:
        pooled = states[:, 0] if self.config.pooling == "cls" else (states * attention_mask[..., None]).sum(1)
        return nn.functional.normalize(pooled.float(), dim=1)

    def tokenize(self, terms: Sequence[str]) -> list[list[int]]:
        backbone = self.backbone
        room = min(self.config.max_pieces, backbone.max_pieces) - len(backbone.prefix) - len(backbone.suffix)
        clipped = [term[: room * _MOST_CHARACTERS_A_PIECE] for term in terms]
        encodings = backbone.tokenizer.encode_batch_fast(clipped, add_special_tokens=False)
        return [backbone.prefix + encoding.ids[:room] + backbone.suffix for encoding in encodings]

    @torch.no_grad()
    def encode(self, terms: Sequence[str]) -> Tensor:
        """(terms, hidden) vectors, on the CPU."""
        rows = self.tokenize(terms)
        batches = length_batches([len(row) for row in rows], batch_tokens(self.device))
        inputs = [pad_ids([rows[index] for index in batch], self.backbone.pad_id) for batch in batches]
        vectors = torch.empty(len(terms), self.config.hidden_size)
        for batch, (_, mask), states in zip(batches, inputs, self.backbone.infer(inputs), strict=True):
            vectors[batch] = self._pool(states, mask.to(states.device)).cpu()
        return vectors

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:  # type: ignore[override]
        """The folder also loads in sentence-transformers."""
        super().save_pretrained(save_directory, **kwargs)
        folder = Path(save_directory)
        self.backbone.write_stock_tokenizer(folder, self.config.max_pieces)
        modules = {"Transformer": "", "Pooling": "1_Pooling", "Normalize": "2_Normalize"}
        files = {
            "modules.json": [
                {"idx": index, "name": str(index), "path": path, "type": f"sentence_transformers.models.{kind}"}
                for index, (kind, path) in enumerate(modules.items())
            ],
            "sentence_bert_config.json": {"max_seq_length": self.config.max_pieces},
            "1_Pooling/config.json": {
                "word_embedding_dimension": self.config.hidden_size,
                "pooling_mode_cls_token": self.config.pooling == "cls",
                "pooling_mode_mean_tokens": self.config.pooling == "mean",
            },
        }
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(json.dumps(content, indent=2), encoding="utf-8")
