"""The BiLSTM's vocabulary and starting vectors, keyed by hash."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from clinorm.modeling.errors import InputError
from clinorm.modeling.hashing import WordCache, fold
from clinorm.modeling.words_bilstm import word_key

_MOST_WORDS = 200_000


def word_vectors(
    source: str | None, size: int, labelled: Sequence[list[str]], unlabelled: Sequence[list[str]]
) -> dict[int, NDArray[np.float32]]:
    """Pretrained vectors, if any, and random ones for the other words that `labelled` has more than once."""
    vectors: dict[int, NDArray[np.float32]] = {}
    if source:
        from gensim.models import KeyedVectors, Word2Vec

        if source == "train":
            folded = WordCache(fold)
            sentences = [[folded[word] for word in words] for words in (*labelled, *unlabelled)]
            pretrained = Word2Vec(sentences, vector_size=size, min_count=3, sg=1, workers=torch.get_num_threads()).wv
        else:
            binary = ".bin" in Path(source).suffixes
            try:
                pretrained = KeyedVectors.load_word2vec_format(Path(source), binary=binary, limit=_MOST_WORDS)
            except (ValueError, EOFError):
                raise InputError(f"{source}: not a word2vec file (binary ones must end in .bin)") from None
        size = pretrained.vector_size
        scaled = (pretrained.vectors - pretrained.vectors.mean(0)) / pretrained.vectors.std() * 0.5
        for word, vector in zip(pretrained.index_to_key, scaled, strict=True):
            vectors.setdefault(word_key(word), vector)  # the commonest spelling comes first
    keys = WordCache(word_key)
    counts = Counter(keys[word] for words in labelled for word in words)
    fresh = [key for key, count in counts.items() if count > 1 and key not in vectors] or [0]
    return dict(zip(fresh, (torch.randn(len(fresh), size) * 0.1).numpy(), strict=True)) | vectors
