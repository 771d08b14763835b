"""int8 inference on the CPU, used only where it agrees with fp32."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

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

    def __init__(self, backbone: Backbone) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # every batch has another shape
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        graph = layers_graph(backbone.model, saturates=not has_vnni())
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
    runtime = Int8Runtime(backbone)
    rows = [encoding.ids[: backbone.max_pieces] for encoding in map(backbone.tokenizer.encode, _PROBES)]
    ids, mask = pad_ids(rows, backbone.pad_id)
    exact, fast = backbone(ids, mask)[mask], next(runtime([(ids, mask)]))[mask]
    center = exact.mean(0)  # what all tokens share would hide any error
    agreement = nn.functional.cosine_similarity(exact - center, fast - center).mean()
    return runtime if agreement >= _LEAST_AGREEMENT else None


def int8_shortlist(vectors: Tensor) -> Shortlist:
    """One scale serves all rows, so the integer products can be ranked as they are."""
    scale = 127 / max(vectors.detach().max(), -vectors.detach().min())
    rows = torch.cat([(block * scale).round().to(torch.int8) for block in vectors.detach().split(8192)])

    def score(queries: Tensor) -> Tensor:
        peaks = queries.abs().amax(1, keepdim=True).clamp(min=1e-8)
        return torch._int_mm((queries * (127 / peaks)).round().to(torch.int8), rows.T)

    return blockwise_shortlist(score, len(rows))
