"""Matrices as int8 with one scale a row."""

import torch
from torch import Tensor

_SCALE_SUFFIX = ".row_scales"
_SMALLEST_MATRIX = 16_384


def quantize_rows(matrix: Tensor, levels: int = 127) -> tuple[Tensor, Tensor]:
    """int8 values and (rows, 1) scales. Scales have short mantissas, so quantising twice changes nothing."""
    mantissas, exponents = torch.frexp(matrix.detach().float().abs().amax(1, keepdim=True).clamp(min=1e-20) / levels)
    scales = torch.ldexp((mantissas * 4096).round() / 4096, exponents)
    return (matrix.detach() / scales).round().to(torch.int8), scales


def pack(state: dict[str, Tensor]) -> dict[str, Tensor]:
    packed = dict(state)
    for name, tensor in state.items():
        if tensor.is_floating_point() and tensor.dim() == 2 and tensor.numel() >= _SMALLEST_MATRIX:
            packed[name], packed[name + _SCALE_SUFFIX] = quantize_rows(tensor)
    return packed


def unpack(state: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor * state[name + _SCALE_SUFFIX] if name + _SCALE_SUFFIX in state else tensor
        for name, tensor in state.items()
        if not name.endswith(_SCALE_SUFFIX)
    }
