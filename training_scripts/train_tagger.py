"""`clinorm train tagger`: any architecture, on any corpora."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Any, NamedTuple

from transformers import set_seed

from clinorm.datasets_builders.builder import content_key
from clinorm.datasets_builders.loading import Data, load_corpus, load_unlabelled, own_validation
from clinorm.metrics.scores import span_scores
from clinorm.model_cards.facts import card_facts, result
from clinorm.modeling.errors import InputError
from clinorm.modeling.modeling_tagger import ClinormTagger, SpanFinder
from clinorm.modeling.records import Document
from clinorm.modeling.segmentation import segment
from clinorm.runtime.acceleration import accelerate
from clinorm.training_scripts.finishing import finish
from clinorm.training_scripts.new_taggers import ArchitectureOptions, new_tagger
from clinorm.training_scripts.options import Run, option, parse_run
from clinorm.training_scripts.search import search_and_repeat
from clinorm.training_scripts.tagging_data import TaggingBatches, label_groups, labels_of, merge_corpora, to_sentences
from clinorm.training_scripts.trainer import Optimization, PlannedBatches, PlannedTrainer, enough_epochs
from clinorm.training_scripts.vocabulary import only_rows_in_use

log = logging.getLogger(__name__)


@dataclass
class TaggerOptions(ArchitectureOptions):
    """Train a tagger."""

    train: list[str] = option([], "Corpora: a builder's name, brat, a span table, CoNLL, or a datasets folder or id.")
    shares: list[float] = option([], "For each of --train, the share of its sentences in an epoch. By default all.")
    texts: str | None = option(None, "The notes that a span table points into.")
    validation: list[str] = option([], "Corpora to score on. By default, the training corpora's validation splits.")
    unlabelled: list[str] = option([], "Notes without labels.")
    text_column: str | None = option(None, "The column of --unlabelled's tables that holds the notes.")
    exclude: list[str] = option([], "Notes, such as a test set, whose copies are dropped from all training data.")
    auxiliary_labels: list[str] = option([], "Labels to learn from but never report.")
    easy_share: float = option(0.2, "The share of plainly entity-free sentences in each epoch.")
    swap_share: float = option(0.2, "The share of sentences in which a mention is swapped for another.")
    head_learning_rate: float = option(3e-3, "The least learning rate of new layers; 0 to treat them as the others.")
    radam: bool = option(False, "Optimise with RAdam.")
    search_trials: int = option(0, "First search batch size and learning rate with optuna, in this many trials.")
    seeds: list[int] = option([], "Train once with each seed, report mean and deviation, and keep the best.")


class Corpus(NamedTuple):
    data: Data[Document]
    labels: set[str]  # those that it annotates
    share: float  # of its sentences, in an epoch


@dataclass
class TaggerData:
    train: list[Corpus]
    validation: list[Data[Document]]
    unlabelled: list[Data[Document]]
    model_labelled: list[Corpus] = field(default_factory=list)

    @property
    def sources(self) -> list[Data[Document]]:
        return [*(corpus.data for corpus in self.train), *self.unlabelled]


def load_tagger_data(options: TaggerOptions) -> TaggerData:
    train = [load_corpus(source, options.texts) for source in options.train]
    names = options.validation or filter(None, map(own_validation, options.train))
    validation = [load_corpus(source, options.texts) for source in names]
    if (options.search_trials or options.seeds) and not validation:
        raise InputError("--search-trials and --seeds choose on validation data: pass --validation")
    unlabelled = [load_unlabelled(source, options.text_column) for source in options.unlabelled]
    if options.texts:  # one folder may serve two span tables, each of which then owns only the notes that it names
        for corpus in validation:
            taken = {document["text"] for other in train for document in other.rows if document["entities"]}
            corpus.rows = [
                document for document in corpus.rows if document["entities"] or document["text"] not in taken
            ]
    drop_copies([*train, *unlabelled], [*validation, *map(load_unlabelled, options.exclude)])
    shares = zip(train, chain(options.shares, repeat(1.0)), strict=False)
    return TaggerData([Corpus(data, labels_of(data.rows), share) for data, share in shares], validation, unlabelled)


def drop_copies(corpora: Iterable[Data[Document]], held_out: Iterable[Data[Document]]) -> None:
    barred = {content_key(document["text"]) for corpus in held_out for document in corpus.rows}
    for corpus in corpora:
        kept = [document for document in corpus.rows if content_key(document["text"]) not in barred]
        if dropped := len(corpus.rows) - len(kept):
            log.info("Dropped %d notes of %s that are also validation or excluded notes.", dropped, corpus.name)
        corpus.rows = kept


def score_tagger(model: SpanFinder, corpora: Sequence[Data[Document]]) -> list[dict[str, Any]]:
    """Strict span scores on each corpus, for the labels that it annotates."""
    results = []
    for corpus in corpora:
        labels = labels_of(corpus.rows) & set(model.labels)
        if not labels:
            continue
        found = model.find_spans([document["text"] for document in corpus.rows])
        predicted = [
            [
                {"entity_group": span.label, "start": span.start, "end": span.end}
                for span in spans
                if span.label in labels
            ]
            for spans in found
        ]
        gold = [[item for item in document["entities"] if item["entity_group"] in labels] for document in corpus.rows]
        results.append(result("token-classification", corpus.name, span_scores(gold, predicted)))
    return results


def card_scores(model: SpanFinder, corpora: Sequence[Data[Document]]) -> list[dict[str, Any]]:
    """A finished model is scored as it will be run, which is also several times quicker."""
    if corpora:
        accelerate(model, "auto", model.device)
    return score_tagger(model, corpora)


def fit_tagger(run: Run[Any], data: TaggerData, apart: Sequence[set[str]] = ()) -> ClinormTagger:
    """Labels that any of `apart` separates never share a group."""
    options: TaggerOptions = run.options
    corpora = [corpus for corpus in data.train + data.model_labelled if corpus.labels]
    groups = label_groups([*(corpus.labels for corpus in corpora), *apart])
    if not groups:
        raise InputError("there is no annotation to learn from: check --train, and that it differs from --validation")
    set_seed(run.given.get("seed", 42))
    notes = merge_corpora((corpus.data.rows, corpus.labels, corpus.share) for corpus in corpora)
    sentences = to_sentences(notes, options.max_words)
    # A note that a teacher labelled is among the sentences already, and its rare words must not count twice.
    others = (note for corpus in data.unlabelled for note in corpus.rows if note["text"] not in notes)
    unlabelled = _words(others, options.max_words) if options.vocabulary_size or options.word_vectors else []
    new = new_tagger(options, groups, options.auxiliary_labels, [item.words for item in sentences], unlabelled)
    model, args = new.model, run.arguments(**new.defaults)
    batches = TaggingBatches(model, sentences, args.per_device_train_batch_size, options.easy_share, options.swap_share)
    planned = PlannedBatches(batches.plan, args.seed)
    args.num_train_epochs = run.given.get("num_train_epochs", enough_epochs(new.epochs, len(planned)))

    def score() -> dict[str, float]:
        return {f"{item['dataset']}_f1": item["metrics"]["f1"] for item in score_tagger(model, data.validation)}

    trimming: Any = nullcontext()
    if model.config.architecture == "transformer":
        backbone = model.words.backbone
        scored = _words((note for corpus in data.validation for note in corpus.rows), options.max_words)
        words = set(chain.from_iterable([item.words for item in sentences] + scored))
        ids = chain.from_iterable(model.words.pieces([word])[0] for word in words)
        trimming = only_rows_in_use(backbone.model, chain(ids, backbone.prefix, backbone.suffix, [backbone.pad_id]))
    head_rate = max(options.head_learning_rate, args.learning_rate)
    with trimming:
        optimization = Optimization(options.radam, ("words.output", "decoders"), head_rate)
        PlannedTrainer(model, args, planned, batches.collate, score if data.validation else None, optimization).fit()
    model.config.card = card_facts(new.lineage, data.sources, card_scores(model, data.validation))
    return model  # type: ignore[no-any-return]


def _words(notes: Iterable[Document], max_words: int) -> list[list[str]]:
    return [part.words for note in notes for part in segment(note["text"], max_words)]


def main(argv: Sequence[str]) -> None:
    run = parse_run(TaggerOptions, "tagger", argv)
    if not run.options.train:
        raise InputError("pass --train, the corpus to learn from")
    data = load_tagger_data(run.options)
    finish(search_and_repeat(run, lambda trial: fit_tagger(trial, data)), run.output_dir)
