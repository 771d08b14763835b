"""int8 inference on the CPU, used only where it agrees with fp32."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import onnxruntime
import torch
from torch import Tensor, nn

from clinorm.modeling.backbone import Backbone, Batch
from clinorm.modeling.batching import pad_ids
from clinorm.modeling.concept_search import Shortlist, blockwise_shortlist
from clinorm.runtime.onnx_graph import is_supported, layers_graph

_BATCHES_A_THREAD = 24
_LEAST_AGREEMENT = 0.99
_PROBES = (
    "Varón de 64 años que acude por disnea de esfuerzo y tos seca; niega fiebre.",
    "La biopsia confirma un adenocarcinoma poco diferenciado (pT3 N1).",
    "No chest pain.",
)

onnxruntime.disable_telemetry_events()


def has_vnni() -> bool:
    return bool(torch.cpu._is_vnni_supported())


class Int8Runtime:
    """Each core runs batches of its own, which scales better than sharing each batch among them."""

    def __init__(self, backbone: Backbone, damping: Mapping[nn.Module, Tensor]) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # every batch has another shape
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        graph = layers_graph(backbone.model, not has_vnni(), damping)
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._embeddings = backbone.model.embeddings

    def __call__(self, batches: Sequence[Batch]) -> Iterator[Tensor]:
        threads = torch.get_num_threads()
        # torch's threads spin for a while after each call, so its work and onnxruntime's take long turns.
        for start in range(0, len(batches), threads * _BATCHES_A_THREAD):
            feeds = [
                {
                    "embeddings": self._embeddings(input_ids=ids).detach().numpy(),
                    "padding": mask[:, None, None].log().numpy(),
                }
                for ids, mask in batches[start : start + threads * _BATCHES_A_THREAD]
            ]
            with ThreadPoolExecutor(threads) as pool:
                outputs = list(pool.map(lambda feed: self._session.run(None, feed)[0], feeds))
            yield from map(torch.from_numpy, outputs)


@torch.no_grad()
def checked_runtime(backbone: Backbone) -> Int8Runtime | None:
    """None for an architecture that has no int8 graph, or a model that int8 would harm."""
    if not is_supported(backbone.model.config):
        return None
    rows = [encoding.ids[: backbone.max_pieces] for encoding in map(backbone.tokenizer.encode, _PROBES)]
    ids, mask = pad_ids(rows, backbone.pad_id)
    exact, damping = _probe(backbone, ids, mask)
    center = exact.mean(0)  # what all tokens share would hide any error
    for factors in ({}, damping):  # damping takes time, and only some models need it
        runtime = Int8Runtime(backbone, factors)
        fast = next(runtime([(ids, mask)]))[mask]
        if nn.functional.cosine_similarity(exact - center, fast - center).mean() >= _LEAST_AGREEMENT:
            return runtime
    return None


def _probe(backbone: Backbone, ids: Tensor, mask: Tensor) -> tuple[Tensor, dict[nn.Module, Tensor]]:
    """The fp32 states, and factors that damp the few huge units which, as in XLM-R, would leave the rest no range."""
    damping = {}

    def measure(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        peaks = inputs[0][mask].abs().amax(0)
        damping[layer] = (peaks / peaks.median()).clamp(min=1).sqrt()  # the weights take the other half

    with ExitStack() as hooks:
        for layer in backbone.model.encoder.layer:
            for linear in (layer.attention.self.query, layer.intermediate.dense):
                hooks.enter_context(linear.register_forward_pre_hook(measure))
        return backbone(ids, mask)[mask], damping


def int8_shortlist(vectors: Tensor) -> Shortlist:
    """One scale serves all rows, so the integer products can be ranked as they are."""
    scale = 127 / max(vectors.detach().max(), -vectors.detach().min())
    rows = torch.cat([(block * scale).round().to(torch.int8) for block in vectors.detach().split(8192)])

    def score(queries: Tensor) -> Tensor:
        peaks = queries.abs().amax(1, keepdim=True).clamp(min=1e-8)
        return torch._int_mm((queries * (127 / peaks)).round().to(torch.int8), rows.T)

    return blockwise_shortlist(score, len(rows))
