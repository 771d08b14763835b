"""Chooses the fastest way to run each part of a model on this machine."""

from importlib.util import find_spec

import torch
from torch import Tensor, nn

from clinorm.modeling.backbone import Backbone
from clinorm.modeling.concept_head import ConceptHead
from clinorm.modeling.concept_search import Shortlist, exact_shortlist
from clinorm.modeling.errors import InputError
from clinorm.modeling.precision import set_precision
from clinorm.modeling.words_bilstm import BiLSTMWords
from clinorm.runtime.int8 import checked_runtime, has_vnni, int8_shortlist

_FEW_ROWS = 2000


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def accelerate(model: nn.Module, precision: str, device: torch.device) -> str:
    """Returns the precisions in use. "auto" is int8 on a CPU, for each transformer that it does not harm."""
    if precision == "int8" and device.type != "cpu":
        raise InputError("int8 runs on the CPU: choose bf16 or fp32, or the CPU as the device")
    wants_int8 = precision in ("auto", "int8") and device.type == "cpu"
    used = set()
    for module in model.modules():
        if isinstance(module, Backbone):
            module.runtime = checked_runtime(module) if wants_int8 else None
            if module.runtime is None and precision == "int8":
                raise InputError("this model does not agree with fp32 in int8: choose auto, bf16 or fp32")
            used.add("int8" if module.runtime else set_precision(module, precision, device))
        elif isinstance(module, BiLSTMWords):
            used.add(set_precision(module, "auto" if wants_int8 else precision, device))
        elif isinstance(module, ConceptHead):
            by_term = module.settings.vector_for_each == "term"
            uses_faiss = by_term and not wants_int8 and device.type == "cpu" and find_spec("faiss")
            module.shortlist = _faiss_shortlist(module.vectors) if uses_faiss else shortlist(module.vectors, wants_int8)
    return "+".join(sorted(used)) or "fp32"


def shortlist(vectors: Tensor, allow_int8: bool = True) -> Shortlist:
    worth_it = vectors.device.type == "cpu" and has_vnni() and len(vectors) > _FEW_ROWS
    return int8_shortlist(vectors) if allow_int8 and worth_it else exact_shortlist(vectors.detach())


def _faiss_shortlist(vectors: Tensor) -> Shortlist:
    import faiss

    rows = vectors.detach().numpy()
    return lambda queries, k: torch.from_numpy(faiss.knn(queries.numpy(), rows, k, faiss.METRIC_INNER_PRODUCT)[1])
