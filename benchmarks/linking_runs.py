"""What the linking benchmarks share: training runs that are kept between calls, and the TF-IDF baseline."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from clinorm.datasets_builders.loading import load_mentions
from clinorm.modeling.records import Concept, Mention
from clinorm.training_scripts.build_bundled import made
from clinorm.training_scripts.linking_data import concept_terms, mention_terms


def trained(folder: Path, *arguments: object) -> Path:
    """`clinorm train`, unless `folder` holds its result."""
    return made(folder, "train", *arguments)


def accuracy(codes: Sequence[str], mentions: Sequence[Mention]) -> float:
    return round(sum(code == mention["code"] for code, mention in zip(codes, mentions, strict=True)) / len(codes), 3)


def tf_idf(concepts: Sequence[Concept], train: Sequence[str], texts: Sequence[str]) -> list[str]:
    """The code of the nearest term or training mention, by character trigrams. A wording has its commonest code."""
    terms = concept_terms(concepts)
    terms += mention_terms((row for name in train for row in load_mentions(name).rows), {term.code for term in terms})
    terms = [term for term, _ in Counter(terms).most_common()]
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), strip_accents="unicode", dtype=np.float32)
    known, queries = vectorizer.fit_transform(term.text for term in terms).T.tocsr(), vectorizer.transform(texts)
    blocks = [(queries[start : start + 500] @ known).toarray().argmax(1) for start in range(0, len(texts), 500)]
    return [terms[index].code for index in np.concatenate(blocks)]
