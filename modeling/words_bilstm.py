"""The BiLSTM word encoder, over word vectors and, optionally, character embeddings."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .batching import pad_ids
from .hashing import WordCache, fold, stable_hash
from .words import WordEncoder

_ALPHABET = 512
_CHARACTERS_A_WORD = 20
_CHARACTER_FILTERS = 64
_WORD_DROPOUT = 0.05


def word_key(word: str) -> int:
    return stable_hash(fold(word))


class BiLSTMWords(WordEncoder):
    """Settings: `words`, `word_size`, `hidden_size` and `character_size` (0 for no character embeddings); optionally
    `layers`, `dropout` and `ignore_case`, which hides case and accents from the character embeddings too.

    The vocabulary is `word_keys`, a sorted buffer of hashes. The last embedding stands for unknown words.
    """

    cpu_batch = 4096  # an LSTM's products have only a row a sentence
    word_keys: Tensor

    def __init__(self, settings: dict[str, Any], num_tags: int) -> None:
        super().__init__()
        self.register_buffer("word_keys", torch.zeros(settings["words"], dtype=torch.int64))
        self.embeddings = nn.Embedding(settings["words"] + 1, settings["word_size"])
        size, hidden = settings["word_size"], settings["hidden_size"]
        self.characters: nn.Embedding | None = None
        if settings["character_size"]:
            self.characters = nn.Embedding(_ALPHABET, settings["character_size"])
            self.character_filters = nn.Conv1d(settings["character_size"], _CHARACTER_FILTERS, 3, padding=1)
            size += _CHARACTER_FILTERS
        # Pairs of one-way LSTMs, because packed sequences fall off the CPU's fast path.
        self.rightward, self.leftward = _lstm_pair(size, hidden)
        self.upper = nn.ModuleList(_lstm_pair(2 * hidden, hidden) for _ in range(settings.get("layers", 1) - 1))
        self.dropout = nn.Dropout(settings.get("dropout", 0.4))
        self.output = nn.Linear(2 * hidden, num_tags)
        self._keys = WordCache(word_key)
        self._spellings = WordCache(_folded_spelling if settings.get("ignore_case") else _spelling)

    def featurize(self, sentences: Sequence[Sequence[str]]) -> dict[str, Tensor]:
        distinct: dict[str, int] = {}
        positions, mask = pad_ids([[distinct.setdefault(word, len(distinct)) for word in row] for row in sentences])
        features = {"positions": positions, "lengths": mask.sum(1)}
        features["keys"] = torch.tensor([self._keys[word] for word in distinct])
        if self.characters is not None:
            points = torch.frombuffer(bytearray().join(map(self._spellings.__getitem__, distinct)), dtype=torch.int32)
            features["spellings"] = points.view(len(distinct), -1) % _ALPHABET
        return features

    def forward(self, positions: Tensor, lengths: Tensor, keys: Tensor, spellings: Tensor | None = None) -> Tensor:
        unknown = len(self.word_keys)
        ids = torch.searchsorted(self.word_keys, keys).clamp(max=unknown - 1)
        known = self.word_keys[ids] == keys
        if self.training:
            known &= torch.rand(known.shape, device=known.device) > _WORD_DROPOUT
        vectors = self.embeddings(torch.where(known, ids, unknown))
        if self.characters is not None:
            spelling = self.character_filters(self.characters(spellings).transpose(1, 2)).amax(2).tanh()
            vectors = torch.cat([vectors, spelling], dim=1)
        rows = torch.arange(positions.numel(), device=positions.device).view(positions.shape)
        mirror = (rows[:, :1] + (lengths[:, None] - 1 - rows[0]) % positions.shape[1]).flatten()

        def backwards(values: Tensor) -> Tensor:
            """Each sentence from its last word to its first, and then its padding."""
            return values.flatten(0, 1).index_select(0, mirror).view(values.shape)

        def both_ways(values: Tensor, rightward: Any, leftward: Any) -> Tensor:
            values = self.dropout(values).to(rightward.weight_hh_l0.dtype)
            return torch.cat([rightward(values)[0], backwards(leftward(backwards(values))[0])], dim=2)

        states = both_ways(nn.functional.embedding(positions, vectors), self.rightward, self.leftward)
        for pair in self.upper:
            states = states + both_ways(states, *pair.children())
        scores: Tensor = self.output(self.dropout(states).to(self.output.weight.dtype))
        return scores.float()

    def bfloat16_runtime(self) -> Callable[..., Tensor]:
        """A copy with its LSTMs in bf16."""
        twin = copy.deepcopy(self, {id(self.embeddings): self.embeddings, id(self.runtime): None}).eval()
        for module in twin.modules():
            if isinstance(module, nn.LSTM):
                module.to(torch.bfloat16)
        return twin.forward


def _lstm_pair(size: int, hidden: int) -> nn.ModuleList:
    return nn.ModuleList(nn.LSTM(size, hidden, batch_first=True) for _ in range(2))


def _spelling(word: str) -> bytes:
    return word[:_CHARACTERS_A_WORD].ljust(_CHARACTERS_A_WORD).encode("utf-32-le")


def _folded_spelling(word: str) -> bytes:
    return _spelling(fold(word))
