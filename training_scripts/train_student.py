"""`clinorm train student`: a small tagger that learns from what a teacher finds in unlabelled notes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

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

    teacher: list[str] = option(
        [], "A tagger, ensemble or composite: a folder or Hub id. Or several, for other labels."
    )
    unlabelled_share: float = option(1.0, "The share of the unlabelled sentences in each epoch.")


def teach(teacher: SpanFinder, texts: Sequence[str], journal_path: Path) -> dict[str, list[Span]]:
    """The spans are kept with the checkpoints, so that a resumed run does not wait for them again."""
    accelerate(teacher.to(best_device()), "auto", teacher.device)

    def find(waiting: Iterator[str]) -> Iterator[list[Span]]:
        return chain.from_iterable(map(teacher.find_spans, chunks(waiting, len, CHUNK_CHARACTERS)))

    with FileLock(journal_path.with_suffix(".lock")), journal_path.open("a+b") as stream:
        stream.seek(0)
        results = Journal(stream, teacher.fingerprint()).results(texts, str, find)
        return dict(tqdm(results, "Teacher", len(texts), unit=" notes"))


def model_labelled(teachers: Sequence[SpanFinder], data: TaggerData, share: float, folder: Path) -> list[Corpus]:
    """One corpus for each teacher and each set of its labels that some notes lack."""
    annotated: dict[str, set[str]] = {note["text"]: set() for source in data.sources for note in source.rows}
    for corpus in data.train:
        for note in corpus.data.rows:
            annotated[note["text"]] |= corpus.labels
    corpora: dict[tuple[frozenset[str], float], list[Document]] = defaultdict(list)
    folder.mkdir(parents=True, exist_ok=True)
    for number, teacher in enumerate(teachers):
        labels = frozenset(teacher.labels)
        texts = [text for text, known in annotated.items() if labels - known]
        for text, spans in teach(teacher, texts, folder / f"teacher-{number}.journal").items():
            missing = labels - annotated[text]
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
    teachers = [span_finder_of(load_model(source), source) for source in options.teacher]
    for label, count in Counter(label for teacher in teachers for label in teacher.labels).items():
        if count > 1:
            raise InputError(f"{count} teachers know {label}: join them with `clinorm ensemble`")
    data = load_tagger_data(options)
    data.model_labelled = model_labelled(teachers, data, options.unlabelled_share, run.checkpoints)
    apart = [
        set(group) & set(teacher.labels)
        for teacher in teachers
        for module in teacher.modules()
        if isinstance(module, ClinormTagger)
        for group in module.config.label_groups
    ]
    inherited = [{**getattr(teacher.config, "card", {}), "results": []} for teacher in teachers]
    del teachers
    student = search_and_repeat(run, lambda trial: fit_tagger(trial, data, apart))
    student.config.card = merge_facts([student.config.card, *inherited])
    finish(student, run.output_dir)
