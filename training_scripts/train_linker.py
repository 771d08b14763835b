"""`clinorm train linker`: a linker for any terminology, with or without coded mentions."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import torch
from torch import Tensor, nn
from tqdm import trange
from transformers import TrainingArguments, set_seed

from clinorm.datasets_builders.loading import load_mentions
from clinorm.model_cards.facts import card_facts, result
from clinorm.modeling.calibration import PRIOR
from clinorm.modeling.concept_head import ConceptHead, HeadSettings, term_keys
from clinorm.modeling.errors import InputError
from clinorm.modeling.modeling_linker import Linker
from clinorm.modeling.records import preferred_names
from clinorm.runtime.acceleration import accelerate, best_device
from clinorm.training_scripts.calibrating import calibrate
from clinorm.training_scripts.finishing import finish
from clinorm.training_scripts.linking_data import (
    LinkingData,
    LinkingOptions,
    Term,
    as_queries,
    code_counts,
    concept_terms,
    mention_terms,
    open_world_split,
    stratified_split,
    unlinkable_share,
)
from clinorm.training_scripts.options import Run, option, parse_run
from clinorm.training_scripts.term_encoders import new_term_encoder
from clinorm.training_scripts.wnt_training import train_concept_vectors

log = logging.getLogger(__name__)

_TERMS_A_STEP = 8192


@dataclass
class LinkerOptions(LinkingOptions):
    """Train a linker."""

    validation: str | None = option(None, "Mentions to calibrate on. By default drawn from the data.")
    learn_validation: bool = option(False, "Once calibrated and scored on --validation, learn those mentions too.")
    calibration_encoder: str | None = option(
        None, "If --encoder learned everything: its twin, trained with a hold-out."
    )
    kind: str = option("auto", "auto takes the better on validation data.", choices=["auto", "wnt", "bi-encoder"])
    system: str | None = option(None, "The terminology's URI, given with each code.")
    keep_names: bool = option(True, "Keep the terminology's names in the model.")
    precision: float = option(0.9, "The precision that the default threshold is set for.")
    character_size: int = option(768, "The size of the character sketch; 0 for none.")
    character_weight: float = option(0.3, "The sketch's share of the cosine.")
    temperature: float = option(0.04, "Logits are cosine over this.")
    negatives: int = option(32, "The nearest concepts that each term competes with; 0 for the full softmax.")
    initialization: str = option("mean", "How concept vectors start.", choices=["mean", "random"])
    split: str = option(
        "open-world", "stratified is the paper's, and is not refitted.", choices=["open-world", "stratified"]
    )
    hold_out_codes: bool = option(True, "Calibrate with a tenth of the concepts out of the head.")
    semantic_tags: bool = option(False, 'Learn "term [semantic_tag]" entries, as the paper does. Queries get no tag.')
    center: bool = option(True, "Subtract the terms' mean from the encoder's vectors.")
    exact_terms_first: bool = option(True, "Rank a concept first when the mention is one of its terms.")
    radam: bool = option(False, "Optimise with RAdam, over the full softmax.")


class HeadFitter:
    """Fits heads to subsets of the data. Each distinct text is encoded once, however many heads use it."""

    def __init__(self, run: Run[LinkerOptions], source: str | None, tags: dict[str, str], texts: Sequence[str]) -> None:
        self._run, self._tags = run, tags
        self.encoder = encoder = new_term_encoder(dataclasses.replace(run.options, encoder=source)).to(best_device())
        accelerate(encoder, "auto", encoder.device)
        self._rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        distinct = list(self._rows)
        self._encoded = torch.empty(len(distinct), encoder.config.hidden_size)
        for start in trange(0, len(distinct), _TERMS_A_STEP, desc="Encoding terms", delay=2):
            self._encoded[start : start + _TERMS_A_STEP] = encoder.encode(distinct[start : start + _TERMS_A_STEP])

    def encoded(self, texts: Sequence[str]) -> Tensor:
        return self._encoded[[self._rows[text] for text in texts]]

    def fit(self, kind: str, terms: Sequence[Term], final: bool) -> ConceptHead:
        options = self._run.options
        uses = Counter(terms)
        texts, codes = [entry(term, self._tags) for term in uses], [term.code for term in uses]
        settings = HeadSettings(
            self._encoded.shape[1],
            options.character_size,
            options.character_weight,
            "concept" if kind == "wnt" else "term",
            options.exact_terms_first,
            options.temperature,
        )
        head = ConceptHead(settings)
        vectors = self.encoded(texts)
        head.space.fit(texts, vectors, options.center)
        vectors = head.space.join(texts, vectors)
        if kind == "bi-encoder":
            vectors *= _wording_priors(uses)[:, None]
        head.add(codes, term_keys([term.text for term in uses]), vectors)
        if kind == "wnt":
            if options.initialization == "random":
                head.vectors.data = nn.functional.normalize(torch.randn_like(head.vectors), dim=1)
            number = {code: index for index, code in enumerate(head.codes)}
            rows = torch.repeat_interleave(torch.tensor([count.bit_length() for count in uses.values()]))
            self._train(head, vectors, torch.tensor([number[code] for code in codes]), rows, final)
        return head

    def _train(self, head: ConceptHead, vectors: Tensor, labels: Tensor, rows: Tensor, final: bool) -> None:
        run, options = self._run, self._run.options
        if not final:  # checkpoints are those of the head that is kept
            run = dataclasses.replace(run, given={**run.given, "save_strategy": "no", "resume_from_checkpoint": None})
        negatives = 0 if options.radam or options.initialization == "random" else options.negatives
        train_concept_vectors(head, vectors, labels, rows, wnt_arguments(run), negatives, options.radam)


def _wording_priors(uses: Counter[Term]) -> Tensor:
    """Scales that make a wording's codes about as likely as they were common. Its commonest code has 1."""
    most = {term.text: count for term, count in reversed(uses.most_common())}
    return torch.tensor([count / most[term.text] for term, count in uses.items()]) ** (1 / PRIOR[0])


def _popularity(head: ConceptHead, counts: Counter[str | None]) -> dict[str, int]:
    return {code: counts[code].bit_length() for code in head.codes if counts[code]}


def wnt_arguments(run: Run[LinkerOptions]) -> TrainingArguments:
    """Plain SGD has no state, and leaves alone the vectors that a batch does not touch."""
    return run.arguments(
        optim="sgd",
        learning_rate=run.options.temperature * 0.6,
        per_device_train_batch_size=128,
        num_train_epochs=4,
        weight_decay=0.0,
        warmup_steps=0,
        max_grad_norm=0.0,
        bf16=False,
        save_strategy="epoch",
        logging_strategy="no",
    )


def entry(term: Term, tags: dict[str, str]) -> str:
    return f"{term.text} [{tags[term.code]}]" if term.code in tags else term.text


def fit_linker(run: Run[LinkerOptions]) -> Linker:
    options = run.options
    set_seed(run.given.get("seed", 42))
    data = LinkingData.load(options)
    row_counts = data.report_rows()
    concepts, sources = data.concepts, [source.rows for source in data.mentions]
    terms = concept_terms(concepts)
    validation = load_mentions(options.validation) if options.validation else None
    late = [validation] if validation and options.learn_validation else []
    all_sources = sources + [source.rows for source in late]
    everything = terms + mention_terms(chain.from_iterable(all_sources), {term.code for term in terms})
    if options.split == "open-world":
        learned, queries = open_world_split(
            terms, sources, validation.rows if validation else [], options.hold_out_codes
        )
    else:
        if late:
            raise InputError("--split stratified is not refitted, so it cannot take --learn-validation")
        learned, queries = (everything, as_queries(validation.rows)) if validation else stratified_split(terms, sources)
        everything = learned
    tags = {row["code"]: tag for row in concepts if options.semantic_tags and (tag := row.get("semantic_tag"))}
    texts, entries = [query.text for query in queries], [entry(term, tags) for term in everything]
    fitter = HeadFitter(run, options.calibration_encoder or options.encoder, tags, entries + texts)

    kinds = ["wnt", "bi-encoder"] if options.kind == "auto" else [options.kind]
    unlinkable = None if validation else unlinkable_share(terms, sources)
    refit = len(learned) < len(everything) or bool(options.calibration_encoder)
    counts = code_counts(sources)
    learned_counts = counts if validation else counts - Counter(query.code for query in queries)
    heads, scores = {}, {}
    for kind in kinds:
        heads[kind] = head = fitter.fit(kind, learned, final=not refit)
        head.popularity = _popularity(head, learned_counts)
        if queries:
            accelerate(head, "auto", torch.device("cpu"))
            vectors = head.space.join(texts, fitter.encoded(texts))
            scores[kind] = calibrate(head, queries, vectors, options.precision, unlinkable)
            log.info("%s: accuracy %.3f on %d held-out queries", kind, scores[kind]["accuracy"], len(queries))
    kind = max(scores, key=lambda name: scores[name]["accuracy"], default=kinds[0])
    head = heads.pop(kind)
    heads.clear()
    if refit:
        fitted = head.settings
        if options.calibration_encoder:
            fitter = HeadFitter(run, options.encoder, tags, entries)
        head = fitter.fit(kind, everything, final=True)
        head.popularity = _popularity(head, code_counts(all_sources))
        head.settings.calibration, head.settings.threshold = fitted.calibration, fitted.threshold
    head.settings.system = options.system or next((source.system for source in data.sources if source.system), None)
    head.names = preferred_names(concepts) if options.keep_names else {}

    linker = Linker.from_parts(fitter.encoder.cpu(), head)
    name = validation.name if validation else "held-out training data"
    results = [result("text-classification", name, scores[kind])] if scores else []
    facts = card_facts(fitter.encoder.config.card, [*data.sources, *late], results)
    linker.config.card = {**facts, "row_counts": row_counts}
    return linker


def main(argv: Sequence[str]) -> None:
    run = parse_run(LinkerOptions, "linker", argv)
    finish(fit_linker(run), run.output_dir)
