"""The BiLSTM word encoder, over word vectors and, optionally, character embeddings."""

from collections.abc import Sequence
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
    """Settings: `words`, `word_size`, `hidden_size`, and `character_size` (0 for no character embeddings).

    The vocabulary is `word_keys`, a sorted buffer of hashes. The last embedding stands for unknown words.
    """

    word_keys: Tensor

    def __init__(self, settings: dict[str, Any], num_tags: int) -> None:
        super().__init__()
        self.register_buffer("word_keys", torch.zeros(settings["words"], dtype=torch.int64))
        self.embeddings = nn.Embedding(settings["words"] + 1, settings["word_size"])
        size = settings["word_size"]
        self.characters: nn.Embedding | None = None
        if settings["character_size"]:
            self.characters = nn.Embedding(_ALPHABET, settings["character_size"])
            self.character_filters = nn.Conv1d(settings["character_size"], _CHARACTER_FILTERS, 3, padding=1)
            size += _CHARACTER_FILTERS
        # Two one-way LSTMs, because packed sequences fall off the CPU's fast path.
        self.rightward = nn.LSTM(size, settings["hidden_size"], batch_first=True)
        self.leftward = nn.LSTM(size, settings["hidden_size"], batch_first=True)
        self.dropout = nn.Dropout(0.4)
        self.output = nn.Linear(2 * settings["hidden_size"], num_tags)
        self._keys = WordCache(word_key)

    def featurize(self, sentences: Sequence[Sequence[str]]) -> dict[str, Tensor]:
        distinct: dict[str, int] = {}
        positions, mask = pad_ids([[distinct.setdefault(word, len(distinct)) for word in row] for row in sentences])
        features = {"positions": positions, "lengths": mask.sum(1)}
        features["keys"] = torch.tensor([self._keys[word] for word in distinct])
        if self.characters is not None:
            spelled = "".join(word[:_CHARACTERS_A_WORD].ljust(_CHARACTERS_A_WORD) for word in distinct)
            points = torch.frombuffer(bytearray(spelled.encode("utf-32-le")), dtype=torch.int32)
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
        inputs = self.dropout(nn.functional.embedding(positions, vectors))
        steps = torch.arange(positions.shape[1], device=positions.device)
        mirror = (lengths[:, None] - 1 - steps).clamp(min=0)[..., None]
        from_right = self.leftward(inputs.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
        scores: Tensor = self.output(self.dropout(torch.cat([self.rightward(inputs)[0], from_right], dim=2)))
        return scores.float()
