"""Sequences into batches with little padding."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor

CPU_BATCH_TOKENS = 512  # few enough for a transformer layer's activations to stay in cache


def batch_tokens(device: torch.device, on_cpu: int = CPU_BATCH_TOKENS) -> int:
    return on_cpu if device.type == "cpu" else 32_768


def length_batches(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Indices, shortest first, in batches whose padded size stays within `budget`."""
    batches: list[list[int]] = []
    for index in np.argsort(lengths, kind="stable").tolist():
        if not batches or (len(batches[-1]) + 1) * lengths[index] > budget:
            batches.append([])
        batches[-1].append(index)
    return batches


def length_mask(lengths: Sequence[int]) -> Tensor:
    """(sequences, longest): true on real positions."""
    return torch.from_numpy(np.arange(max(lengths)) < np.asarray(lengths)[:, None])


def pad_rows(values: Tensor, mask: Tensor, fill: int = 0) -> Tensor:
    """Spread concatenated sequences over the true positions of `mask`."""
    padded = values.new_full((*mask.shape, *values.shape[1:]), fill)
    padded[mask] = values
    return padded


def pad_ids(rows: Sequence[Sequence[int]], fill: int = 0) -> tuple[Tensor, Tensor]:
    """Padded ids and their mask."""
    mask = length_mask([len(row) for row in rows])
    return pad_rows(torch.from_numpy(np.fromiter(chain.from_iterable(rows), np.int64)), mask, fill), mask
