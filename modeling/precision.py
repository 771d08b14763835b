"""The number formats that need only torch."""

import torch
from torch import nn

from .backbone import Backbone
from .errors import InputError
from .words_bilstm import BiLSTMWords


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has bf16 instructions. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def set_precision(model: nn.Module, precision: str, device: torch.device) -> str:
    """Run `model`'s transformers and LSTMs in "fp32" or "bf16"; "auto" picks by the hardware. Returns the choice."""
    if precision == "auto":
        precision = "bf16" if has_bfloat16(device) else "fp32"
    if precision not in ("fp32", "bf16"):
        raise InputError(f"unknown precision {precision!r}: choose auto, fp32 or bf16, or int8 with `clinorm.load`")
    for module in model.modules():
        if isinstance(module, Backbone | BiLSTMWords):
            module.runtime = module.bfloat16_runtime() if precision == "bf16" else None
    return precision
