"""Synonym pairs for self-alignment, in batches where look-alike concepts meet."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
import torch

from clinorm.modeling.errors import InputError
from clinorm.modeling.term_space import TermSpace
from clinorm.runtime.acceleration import shortlist
from clinorm.training_scripts.linking_data import Term

_MOST_PAIRS_A_CONCEPT = 50
_NEIGHBOURS = 12
_GROUP = 4
_POOL = 30_000  # concepts among which look-alikes are sought, so that the cost stays linear on all of UMLS

Pair = tuple[int, str, str]  # a concept's number and two of its terms


def synonym_sets(terms: Iterable[Term]) -> list[list[str]]:
    """The terms of each concept that has two or more. Codes that share most of their terms count as one concept."""
    by_code: dict[str, list[str]] = defaultdict(list)
    by_text: dict[str, dict[str, None]] = defaultdict(dict)
    for text, code in terms:
        by_code[code].append(text)
        by_text[text][code] = None
    shared = Counter(pair for codes in by_text.values() if len(codes) <= 6 for pair in combinations(sorted(codes), 2))
    merged_into: dict[str, str] = {}
    sizes = {code: len(set(texts)) for code, texts in by_code.items()}
    for pair, count in shared.most_common():
        small, large = sorted(pair, key=sizes.__getitem__)
        while large in merged_into:
            large = merged_into[large]
        if 2 * count > sizes[small] and small not in merged_into and small != large:
            merged_into[small] = large
            known = set(by_code[large])
            by_code[large] += [text for text in by_code.pop(small) if text not in known]
    sets = [texts for texts in by_code.values() if len(set(texts)) > 1]
    if len(sets) < 2:
        raise InputError("self-alignment needs at least two concepts that each have two different terms")
    return sets


class SynonymBatches:
    """In an epoch each term is in about one pair. With `look_alikes`, concepts spelt alike share a batch."""

    def __init__(self, sets: Sequence[list[str]], pairs_a_batch: int, look_alikes: bool) -> None:
        self._sets, self._size = sets, pairs_a_batch
        self._neighbours = _neighbours(sets) if look_alikes else [[] for _ in sets]

    def plan(self, random: np.random.Generator) -> list[list[Pair]]:
        waiting: list[list[Pair]] = []
        for concept, terms in enumerate(self._sets):
            order = [terms[index] for index in random.permutation(len(terms))[: 2 * _MOST_PAIRS_A_CONCEPT]]
            pairs = zip(order[::2], [*order[1::2], order[0]], strict=False)
            waiting.append([(concept, first, second) for first, second in pairs if first != second])
        groups = []
        for concept in random.permutation(np.repeat(np.arange(len(waiting)), list(map(len, waiting)))).tolist():
            if waiting[concept]:
                near = [other for other in self._neighbours[concept] if other != concept and waiting[other]]
                members = [concept, *random.permutation(near)[: _GROUP - 1].tolist()]
                groups.append([waiting[member].pop() for member in members])
        ordered = [pair for index in random.permutation(len(groups)) for pair in groups[index]]
        return [ordered[start : start + self._size] for start in range(0, len(ordered), self._size)]


def _neighbours(sets: Sequence[list[str]]) -> list[list[int]]:
    space = TermSpace(encoder_size=0, character_size=1024, character_weight=1.0)
    neighbours: list[list[int]] = []
    for start in range(0, len(sets), _POOL):
        texts = [" ".join(terms[:8]) for terms in sets[start : start + _POOL]]
        nothing = torch.empty(len(texts), 0)
        space.fit(texts, nothing, center=False)
        vectors = space.join(texts, nothing)
        neighbours += (shortlist(vectors)(vectors, min(_NEIGHBOURS, len(texts))).sort().values + start).tolist()
    return neighbours
