"""The transformer word encoder: a word's score is the mean of its pieces' scores."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .backbone import Backbone
from .batching import length_mask, pad_ids, pad_rows
from .hashing import WordCache
from .words import WordEncoder

_MAX_PIECES_A_WORD = 16


class TransformerWords(WordEncoder):
    def __init__(self, settings: dict[str, Any], num_tags: int) -> None:
        super().__init__()
        self.backbone = Backbone(settings)
        self.dropout = nn.Dropout(0.1)
        self.output = nn.Linear(self.backbone.model.config.hidden_size, num_tags)
        self._pieces = WordCache(self._split)

    def _split(self, word: str) -> list[int]:
        """Words are tokenised alone, so no offset ever depends on a tokenizer."""
        encoding = self.backbone.tokenizer.encode(" " + word, add_special_tokens=False)
        # A bare space marker would double the cost of every punctuation mark.
        skip = len(encoding.ids) > 1 and encoding.tokens[0] in ("▁", "Ġ")
        return encoding.ids[skip : skip + _MAX_PIECES_A_WORD] or [self.backbone.pad_id]

    def pieces(self, words: Sequence[str]) -> list[list[int]]:
        """Each word's piece ids. Long words give up their last pieces until the sentence fits the encoder."""
        pieces = list(map(self._pieces.__getitem__, words))
        room = self.backbone.max_pieces - len(self.backbone.prefix) - len(self.backbone.suffix)
        if sum(map(len, pieces)) > room:
            pieces = [word[: room // len(words)] for word in pieces]
        return pieces

    def cost(self, words: Sequence[str]) -> int:
        return sum(map(len, self.pieces(words))) + 2

    def featurize(self, sentences: Sequence[Sequence[str]]) -> dict[str, Tensor]:
        pieces = [self.pieces(words) for words in sentences]
        prefix, suffix = self.backbone.prefix, self.backbone.suffix
        rows = [[*prefix, *chain.from_iterable(sentence), *suffix] for sentence in pieces]
        input_ids, attention_mask = pad_ids(rows, self.backbone.pad_id)
        counts = np.fromiter(map(len, chain.from_iterable(pieces)), np.int64)
        piece_counts = pad_rows(torch.from_numpy(counts), length_mask([len(words) for words in sentences]))
        return {"input_ids": input_ids, "attention_mask": attention_mask, "piece_counts": piece_counts}

    def forward(self, input_ids: Tensor, attention_mask: Tensor, piece_counts: Tensor) -> Tensor:
        return self._word_scores(self.backbone(input_ids, attention_mask), piece_counts)

    def infer(self, batches: Sequence[dict[str, Tensor]], device: torch.device) -> Iterator[Tensor]:
        states = self.backbone.infer([(batch["input_ids"], batch["attention_mask"]) for batch in batches])
        return map(self._word_scores, states, (batch["piece_counts"].to(device) for batch in batches))

    def _word_scores(self, states: Tensor, piece_counts: Tensor) -> Tensor:
        running = self.output(self.dropout(states))[:, len(self.backbone.prefix) :].float().cumsum(1)
        running = nn.functional.pad(running, (0, 0, 1, 0))
        bounds = nn.functional.pad(piece_counts.cumsum(1), (1, 0))[..., None].expand(-1, -1, running.shape[2])
        return running.gather(1, bounds).diff(dim=1) / piece_counts.clamp(min=1)[..., None]
