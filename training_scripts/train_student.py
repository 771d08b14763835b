"""`clinorm train student`: a small tagger that learns from what a teacher finds in unlabelled notes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from filelock import FileLock
from tqdm import tqdm

from clinorm.datasets_builders.loading import Data
from clinorm.formats.journal import Journal
from clinorm.model_cards.facts import merge_facts
from clinorm.modeling.errors import InputError
from clinorm.modeling.modeling_tagger import ClinormTagger, SpanFinder
from clinorm.modeling.records import Document, Entity, Span
from clinorm.modeling.streams import CHUNK_CHARACTERS, chunks
from clinorm.runtime.acceleration import accelerate, best_device
from clinorm.runtime.loading import load_model, span_finder_of
from clinorm.training_scripts.finishing import finish
from clinorm.training_scripts.options import option, parse_run
from clinorm.training_scripts.search import search_and_repeat
from clinorm.training_scripts.train_tagger import Corpus, TaggerData, TaggerOptions, fit_tagger, load_tagger_data


@dataclass
class StudentOptions(TaggerOptions):
    """Distil a teacher. Notes of --train keep their own labels, and get the teacher's for the other labels."""

    teacher: str | None = option(None, "A tagger, an ensemble or a composite: a folder or Hub id.")
    unlabelled_share: float = option(1.0, "The share of the unlabelled sentences in each epoch.")


def model_labelled(teacher: SpanFinder, data: TaggerData, share: float, journal: Journal) -> list[Corpus]:
    """One corpus for each set of labels that some notes lack."""
    annotated: dict[str, set[str]] = {note["text"]: set() for source in data.sources for note in source.rows}
    for corpus in data.train:
        for note in corpus.data.rows:
            annotated[note["text"]] |= corpus.labels
    corpora: dict[tuple[frozenset[str], float], list[Document]] = defaultdict(list)

    def find(texts: Iterator[str]) -> Iterator[list[Span]]:
        return chain.from_iterable(map(teacher.find_spans, chunks(texts, len, CHUNK_CHARACTERS)))

    for text, spans in tqdm(journal.results(annotated, str, find), "Teacher", len(annotated), unit=" notes"):
        missing = frozenset(teacher.labels) - annotated[text]
        entities: list[Entity] = [
            {"entity_group": label, "word": text[start:end], "start": start, "end": end}
            for start, end, label, _ in spans
            if label in missing
        ]
        # A share of 0 leaves an annotated note with its own corpus's.
        corpora[missing, 0.0 if annotated[text] else share].append({"id": "", "text": text, "entities": entities})
    return [Corpus(Data(notes), set(labels), own_share) for (labels, own_share), notes in corpora.items()]


def main(argv: Sequence[str]) -> None:
    run = parse_run(StudentOptions, "student", argv)
    options = run.options
    if not options.teacher or not options.unlabelled:
        raise InputError("pass --teacher, and --unlabelled, the notes for it to label")
    teacher = span_finder_of(load_model(options.teacher), options.teacher).to(best_device())
    accelerate(teacher, "auto", teacher.device)
    data = load_tagger_data(options)
    # The teacher's spans are kept with the checkpoints, so that a resumed run does not wait for them again.
    run.checkpoints.mkdir(parents=True, exist_ok=True)
    with FileLock(run.checkpoints / "teacher.lock"), (run.checkpoints / "teacher.journal").open("a+b") as stream:
        stream.seek(0)
        journal = Journal(stream, teacher.fingerprint())
        data.model_labelled = model_labelled(teacher, data, options.unlabelled_share, journal)
    taggers = [module for module in teacher.modules() if isinstance(module, ClinormTagger)]
    apart = [set(group) & set(teacher.labels) for tagger in taggers for group in tagger.config.label_groups]
    inherited = {**getattr(teacher.config, "card", {}), "results": []}
    del teacher, taggers
    student = search_and_repeat(run, lambda trial: fit_tagger(trial, data, apart))
    student.config.card = merge_facts([student.config.card, inherited])
    finish(student, run.output_dir)
