"""A transformers encoder with its tokenizer, and the faster stand-in that may run it at inference."""

import copy
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from .pretrained import HasSideFile

Batch = tuple[Tensor, Tensor]  # ids and mask
Runtime = Callable[[Sequence[Batch]], Iterator[Tensor]]


class Backbone(HasSideFile):
    side_file = "tokenizer.json"
    tokenizer: Tokenizer

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__()
        self.model = AutoModel.from_config(AutoConfig.for_model(**settings), dtype=torch.get_default_dtype())
        if getattr(self.model, "pooler", None) is not None:
            self.model.pooler = None
        # RoBERTa's positions start at 2.
        self.max_pieces: int = self.model.config.max_position_embeddings - 2
        self.pad_id: int = self.model.config.pad_token_id or 0
        self.runtime: Runtime | None = None

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """(batch, pieces, hidden) states."""
        states: Tensor = self.model(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        return states

    def infer(self, batches: Sequence[Batch]) -> Iterator[Tensor]:
        """Each batch's states. A runtime gets all the batches, so that it can run several at once."""
        if self.runtime is not None:
            return self.runtime(batches)
        device = self.model.device
        return (self(ids.to(device), mask.to(device)) for ids, mask in batches)

    def bfloat16_runtime(self) -> Runtime:
        """Matrix products in bf16. The residual stream stays in fp32, where rounding would add up."""
        embeddings = self.model.get_input_embeddings()
        model = copy.deepcopy(self.model, {id(embeddings): embeddings}).eval()
        for module in model.modules():
            if isinstance(module, nn.Linear):
                module.to(torch.bfloat16)

        def run(batches: Sequence[Batch]) -> Iterator[Tensor]:
            for ids, mask in batches:
                with torch.autocast(model.device.type, torch.bfloat16):
                    output = model(input_ids=ids.to(model.device), attention_mask=mask.to(model.device))
                yield output.last_hidden_state.float()

        return run

    def set_tokenizer(self, tokenizer: Tokenizer) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer = tokenizer
        probe = tokenizer.encode("a")
        first, last = probe.sequence_ids.index(0), len(probe.ids) - probe.sequence_ids[::-1].index(0)
        self.prefix: list[int] = probe.ids[:first]
        self.suffix: list[int] = probe.ids[last:]

    def write_side_file(self, path: Path) -> None:
        self.tokenizer.save(str(path), pretty=False)

    def read_side_file(self, path: Path) -> None:
        self.set_tokenizer(Tokenizer.from_file(str(path)))

    def write_stock_tokenizer(self, folder: Path, max_length: int) -> None:
        """The files that `AutoTokenizer` looks for, for the stock pipelines and sentence-transformers."""
        self.write_side_file(folder / "tokenizer.json")
        settings = {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "model_input_names": ["input_ids", "attention_mask"],
            "model_max_length": max_length,
            "pad_token": self.tokenizer.id_to_token(self.pad_id),
        }
        (folder / "tokenizer_config.json").write_text(json.dumps(settings, indent=2), encoding="utf-8")
