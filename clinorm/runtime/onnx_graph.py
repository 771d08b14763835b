"""A BERT, RoBERTa or XLM-R encoder as an int8 ONNX graph.

The graph is written straight from the weights, which takes milliseconds where an export takes seconds. Activations
get one scale a token, so a text's result does not depend on what shares its batch.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from clinorm.modeling.weights_8bit import quantize_rows

_FUSED = "com.microsoft"
_HEADS_FIRST = [0, 2, 1, 3]
_GELU_MINIMUM = 0.17
_GELU_ZERO_POINT = 32


def is_supported(config: Any) -> bool:
    return (
        config.model_type in ("bert", "roberta", "xlm-roberta", "camembert")
        and config.hidden_act == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not getattr(config, "is_decoder", False)
    )


class _Graph:
    def __init__(self, weight_levels: int, damping: Mapping[nn.Module, Tensor]) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._weight_levels, self._damping = weight_levels, damping

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node and return its output's name. An input that is not a name is a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [output := f"n{len(self.nodes)}"], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        array = value.detach().contiguous().numpy() if isinstance(value, Tensor) else np.asarray(value)
        self.constants.append(numpy_helper.from_array(array, name := f"c{len(self.constants)}"))
        return name

    def quantize(self, tokens: str, after_gelu: bool = False) -> tuple[str, str, int]:
        """(tokens, units) floats as uint8, with their (tokens, 1) scales and their zero point."""
        if after_gelu:  # almost all positive, so most of the range goes above zero
            zero, peak, least = _GELU_ZERO_POINT, self.op("ReduceMax", tokens, [1]), _GELU_MINIMUM / _GELU_ZERO_POINT
        else:
            zero, peak, least = 128, self.op("ReduceMax", self.op("Abs", tokens), [1]), 1e-8
        scales = self.op("Max", self.op("Div", peak, np.float32(255 - zero)), np.float32(least))
        flat = self.op("Squeeze", scales, [1])
        zeros = self.op("Expand", np.uint8(zero), self.op("Shape", flat))
        return self.op("QuantizeLinear", tokens, flat, zeros, axis=0), scales, zero

    def product(self, quantized: tuple[str, str, int], weight: Tensor) -> str:
        values, scales, zero = quantized
        weights, units = quantize_rows(weight, self._weight_levels)
        inputs = (values, weights.T, np.float32(1), units[:, 0], np.uint8(zero))
        return self.op("Mul", self.op("MatMulIntegerToFloat", *inputs, domain=_FUSED), scales)

    def products(self, tokens: str, *layers: nn.Linear) -> list[str]:
        """Without their biases. Damped inputs are made up for in the weights, so only the rounding changes."""
        damping = self._damping.get(layers[0])
        quantized = self.quantize(tokens if damping is None else self.op("Mul", tokens, 1 / damping))
        return [self.product(quantized, part.weight if damping is None else part.weight * damping) for part in layers]

    def attend(self, tokens: str, block: Any, shape: str) -> str:
        """Plain nodes, which beat the fused MultiHeadAttention on sentences. `shape` is (batch, pieces, heads, size).

        The keys' bias cancels in the softmax. The values' bias passes through it whole, and is left to the caller.
        """
        queries, keys, values = self.products(tokens, block.query, block.key, block.value)
        queries, keys, values = (
            self.op("Transpose", self.op("Reshape", part, shape), perm=_HEADS_FIRST)
            for part in (self.op("Add", queries, block.query.bias), keys, values)
        )
        scores = self.op("FusedMatMul", queries, keys, transB=1, alpha=block.attention_head_size**-0.5, domain=_FUSED)
        context = self.op("MatMul", self.op("Softmax", self.op("Add", scores, "padding")), values)
        return self.op("Flatten", self.op("Transpose", context, perm=_HEADS_FIRST), axis=2)

    def add_and_normalize(self, update: str, bias: Tensor, tokens: str, norm: Any) -> str:
        """Three nodes, because the fused SkipLayerNormalization is seven times slower on a CPU."""
        total = self.op("Add", self.op("Add", update, bias), tokens)
        return self.op("LayerNormalization", total, norm.weight, norm.bias, epsilon=norm.eps)


def layers_graph(model: Any, saturates: bool, damping: Mapping[nn.Module, Tensor]) -> bytes:
    """From `embeddings` (batch, pieces, hidden) and `padding` (batch, 1, 1, pieces: 0 or -inf) to `states`.

    Without VNNI, products of full-range bytes overflow, so where the CPU `saturates` the weights get 7 bits.
    `damping` has, for any query and intermediate layers, the factors by which their inputs' units are divided.
    """
    graph = _Graph(63 if saturates else 127, damping)
    config = model.config
    shape = graph.op("Shape", "embeddings")
    by_head = graph.op("Concat", graph.op("Shape", "embeddings", end=2), [config.num_attention_heads, -1], axis=0)
    tokens = graph.op("Flatten", "embeddings", axis=2)
    for layer in model.encoder.layer:
        attention, output = layer.attention.self, layer.attention.output
        update = graph.product(graph.quantize(graph.attend(tokens, attention, by_head)), output.dense.weight)
        tokens = graph.add_and_normalize(update, output.dense(attention.value.bias), tokens, output.LayerNorm)
        [inner] = graph.products(tokens, layer.intermediate.dense)
        inner = graph.op("BiasGelu", inner, layer.intermediate.dense.bias, domain=_FUSED)
        update = graph.product(graph.quantize(inner, after_gelu=True), layer.output.dense.weight)
        tokens = graph.add_and_normalize(update, layer.output.dense.bias, tokens, layer.output.LayerNorm)
    graph.nodes.append(helper.make_node("Reshape", [tokens, shape], ["states"]))
    inputs = [
        helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, ["batch", "pieces", config.hidden_size]),
        helper.make_tensor_value_info("padding", TensorProto.FLOAT, ["batch", 1, 1, "pieces"]),
    ]
    outputs = [helper.make_tensor_value_info("states", TensorProto.FLOAT, None)]
    proto = helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid(_FUSED, 1)]
    return bytes(helper.make_model(proto, ir_version=10, opset_imports=opsets).SerializeToString())
