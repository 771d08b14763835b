"""Annotated notes into batches of tagged sentences."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from clinorm.modeling.assertion import CUES_AND_SCOPES
from clinorm.modeling.batching import length_batches
from clinorm.modeling.modeling_tagger import NOT_ANNOTATED, ClinormTagger
from clinorm.modeling.records import Document, Span
from clinorm.modeling.segmentation import segment, word_spans

_TELLING_SHARE = 0.15
_SORTING_POOL = 4096


@dataclass
class Note:
    """A text with what every corpus that holds it says of it."""

    spans: set[Span] = field(default_factory=set)
    labels: set[str] = field(default_factory=set)  # those it is annotated for, found in it or not
    share: float = 0.0  # the chance that an epoch has any one of its sentences


@dataclass(slots=True)
class Sentence:
    words: list[str]
    spans: list[Span]  # of words
    labels: Collection[str]
    share: float = 1.0


def labels_of(documents: Iterable[Document]) -> set[str]:
    return {entity["entity_group"] for document in documents for entity in document["entities"]}


def merge_corpora(corpora: Iterable[tuple[Sequence[Document], set[str], float]]) -> dict[str, Note]:
    notes: dict[str, Note] = defaultdict(Note)
    for documents, labels, share in corpora:
        for document in documents:
            note = notes[document["text"]]
            note.labels |= labels
            note.share = max(note.share, share)
            note.spans |= {Span(item["start"], item["end"], item["entity_group"]) for item in document["entities"]}
    return notes


def label_groups(label_sets: Sequence[set[str]]) -> list[list[str]]:
    """Labels share a group when the same corpora annotate them. Scopes overlap anything, so each stands alone."""
    kinds = {label: kind for cue, scope in CUES_AND_SCOPES.values() for label, kind in ((cue, "cue"), (scope, scope))}
    groups: dict[object, list[str]] = defaultdict(list)
    for label in sorted(set().union(*label_sets)):
        groups[kinds.get(label), *(label in labels for labels in label_sets)].append(label)
    return list(groups.values())


def to_sentences(notes: dict[str, Note], max_words: int) -> list[Sentence]:
    sentences = []
    for text, note in notes.items():
        spans = sorted(note.spans)
        starts, ends = np.array([span[:2] for span in spans]).reshape(-1, 2).T
        for part in segment(text, max_words):
            near = np.flatnonzero((starts < part.offsets[-1, 1]) & (ends > part.offsets[0, 0]))
            inside = word_spans(part.offsets, [spans[index] for index in near])
            sentences.append(Sentence(part.words, inside, note.labels, note.share))
    return sentences


class TaggingBatches:
    """Sentences of like length, about `batch_size` of average length to a batch.

    Each epoch has only `easy_share` of the easy sentences: those with no entity and no word that is often in one.
    `swap_share` of the others have one mention swapped for another of its label.
    """

    def __init__(
        self, tagger: ClinormTagger, sentences: list[Sentence], batch_size: int, easy_share: float, swap_share: float
    ) -> None:
        self._tagger, self._sentences = tagger, sentences
        self._swap_share = swap_share
        self._chances = np.where(_easy(sentences), easy_share, 1.0) * [item.share for item in sentences]
        self._budget = round(batch_size * float(np.mean([tagger.words.cost(item.words) for item in sentences])))
        mentions = {(span.label, *item.words[span.start : span.end]) for item in sentences for span in item.spans}
        self._mentions: dict[str, list[list[str]]] = defaultdict(list)
        for label, *words in sorted(mentions) if swap_share else []:
            self._mentions[label].append(words)

    def plan(self, random: np.random.Generator) -> list[list[Sentence]]:
        kept = random.random(len(self._sentences)) < self._chances
        chosen = [self._sentences[index] for index in random.permutation(np.flatnonzero(kept))]
        chosen = [self._swapped(item, random) if random.random() < self._swap_share else item for item in chosen]
        batches = []
        for start in range(0, len(chosen), _SORTING_POOL):
            pool = chosen[start : start + _SORTING_POOL]
            costs = [self._tagger.words.cost(item.words) for item in pool]
            batches += [[pool[index] for index in batch] for batch in length_batches(costs, self._budget)]
        return [batches[index] for index in random.permutation(len(batches))]

    def collate(self, batch: list[Sentence]) -> dict[str, Tensor]:
        schemes = self._tagger.schemes
        labels = np.full((len(batch), max(len(item.words) for item in batch), len(schemes)), NOT_ANNOTATED)
        for row, item in enumerate(batch):
            for group, scheme in enumerate(schemes):
                if scheme.labels[0] in item.labels:
                    spans = [span for span in item.spans if span.label in scheme.labels]
                    labels[row, : len(item.words), group] = scheme.encode(spans, len(item.words))
        return {**self._tagger.words.featurize([item.words for item in batch]), "labels": torch.from_numpy(labels)}

    def _swapped(self, item: Sentence, random: np.random.Generator) -> Sentence:
        if not item.spans:
            return item
        old = item.spans[random.integers(len(item.spans))]
        others = [span for span in item.spans if span is not old]
        words = self._mentions[old.label][random.integers(len(self._mentions[old.label]))]
        shift = len(words) - (old.end - old.start)
        overlaps = any(span.start < old.end and old.start < span.end for span in others)
        if overlaps or old.label.endswith("_CUE") or len(item.words) + shift > self._tagger.config.max_words:
            return item
        moved = [
            span._replace(start=span.start + shift, end=span.end + shift) if span.start >= old.end else span
            for span in others
        ]
        swapped = [*item.words[: old.start], *words, *item.words[old.end :]]
        return Sentence(swapped, [*moved, old._replace(end=old.end + shift)], item.labels)


def _easy(sentences: Sequence[Sentence]) -> np.typing.NDArray[np.bool_]:
    """Counted apart for each set of labels, since a word that tells for one corpus says nothing for another."""
    seen: dict[frozenset[str], Counter[str]] = defaultdict(Counter)
    inside: dict[frozenset[str], Counter[str]] = defaultdict(Counter)
    for item in sentences:
        seen[frozenset(item.labels)].update(map(str.lower, item.words))
        # A scope can hold any word: its cue is what tells.
        tagged = (item.words[span.start : span.end] for span in item.spans if not span.label.endswith("_SCOPE"))
        inside[frozenset(item.labels)].update(word.lower() for words in tagged for word in words)
    telling = {
        labels: {word for word, count in counts.items() if count >= _TELLING_SHARE * seen[labels][word]}
        for labels, counts in inside.items()
    }
    return np.array(
        [
            not item.spans and telling[frozenset(item.labels)].isdisjoint(map(str.lower, item.words))
            for item in sentences
        ]
    )
