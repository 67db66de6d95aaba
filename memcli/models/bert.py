"""Converts a safetensors BERT checkpoint to an int8 ONNX graph, without torch.

The graph's inputs are `input_ids`, `attention_mask` and `token_type_ids`. Its output depends on the checkpoint's head:
a vector per token (no head), or logits per text or per token (sequence or token classification).
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open

_CONTRIB_DOMAIN = "com.microsoft"
# Without VNNI, x86 accumulates pairs of products in 16 bits, which overflows if weights use the full int8 range.
_MAX_QUANTIZED_WEIGHT = 64

Array = NDArray[Any]


def convert_checkpoint(checkpoint: Path, config: Mapping[str, Any]) -> bytes:
    """Return the serialised ONNX graph of `checkpoint`. Raises `SafetensorError` if it is corrupt or lacks a tensor."""
    with safe_open(checkpoint, "np") as tensors:
        names = set(tensors.keys())

        def load_weight(name: str) -> Array:
            return np.asarray(tensors.get_tensor(f"bert.{name}" if f"bert.{name}" in names else name), np.float32)

        builder = _GraphBuilder(load_weight, config)
        head = " ".join(config.get("architectures") or [])
        return builder.serialise_model(
            builder.add_network(per_text="ForSequenceClass" in head, per_token="ForTokenClass" in head)
        )


def _quantize_rows(matrix: Array, max_value: int) -> tuple[Array, Array]:
    """Return `matrix` quantized to int8 values of at most `max_value` in magnitude, and the scale of each row."""
    scales = np.maximum(np.maximum(matrix.max(axis=1), -matrix.min(axis=1)), 1e-12) / np.float32(max_value)
    scaled_matrix = matrix / scales[:, None]
    return np.rint(scaled_matrix, out=scaled_matrix).astype(np.int8), scales


class _GraphBuilder:
    """Builds an ONNX graph. Each `add` method appends nodes and returns the name of their output."""

    def __init__(self, load_weight: Callable[[str], Array], config: Mapping[str, Any]) -> None:
        self._load_weight = load_weight
        self._layer_count = int(config["num_hidden_layers"])
        self._head_count = int(config["num_attention_heads"])
        self._epsilon = float(config.get("layer_norm_eps", 1e-12))
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add_network(self, *, per_text: bool, per_token: bool) -> str:
        mask = self._add_node("Cast", "attention_mask", to=TensorProto.INT32)
        hidden_states = self._add_embeddings()
        for layer in range(self._layer_count):
            # Sequence classification uses only the first token, so the last layer skips the other tokens.
            query_states = (
                self._add_first_token_gather(hidden_states)
                if per_text and layer == self._layer_count - 1
                else hidden_states
            )
            hidden_states = self._add_layer(f"encoder.layer.{layer}", query_states, hidden_states, mask)
        if per_text:
            pooled_output = self._add_node("Tanh", self._add_float_dense("pooler.dense", hidden_states))
            return self._add_node("Flatten", self._add_float_dense("classifier", pooled_output))
        return self._add_float_dense("classifier", hidden_states) if per_token else hidden_states

    def serialise_model(self, output_name: str) -> bytes:
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "tokens"])
            for name in ("input_ids", "attention_mask", "token_type_ids")
        ]
        outputs = [helper.make_tensor_value_info(output_name, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB_DOMAIN, 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())

    def _add_embeddings(self) -> str:
        # The word embedding table is most of a multilingual model's size, so it is quantized too.
        table, scales = _quantize_rows(self._load_weight("embeddings.word_embeddings.weight"), 127)
        rows = self._add_node("Cast", self._add_node("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        word_embeddings = self._add_node("Mul", rows, self._add_node("Gather", scales[:, None], "input_ids"))
        length = self._add_node("Shape", "input_ids", start=1)
        position_embeddings = self._add_node(
            "Slice", self._load_weight("embeddings.position_embeddings.weight"), np.zeros(1, np.int64), length
        )
        type_embeddings = self._add_node(
            "Gather", self._load_weight("embeddings.token_type_embeddings.weight"), "token_type_ids"
        )
        return self._add_skip_layer_norm(
            "embeddings", self._add_node("Add", word_embeddings, position_embeddings), type_embeddings
        )

    def _add_layer(self, name: str, query_states: str, hidden_states: str, mask: str) -> str:
        query = self._add_quantized_dense(f"{name}.attention.self.query", query_states)
        key = self._add_quantized_dense(f"{name}.attention.self.key", hidden_states)
        value = self._add_quantized_dense(f"{name}.attention.self.value", hidden_states)
        attention_output = self._add_node(
            "MultiHeadAttention", query, key, value, "", mask, domain=_CONTRIB_DOMAIN, num_heads=self._head_count
        )
        attention_output = self._add_quantized_dense(f"{name}.attention.output.dense", attention_output)
        attention_states = self._add_skip_layer_norm(f"{name}.attention.output", attention_output, query_states)
        intermediate = self._add_node(
            "Gelu", self._add_quantized_dense(f"{name}.intermediate.dense", attention_states), domain=_CONTRIB_DOMAIN
        )
        return self._add_skip_layer_norm(
            f"{name}.output", self._add_quantized_dense(f"{name}.output.dense", intermediate), attention_states
        )

    def _add_first_token_gather(self, hidden_states: str) -> str:
        return self._add_node("Gather", hidden_states, np.zeros(1, np.int64), axis=1)

    def _add_quantized_dense(self, name: str, input_name: str) -> str:
        matrix, scales = _quantize_rows(self._load_weight(f"{name}.weight"), _MAX_QUANTIZED_WEIGHT)
        bias = self._load_weight(f"{name}.bias")
        return self._add_node("DynamicQuantizeMatMul", input_name, matrix.T, scales, "", bias, domain=_CONTRIB_DOMAIN)

    def _add_float_dense(self, name: str, input_name: str) -> str:
        product = self._add_node("MatMul", input_name, self._load_weight(f"{name}.weight").T)
        return self._add_node("Add", product, self._load_weight(f"{name}.bias"))

    def _add_skip_layer_norm(self, name: str, input_name: str, skip: str) -> str:
        scale, bias = self._load_weight(f"{name}.LayerNorm.weight"), self._load_weight(f"{name}.LayerNorm.bias")
        return self._add_node(
            "SkipLayerNormalization", input_name, skip, scale, bias, domain=_CONTRIB_DOMAIN, epsilon=self._epsilon
        )

    def _add_node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Append an `operator` node.

        Each of `inputs` is an output name, "" for an omitted input, or a constant array.
        """
        names = [operand if isinstance(operand, str) else self._add_constant(operand) for operand in inputs]
        output_name = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output_name], **attributes))
        return output_name

    def _add_constant(self, array: Array) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name
