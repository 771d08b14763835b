"""Everything of a linker but its encoder: the concepts, their vectors, and the way from a mention to a code."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .calibration import PRIOR, RIVALS, Evidence, log_probabilities
from .concept_search import Ranking, Shortlist, cosines_of, distinct_concepts, exact_shortlist
from .errors import InputError
from .hashing import fold, stable_hash
from .modeling_sapxlmr import SapXLMRModel
from .pretrained import HasSideFile
from .records import Candidate, Link
from .term_space import TermSpace

DEFAULT_TOP_K = 5

_MOST_CODES_A_TERM = 64
_QUERIES_A_BLOCK = 2048


@dataclass
class HeadSettings:
    encoder_size: int
    character_size: int = 0
    character_weight: float = 0.0
    vector_for_each: str = "concept"  # or "term", in a bi-encoder
    exact_terms_first: bool = True
    temperature: float = 0.04
    calibration: list[float] = field(default_factory=lambda: list(PRIOR))
    threshold: float = 0.51
    system: str | None = None
    rows: int = 0
    terms: int = 0


def term_keys(texts: Sequence[str]) -> Tensor:
    return torch.tensor([stable_hash(fold(text)) for text in texts], dtype=torch.int64)


class ConceptHead(HasSideFile):
    """Concepts are numbered in the order of their codes. Terms are kept only as sorted hashes, each with its row."""

    side_file = "concepts.json"
    row_concepts: Tensor
    term_keys: Tensor
    term_rows: Tensor

    def __init__(self, settings: HeadSettings) -> None:
        super().__init__()
        self.settings = settings
        self.space = TermSpace(settings.encoder_size, settings.character_size, settings.character_weight)
        self.vectors = nn.Parameter(torch.zeros(settings.rows, settings.encoder_size + settings.character_size))
        self.register_buffer("row_concepts", torch.zeros(settings.rows, dtype=torch.int32))
        self.register_buffer("term_keys", torch.zeros(settings.terms, dtype=torch.int64))
        self.register_buffer("term_rows", torch.zeros(settings.terms, dtype=torch.int32))
        self.codes: list[str] = []
        self.names: dict[str, str] = {}
        self.popularity: dict[str, int] = {}  # by code, the number of bits in its count of training mentions
        self.shortlist: Shortlist | None = None  # a faster search, valid until the vectors change
        self._counts: tuple[NDArray[np.int64], NDArray[np.int64]] | None = None

    def write_side_file(self, path: Path) -> None:
        table = {"codes": self.codes, "names": self.names, "popularity": self.popularity}
        path.write_text(json.dumps(table, ensure_ascii=False), encoding="utf-8")

    def read_side_file(self, path: Path) -> None:
        table = json.loads(path.read_bytes())
        self.codes, self.names, self.popularity = table["codes"], table["names"], table["popularity"]

    @torch.no_grad()
    def add(self, codes: Sequence[str], keys: Tensor, vectors: Tensor) -> None:
        """Add terms. A concept's vector is the mean of its terms', counting those that it had before."""
        old_vectors, old_rows = self.vectors.cpu(), self.term_rows.cpu().long()
        all_codes = sorted({*self.codes, *codes})
        number = {code: index for index, code in enumerate(all_codes)}
        old = torch.tensor([number[code] for code in self.codes], dtype=torch.int64)[self.row_concepts.cpu()]
        new = torch.tensor([number[code] for code in codes], dtype=torch.int64)
        if self.settings.vector_for_each == "term":
            rows = torch.cat([old_rows, len(old) + torch.arange(len(new))])
            vectors, concepts = torch.cat([old_vectors, vectors]), torch.cat([old, new])
        else:
            sums = vectors.new_zeros(len(all_codes), vectors.shape[1]).index_add_(0, new, vectors)
            sums.index_add_(0, old, old_vectors * old_rows.bincount(minlength=len(old))[:, None])
            rows, concepts = torch.cat([old[old_rows], new]), torch.arange(len(all_codes))
            vectors = nn.functional.normalize(sums, dim=1, out=sums)
        self._replace(all_codes, vectors, concepts, torch.cat([self.term_keys.cpu(), keys]), rows)

    @torch.no_grad()
    def remove(self, codes: Collection[str]) -> None:
        if unknown := set(codes) - set(self.codes):
            raise InputError(f"the linker has no concept {min(unknown)!r} to remove")
        stays = torch.tensor([code not in codes for code in self.codes])
        if not stays.any():
            raise InputError("a linker needs at least one concept")
        concepts, term_rows = self.row_concepts.cpu(), self.term_rows.cpu()
        rows = stays[concepts]
        terms = rows[term_rows]
        self.names = {code: name for code, name in self.names.items() if code not in codes}
        self.popularity = {code: bits for code, bits in self.popularity.items() if code not in codes}
        self._replace(
            [code for code in self.codes if code not in codes],
            self.vectors.cpu()[rows],
            (stays.cumsum(0) - 1)[concepts[rows]],
            self.term_keys.cpu()[terms],
            (rows.cumsum(0) - 1)[term_rows[terms]],
        )

    def _replace(self, codes: list[str], vectors: Tensor, concepts: Tensor, keys: Tensor, rows: Tensor) -> None:
        device = self.vectors.device
        terms = torch.from_numpy(np.unique(np.column_stack([keys.numpy(), rows.numpy()]), axis=0)).to(device)
        self.codes, self.vectors = codes, nn.Parameter(vectors.to(device))
        self.row_concepts = concepts.to(device, torch.int32)
        self.term_keys, self.term_rows = terms[:, 0].contiguous(), terms[:, 1].int()
        self.settings.rows, self.settings.terms = len(vectors), len(terms)
        self.shortlist = self._counts = None

    def logits(self, queries: Tensor, concepts: Tensor | None = None) -> Tensor:
        """Cosine over temperature: for every concept or, with sparse gradients, for each query's `concepts`."""
        vectors: Tensor = self.vectors
        if concepts is not None:
            distinct, concepts = concepts.unique(return_inverse=True)
            vectors = nn.functional.embedding(distinct, vectors, sparse=True)
        logits: Tensor = queries @ vectors.T / (vectors.norm(dim=1) * self.settings.temperature)
        return logits if concepts is None else logits.gather(1, concepts)

    @torch.no_grad()
    def rank(self, texts: Sequence[str], queries: Tensor, k: int) -> tuple[Ranking, Evidence]:
        k = min(max(k, RIVALS), len(self.codes))
        ranking = self._search(queries, *self._exact_rows(texts), k, size=k + k // 2)
        if self._counts is None:
            terms = np.bincount(self.row_concepts[self.term_rows].cpu().numpy(), minlength=len(self.codes))
            self._counts = terms, np.array([self.popularity.get(code, 0) for code in self.codes])
        terms, popularity = (counts[ranking.concepts] for counts in self._counts)
        split = self.settings.encoder_size
        spelling = (self.vectors[ranking.rows[:, 0], split:].cpu() * queries[:, split:]).sum(1).numpy()
        lengths = np.log1p([len(fold(text)) for text in texts]) - 3
        support = np.log(terms[:, 0])
        clues = np.column_stack(
            [np.ones(len(texts)), ranking.cosines[:, 0], ranking.exact[:, 0], spelling, lengths, support]
        )
        return ranking, Evidence(
            *(torch.from_numpy(values).double() for values in (ranking.cosines, ranking.exact, popularity, clues))
        )

    def _search(
        self, queries: Tensor, exact_rows: NDArray[np.int64], is_term: NDArray[np.bool_], k: int, size: int
    ) -> Ranking:
        """Shortlists `size` rows, and more for the queries whose rows belong to fewer than `k` concepts."""
        row_concepts = self.row_concepts.cpu().numpy()
        nearest = (self.shortlist or exact_shortlist(self.vectors))(queries, min(size, len(self.vectors))).numpy()
        rows = np.concatenate([np.where(is_term, exact_rows, nearest[:, :1]), nearest], axis=1)
        concepts = row_concepts[rows].astype(np.int64)
        exact = (concepts[..., None] == np.where(is_term, row_concepts[exact_rows], -1)[:, None]).any(2)
        cosines = cosines_of(queries, self.vectors, torch.from_numpy(rows))
        ranking, short = distinct_concepts(Ranking(concepts, rows, cosines, exact), k)
        if short.any():
            wider = self._search(queries[torch.from_numpy(short)], exact_rows[short], is_term[short], k, size * 4)
            for values, better in zip(ranking, wider, strict=True):
                np.asarray(values)[short] = better
        return ranking

    def _exact_rows(self, texts: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        known, keys = self.term_keys.cpu().numpy(), term_keys(texts).numpy()
        first, last = known.searchsorted(keys), known.searchsorted(keys, "right")
        width = min((last - first).max(), _MOST_CODES_A_TERM) * self.settings.exact_terms_first
        positions = first[:, None] + np.arange(width)
        rows = self.term_rows.cpu().numpy()[positions.clip(max=len(known) - 1)]
        return rows.astype(np.int64), positions < last[:, None]

    def link(
        self, encoder: SapXLMRModel, texts: Sequence[str], threshold: float | None = None, top_k: int = DEFAULT_TOP_K
    ) -> list[Link]:
        """Each text's code, or None below `threshold`, with its `top_k` candidates."""
        threshold = self.settings.threshold if threshold is None else threshold
        if not 0 <= threshold <= 1 or top_k < 1:
            raise InputError(f"threshold is {threshold} and top_k {top_k}: they must be from 0 to 1, and at least 1")
        distinct = [text for text in dict.fromkeys(texts) if fold(text)]
        weights = torch.tensor(self.settings.calibration, dtype=torch.float64)
        found: dict[str, list[tuple[int, float]]] = {}
        for start in range(0, len(distinct), _QUERIES_A_BLOCK):
            block = distinct[start : start + _QUERIES_A_BLOCK]
            ranking, evidence = self.rank(block, self.space.embed(encoder, block), top_k)
            scores = log_probabilities(evidence, weights)[:, :-1][:, :top_k].exp().numpy().round(4)
            for text, concepts, row in zip(block, ranking.concepts[:, :top_k].tolist(), scores.tolist(), strict=True):
                found[text] = list(zip(concepts, row, strict=True))
        return [self._link(found.get(text, []), threshold) for text in texts]

    def _link(self, scored: list[tuple[int, float]], threshold: float) -> Link:
        codes, names = self.codes, self.names
        candidates: list[Candidate] = [
            {"code": codes[concept], "name": names.get(codes[concept]), "score": score} for concept, score in scored
        ]
        best = candidates[0] if candidates and candidates[0]["score"] >= threshold else None
        return {
            "system": self.settings.system,
            "code": best["code"] if best else None,
            "name": best["name"] if best else None,
            "code_score": candidates[0]["score"] if candidates else None,
            "candidates": candidates,
        }
