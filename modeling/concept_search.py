"""Exact nearest-vector search, with its results reduced to distinct concepts in a fixed order."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

Shortlist = Callable[[Tensor, int], Tensor]  # (queries, k) -> (queries, k) row numbers, in any order

_GROUP = 32
_SCORES_A_BLOCK = 1 << 24


class Ranking(NamedTuple):
    """All (queries, k), best first."""

    concepts: NDArray[np.int64]
    rows: NDArray[np.int64]
    cosines: NDArray[np.float64]
    exact: NDArray[np.bool_]  # whether the query is one of the concept's own terms


def top_columns(scores: Tensor, k: int) -> Tensor:
    """The columns of each row's `k` highest scores. Those lie in the `k` best groups, which are quicker to find."""
    groups = scores.shape[1] // _GROUP
    if groups <= 4 * k:
        return scores.topk(k, dim=1, sorted=False).indices
    best = scores[:, : groups * _GROUP].unflatten(1, (_GROUP, groups)).amax(1).topk(k, dim=1, sorted=False).indices
    columns = (best[..., None] + torch.arange(_GROUP, device=best.device) * groups).flatten(1)
    rest = torch.arange(groups * _GROUP, scores.shape[1], device=best.device).expand(len(scores), -1)
    columns = torch.cat([columns, rest], dim=1)
    return columns.gather(1, scores.gather(1, columns).topk(k, dim=1, sorted=False).indices)


def blockwise_shortlist(score: Callable[[Tensor], Tensor], rows: int) -> Shortlist:
    def shortlist(queries: Tensor, k: int) -> Tensor:
        # Results go into one array: small ones kept between large temporaries would fragment the heap.
        found, step = torch.empty(len(queries), k, dtype=torch.int64), max(_SCORES_A_BLOCK // rows, 32)
        for start in range(0, len(queries), step):
            found[start : start + step] = top_columns(score(queries[start : start + step]), k)
        return found

    return shortlist


def exact_shortlist(vectors: Tensor) -> Shortlist:
    return blockwise_shortlist(lambda queries: queries.to(vectors) @ vectors.T, len(vectors))


def cosines_of(queries: Tensor, vectors: Tensor, rows: Tensor) -> NDArray[np.float64]:
    """Shortlisted rows are scored again in fp32, and rounded so that equal vectors tie."""
    cosines, step = torch.empty(rows.shape), max(512 // rows.shape[1], 1)
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        shortlisted = nn.functional.embedding(rows[block].to(vectors.device), vectors).float()
        cosines[block] = (shortlisted @ queries[block, :, None].to(vectors.device))[..., 0]
    return cosines.double().numpy().round(5)


def distinct_concepts(found: Ranking, k: int) -> tuple[Ranking, NDArray[np.bool_]]:
    """The `k` best concepts (exact terms first, then by cosine, then by code), and which queries have fewer."""
    order = np.lexsort((found.concepts, -found.cosines, ~found.exact))
    concepts = np.take_along_axis(found.concepts, order, 1)
    grouped = np.argsort(concepts, axis=1, kind="stable")
    repeated = np.zeros_like(found.exact)
    np.put_along_axis(repeated, grouped[:, 1:], np.diff(np.take_along_axis(concepts, grouped, 1)) == 0, 1)
    kept = np.take_along_axis(order, np.argsort(repeated, axis=1, kind="stable")[:, :k], 1)
    return Ranking(*(np.take_along_axis(values, kept, 1) for values in found)), (~repeated).sum(1) < k  # type: ignore[arg-type]
