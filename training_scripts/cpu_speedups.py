"""Changes to how a training step runs on a CPU. None changes what is computed, beyond which dropout masks are drawn."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface, TrainingArguments
from transformers.masking_utils import eager_mask

_ATTENTION = "clinorm_cpu"
_MASK_BANK = 1 << 23
_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # from malloc.h


@cache
def _mask_bank(rate: float, dtype: torch.dtype) -> Tensor:
    kept = torch.rand(_MASK_BANK, generator=torch.Generator().manual_seed(0)) >= rate
    return (kept / (1 - rate)).to(dtype)


def _dropout(values: Tensor, rate: float) -> Tensor:
    """Drawing a mask costs a CPU as much as a matrix product, so take a random slice of one drawn earlier."""
    if not rate or values.numel() > _MASK_BANK // 2:
        return nn.functional.dropout(values, rate)
    start = int(torch.randint(_MASK_BANK // 2, ()))
    return values * _mask_bank(rate, values.dtype)[start : start + values.numel()].view(values.shape)


class _BankedDropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return _dropout(input, self.p) if self.training else input


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    """On short sentences the fused kernel's bf16 backward pass is slower than all the rest of the step."""
    scores = (query * (options.get("scaling") or query.shape[-1] ** -0.5)) @ key.transpose(2, 3)
    weights = (scores if mask is None else scores + mask).softmax(-1).to(value.dtype)
    return (_dropout(weights, options.get("dropout", 0.0)) @ value).transpose(1, 2).contiguous(), None


AttentionInterface.register(_ATTENTION, _attention)
AttentionMaskInterface.register(_ATTENTION, eager_mask)


@contextmanager
def cpu_speedups(model: Any, args: TrainingArguments) -> Iterator[None]:
    if args.device.type != "cpu":
        yield
        return
    # Nearly every batch has a new shape. Kernels kept for old ones fragment the heap, and steps slow by half.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "48")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "48")
    if platform.libc_ver()[0] == "glibc":  # or freed activations go back to the kernel, to be faulted in again
        libc = ctypes.CDLL(None)
        libc.mallopt(_TRIM_THRESHOLD, -1)
        libc.mallopt(_MMAP_MAX, 0)
    dropouts = [module for module in model.modules() if type(module) is nn.Dropout]
    configs = {
        id(module.config): module.config
        for module in model.modules()
        if getattr(module, "_supports_attention_backend", False) and module.config._attn_implementation == "sdpa"
    }
    for module in dropouts:
        module.__class__ = _BankedDropout
    for config in configs.values():
        config._attn_implementation = _ATTENTION
    try:
        yield
    finally:
        for module in dropouts:
            module.__class__ = nn.Dropout
        for config in configs.values():
            config._attn_implementation = "sdpa"
