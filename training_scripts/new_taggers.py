"""Untrained taggers of each architecture, with the training settings that suit each."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from clinorm.modeling.configuration_clinorm import TaggerConfig
from clinorm.modeling.errors import InputError
from clinorm.modeling.modeling_tagger import ClinormTagger
from clinorm.modeling.tag_schemes import PREFIXES
from clinorm.runtime.loading import BUNDLED, load_model, read_json, span_finder_of
from clinorm.training_scripts.base_encoders import BaseEncoder, learning_rate_for
from clinorm.training_scripts.options import option
from clinorm.training_scripts.word_vectors import SUBWORDS, word_vectors

Build = Callable[[str, dict[str, Any]], Any]  # an architecture and its settings into a tagger

_FEATURE_BUCKETS = 1 << 19
_SHAPE_OPTIONS = (
    "layers",
    "vocabulary_size",
    "word_vectors",
    "word_size",
    "character_size",
    "hidden_size",
    "ignore_case",
    "spacy_pipeline",
)


@dataclass
class ArchitectureOptions:
    architecture: str | None = option(
        None, "The word encoder. By default that of --encoder.", choices=["transformer", "bilstm", "crf"]
    )
    scheme: str = option("bioes", "The tag scheme. bioes-v also finds nested mentions.", choices=list(PREFIXES))
    decoding: str = option("crf", "The loss: over whole sentences, or word by word.", choices=["crf", "softmax"])
    max_words: int = option(128, "Longer sentences are tagged in overlapping windows.")
    min_score: float = option(0.0, "Entities that score under this are not reported.")
    encoder: str | None = option(None, "A transformer or a tagger to start from. By default the bundled model.")
    layers: int | None = option(None, "transformer: keep only this many of the first layers. bilstm: by default 1.")
    vocabulary_size: int | None = option(None, "transformer: keep only this many pieces, and ignore case and accents.")
    word_vectors: str | None = option(
        None,
        "bilstm: a word2vec file; `train` to learn word2vec on the notes; `subwords` to learn fastText and keep it.",
    )
    word_size: int = option(100, "bilstm: the size of word vectors that are not read from a file.")
    character_size: int = option(30, "bilstm: the size of character embeddings; 0 for none.")
    hidden_size: int = option(200, "bilstm: units in each direction.")
    dropout: float = option(0.4, "bilstm: the share of units dropped in training.")
    ignore_case: bool = option(False, "bilstm: hide case and accents from the character embeddings.")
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

    def build(architecture: str, encoder: dict[str, Any]) -> Any:
        config = TaggerConfig(
            architecture=architecture,
            encoder=encoder,
            label_groups=groups,
            auxiliary_labels=auxiliary,
            scheme=options.scheme,
            decoding=options.decoding,
            max_words=options.max_words,
            min_score=options.min_score,
        )
        return ClinormTagger(config)

    if not 0 <= options.dropout < 1:
        raise InputError(f"--dropout is {options.dropout}: it must be at least 0 and under 1")
    if options.layers is not None and options.layers < 1:
        raise InputError(f"--layers is {options.layers}: it must be at least 1")
    if options.architecture == "crf":
        model = build("crf", {"buckets": _FEATURE_BUCKETS, "spacy_pipeline": options.spacy_pipeline})
        return NewTagger(model, 10, {"learning_rate": 0.02, "bf16": False, "per_device_train_batch_size": 64})
    if options.architecture == "bilstm" and not options.encoder:
        return _new_bilstm(options, build, word_vectors(options.word_vectors, options.word_size, labelled, unlabelled))
    if options.architecture != "transformer" and _holds_bilstm(options.encoder):
        return _continued_bilstm(options, build)
    if options.architecture == "bilstm":
        raise InputError(f"{options.encoder}: holds no BiLSTM tagger to start from")
    return _new_transformer(options, build, [*labelled, *unlabelled])


def _new_bilstm(options: ArchitectureOptions, build: Build, vectors: dict[int, NDArray[np.float32]]) -> NewTagger:
    keys = sorted(vectors)
    settings = {name: getattr(options, name) for name in ("character_size", "hidden_size", "dropout", "ignore_case")}
    sizes = {"words": len(keys), "word_size": len(vectors[keys[0]]), "layers": options.layers or 1}
    model = build("bilstm", settings | sizes)
    with torch.no_grad():
        model.words.word_keys.copy_(torch.tensor(keys))
        model.words.embeddings.weight[:-1] = torch.from_numpy(np.stack([vectors[key] for key in keys]))
        model.words.embeddings.weight[-1] = 0
    # Fixed vectors keep the words that no labelled sentence has in their place among those that it does.
    model.words.embeddings.requires_grad_(options.word_vectors != SUBWORDS)
    return NewTagger(model, 12, {"learning_rate": 4e-3, "per_device_train_batch_size": 32})


def _holds_bilstm(source: str | None) -> bool:
    config = read_json(source or BUNDLED, "config.json") or {}
    return bool(config.get("tagger", config).get("architecture") == "bilstm")


def _continued_bilstm(options: ArchitectureOptions, build: Build) -> NewTagger:
    if given := [name for name in _SHAPE_OPTIONS if getattr(options, name) != getattr(ArchitectureOptions, name)]:
        raise InputError(
            f"--{given[0].replace('_', '-')} cannot change the BiLSTM of {options.encoder or 'the bundled model'}: "
            "for a new model, pass --architecture"
        )
    source: Any = span_finder_of(load_model(options.encoder), options.encoder)
    model = build("bilstm", {**source.config.encoder, "dropout": options.dropout})
    state = {name: value for name, value in source.words.state_dict().items() if not name.startswith("output.")}
    model.words.load_state_dict(state, strict=False)
    model.words.embeddings.requires_grad_(False)
    defaults = {"learning_rate": 2e-3, "per_device_train_batch_size": 32}
    return NewTagger(model, 8, defaults, getattr(source.config, "card", {}))


def _new_transformer(options: ArchitectureOptions, build: Build, sentences: Sequence[list[str]]) -> NewTagger:
    base = BaseEncoder.load(options.encoder)
    if options.layers:
        base.keep_layers(options.layers)
    if options.vocabulary_size:
        counts = Counter(word for words in sentences for word in words)
        base.trim_vocabulary(counts, options.vocabulary_size)
    model = build("transformer", base.settings())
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
