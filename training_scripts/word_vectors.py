"""The BiLSTM's vocabulary and starting vectors, keyed by hash."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from clinorm.modeling.errors import InputError
from clinorm.modeling.hashing import WordCache, fold
from clinorm.modeling.words_bilstm import word_key

SUBWORDS = "subwords"

_MOST_WORDS = 200_000


def word_vectors(
    source: str | None, size: int, labelled: Sequence[list[str]], unlabelled: Sequence[list[str]]
) -> dict[int, NDArray[np.float32]]:
    """Pretrained vectors, if any, and random ones for the other words that `labelled` has more than once."""
    vectors: dict[int, NDArray[np.float32]] = {}
    if source:
        pretrained = _learn(source, size, [*labelled, *unlabelled]) if source in ("train", SUBWORDS) else _read(source)
        size = pretrained.vector_size
        centred = pretrained.vectors - pretrained.vectors.mean(0)
        spread = centred.std(1, keepdims=True).clip(min=1e-8) if source == SUBWORDS else pretrained.vectors.std()
        scaled = centred / spread * 0.5
        for word, vector in zip(pretrained.index_to_key, scaled, strict=True):
            vectors.setdefault(word_key(word), vector)  # the commonest spelling comes first
    keys = WordCache(word_key)
    counts = Counter(keys[word] for words in labelled for word in words)
    fresh = [key for key, count in counts.items() if count > 1 and key not in vectors] or [0]
    return dict(zip(fresh, (torch.randn(len(fresh), size) * 0.1).numpy(), strict=True)) | vectors


def _learn(method: str, size: int, sentences: Sequence[list[str]]) -> Any:
    from gensim.models import FastText, Word2Vec

    folded = WordCache(fold)
    sentences = [[folded[word] for word in words] for words in sentences]
    common = {"vector_size": size, "sg": 1, "workers": torch.get_num_threads()}
    if method != SUBWORDS:
        return Word2Vec(sentences, min_count=3, **common).wv
    # The learning rate decays as the text goes by, so one corpus after another would favour the last.
    shuffled = [sentences[index] for index in np.random.default_rng(0).permutation(len(sentences))]
    pieces = {"min_n": 4, "max_n": 5, "bucket": 200_000}
    return FastText(shuffled, min_count=2, epochs=10, alpha=0.05, sample=1e-4, **pieces, **common).wv


def _read(source: str) -> Any:
    from gensim.models import KeyedVectors

    try:
        binary = ".bin" in Path(source).suffixes
        return KeyedVectors.load_word2vec_format(Path(source), binary=binary, limit=_MOST_WORDS)
    except (ValueError, EOFError):
        raise InputError(f"{source}: not a word2vec file (binary ones must end in .bin)") from None
