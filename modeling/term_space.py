"""The space that mentions and concepts share: an encoder's vector beside a sketch of character trigrams."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .hashing import drop_invisible, fold
from .modeling_sapxlmr import SapXLMRModel

_IDF_SIDE = 256  # the table is square so that it is stored in 8 bits with the other matrices
_BLOCK = 8192
_CENTER_PRIOR_TERMS = 200


def plain_term(text: str) -> str:
    """What the encoder is given, so that case, spacing and the Unicode form of accents never matter."""
    return " ".join(drop_invisible(unicodedata.normalize("NFC", text)).lower().split())


class TermSpace(nn.Module):
    """The dot product of two vectors is a mix of two cosines: the encoder's, and that of trigram TF-IDF."""

    center: Tensor
    idf: Tensor

    def __init__(self, encoder_size: int, character_size: int, character_weight: float) -> None:
        super().__init__()
        self.encoder_size, self.character_size = encoder_size, character_size
        self.character_weight = character_weight if character_size else 0.0
        self.register_buffer("center", torch.zeros(encoder_size))
        self.register_buffer("idf", torch.ones(_IDF_SIDE, _IDF_SIDE))

    def fit(self, terms: Sequence[str], encoded: Tensor, center: bool) -> None:
        """Centring spreads out an encoder whose vectors all point one way."""
        if center:
            self.center.copy_(encoded.sum(0) / (len(encoded) + _CENTER_PRIOR_TERMS))
        counts = np.bincount(_trigrams(terms)[1] % self.idf.numel(), minlength=self.idf.numel())
        self.idf.copy_(
            torch.from_numpy(np.log((len(terms) + 1) / (np.minimum(counts, len(terms)) + 1)) + 1).view_as(self.idf)
        )

    def embed(self, encoder: SapXLMRModel, texts: Sequence[str]) -> Tensor:
        return self.join(texts, encoder.encode([plain_term(text) for text in texts]))

    def join(self, texts: Sequence[str], encoded: Tensor) -> Tensor:
        """(texts, encoder_size + character_size) unit vectors, from the encoder's vectors of `texts`."""
        vectors = torch.empty(len(texts), self.encoder_size + self.character_size)
        for start in range(0, len(texts), _BLOCK):
            block = slice(start, start + _BLOCK)
            meaning = nn.functional.normalize(encoded[block] - self.center.cpu(), dim=1)
            vectors[block, : self.encoder_size] = meaning * (1 - self.character_weight) ** 0.5
            if self.character_size:
                vectors[block, self.encoder_size :] = self._sketch(texts[block]) * self.character_weight**0.5
        return vectors

    def _sketch(self, texts: Sequence[str]) -> Tensor:
        """Each trigram adds its IDF, with a hashed sign, to one hashed coordinate. Cosines survive that."""
        owners, hashes = _trigrams(texts)
        weights = self.idf.cpu().float().numpy().ravel()[hashes % self.idf.numel()] * ((hashes >> 16 & 1) * 2 - 1)
        cells = owners * self.character_size + (hashes >> 17) % self.character_size
        sketch = np.bincount(cells, weights, minlength=len(texts) * self.character_size).reshape(len(texts), -1)
        return nn.functional.normalize(torch.from_numpy(sketch).float(), dim=1)


def _trigrams(texts: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The text that each trigram belongs to, and its hash."""
    padded = [f" {fold(text)} " for text in texts]
    points = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32).astype(np.uint64)
    owners = np.repeat(np.arange(len(texts)), [len(text) for text in padded])
    hashes = (points[:-2] << 42 | points[1:-1] << 21 | points[2:]) * np.uint64(0x9E3779B97F4A7C15)
    hashes = (hashes ^ hashes >> 32) * np.uint64(0xD6E8FEB86659FD93) >> 24
    within = owners[:-2] == owners[2:]
    return owners[2:][within], hashes[within].astype(np.int64)
