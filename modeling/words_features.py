"""The sparse word encoder of the feature CRF: hashed word shape, affixes and neighbours."""

import importlib
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .batching import length_mask, pad_rows
from .hashing import WordCache, fold, stable_hash
from .words import WordEncoder

_WORD, _SHAPE, _SUFFIX, _STEM, _PART_OF_SPEECH = 0, 1, 2, 3, -1
_REACH = 3
_MIX = 1_000_003


def _word_features(word: str) -> list[int]:
    folded = fold(word)
    shape = "".join("X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word)
    values = [folded, re.sub(r"(.)\1+", r"\1\1", shape), folded[-3:], folded[:5], word, ""]
    values += [folded[:size] for size in (2, 3, 4, 7)] + [folded[-size:] for size in (2, 4, 5, 7)]
    return [stable_hash(f"{kind} {value}") for kind, value in enumerate(values)]


@cache
def _spacy_pipeline(name: str) -> Any:
    return importlib.import_module("spacy").load(name, exclude=["parser", "ner", "lemmatizer"])


class FeatureWords(WordEncoder):
    """Settings: `buckets`, and `spacy_pipeline` for part-of-speech features."""

    def __init__(self, settings: dict[str, Any], num_tags: int) -> None:
        super().__init__()
        self.spacy_pipeline: str | None = settings.get("spacy_pipeline")
        self.weights = nn.Parameter(torch.zeros(settings["buckets"], num_tags))
        self.dropout = nn.Dropout(0.3)
        self._features = WordCache(_word_features)

    def featurize(self, sentences: Sequence[Sequence[str]]) -> dict[str, Tensor]:
        own = np.array([self._features[word] for words in sentences for word in words])
        shared = [_WORD, _SHAPE, _SUFFIX, _STEM]
        if self.spacy_pipeline:
            own = np.column_stack([own, self._parts_of_speech(self.spacy_pipeline, sentences)])
            shared.append(_PART_OF_SPEECH)
        padded = pad_rows(torch.from_numpy(own), length_mask([len(words) for words in sentences]))
        flanked = nn.functional.pad(padded[..., shared], (0, 0, _REACH, _REACH))
        at = {shift: flanked[:, _REACH + shift :][:, : padded.shape[1]] for shift in range(-_REACH, _REACH + 1)}
        neighbours = [features * _MIX + shift for shift, features in at.items() if shift]
        pairs = [(at[shift] * _MIX + at[shift + 1]) * _MIX + shift for shift in (-2, -1, 0, 1)]
        return {"features": torch.cat([padded, *neighbours, *pairs], dim=2) % len(self.weights)}

    @staticmethod
    def _parts_of_speech(name: str, sentences: Sequence[Sequence[str]]) -> NDArray[np.int64]:
        nlp = _spacy_pipeline(name)
        make_doc = importlib.import_module("spacy.tokens").Doc
        docs = nlp.pipe(make_doc(nlp.vocab, words=list(words)) for words in sentences)
        return np.array([stable_hash(f"pos {token.pos_}") for doc in docs for token in doc])

    def forward(self, features: Tensor) -> Tensor:
        bags = features.flatten(0, 1)
        kept = self.dropout(torch.ones_like(bags, dtype=self.weights.dtype))
        scores = nn.functional.embedding_bag(bags, self.weights, mode="sum", per_sample_weights=kept)
        return scores.unflatten(0, features.shape[:2])  # type: ignore[no-any-return]
