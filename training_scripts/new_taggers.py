"""Untrained taggers of each architecture, with the training settings that suit each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from clinorm.modeling.configuration_clinorm import TaggerConfig
from clinorm.modeling.errors import InputError
from clinorm.modeling.modeling_tagger import ClinormTagger
from clinorm.modeling.tag_schemes import PREFIXES
from clinorm.training_scripts.base_encoders import BaseEncoder, learning_rate_for
from clinorm.training_scripts.options import option
from clinorm.training_scripts.word_vectors import word_vectors

_FEATURE_BUCKETS = 1 << 19


@dataclass
class ArchitectureOptions:
    architecture: str = option("transformer", "The word encoder.", choices=["transformer", "bilstm", "crf"])
    scheme: str = option("bioes", "The tag scheme. bioes-v also finds nested mentions.", choices=list(PREFIXES))
    decoding: str = option("crf", "The loss: over whole sentences, or word by word.", choices=["crf", "softmax"])
    max_words: int = option(128, "Longer sentences are tagged in overlapping windows.")
    min_score: float = option(0.0, "Entities that score under this are not reported.")
    encoder: str | None = option(None, "transformer: a folder or Hub id. By default the bundled tagger's.")
    layers: int | None = option(None, "transformer: keep only this many of the first layers.")
    vocabulary_size: int | None = option(None, "transformer: keep only this many pieces, and ignore case and accents.")
    word_vectors: str | None = option(None, "bilstm: a word2vec file, or `train` to learn vectors from --unlabelled.")
    word_size: int = option(100, "bilstm: the size of word vectors that are not read from a file.")
    character_size: int = option(30, "bilstm: the size of character embeddings; 0 for none.")
    hidden_size: int = option(200, "bilstm: units in each direction.")
    spacy_pipeline: str | None = option(None, "crf: an installed spaCy pipeline, for part-of-speech features.")


@dataclass
class NewTagger:
    model: Any
    epochs: int
    defaults: dict[str, Any]  # TrainingArguments
    lineage: dict[str, Any] = field(default_factory=dict)


def new_tagger(
    options: ArchitectureOptions,
    groups: list[list[str]],
    auxiliary: list[str],
    labelled: Sequence[list[str]],
    unlabelled: Sequence[list[str]],
) -> NewTagger:
    """`labelled` and `unlabelled` are sentences of words, from which a vocabulary may be drawn."""

    def build(encoder: dict[str, Any]) -> Any:
        config = TaggerConfig(
            architecture=options.architecture,
            encoder=encoder,
            label_groups=groups,
            auxiliary_labels=auxiliary,
            scheme=options.scheme,
            decoding=options.decoding,
            max_words=options.max_words,
            min_score=options.min_score,
        )
        return ClinormTagger(config)

    if options.architecture == "crf":
        model = build({"buckets": _FEATURE_BUCKETS, "spacy_pipeline": options.spacy_pipeline})
        return NewTagger(model, 10, {"learning_rate": 0.02, "bf16": False, "per_device_train_batch_size": 64})
    if options.architecture == "bilstm":
        vectors = word_vectors(options.word_vectors, options.word_size, labelled, unlabelled)
        keys = sorted(vectors)
        sizes = {"character_size": options.character_size, "hidden_size": options.hidden_size}
        model = build({"words": len(keys), "word_size": len(vectors[keys[0]]), **sizes})
        with torch.no_grad():
            model.words.word_keys.copy_(torch.tensor(keys))
            model.words.embeddings.weight[:-1] = torch.from_numpy(np.stack([vectors[key] for key in keys]))
            model.words.embeddings.weight[-1] = 0
        return NewTagger(model, 12, {"learning_rate": 4e-3, "bf16": False, "per_device_train_batch_size": 32})
    base = BaseEncoder.load(options.encoder)
    if options.layers:
        base.keep_layers(options.layers)
    if options.vocabulary_size:
        counts = Counter(word for words in (*labelled, *unlabelled) for word in words)
        base.trim_vocabulary(counts, options.vocabulary_size)
    model = build(base.settings())
    base.copy_into(model.words.backbone)
    if options.max_words > model.words.backbone.max_pieces - 2:
        raise InputError(
            f"--max-words is {options.max_words} and the encoder takes {model.words.backbone.max_pieces - 2}"
        )
    return NewTagger(
        model,
        5,
        {"learning_rate": learning_rate_for(base.model.config), "per_device_train_batch_size": 24},
        base.lineage,
    )
