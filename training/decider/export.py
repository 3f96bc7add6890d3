"""Writes the adapter, and an ONNX graph that holds the head but only names the encoder's weights.

avatar/deciders/model.py supplies those, adapted and quantised.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from training.decider.network import EPSILON, HEADS, LAYERS, WIDTH, Network

_FUSED = "com.microsoft"  # ONNX Runtime's own operators


class _Graph:
    def __init__(self, network: Network) -> None:
        self._frozen = network.frozen
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []

    def node(self, operator: str, *inputs: str, output: str = "", **attributes) -> str:
        output = output or f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def own(self, name: str, array: np.ndarray) -> str:
        self.weights.append(numpy_helper.from_array(array, name))
        return name

    def supplied(self, name: str, shape: Sequence[int], kind: int = TensorProto.FLOAT) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def linear(self, name: str, x: str) -> str:
        outputs, inputs = self._frozen[f"{name}.weight"].shape
        weight = self.supplied(f"{name}.weight", (inputs, outputs), TensorProto.INT8)
        scale = self.supplied(f"{name}.weight.scale", (outputs,))
        bias = self.supplied(f"{name}.bias", (outputs,))
        return self.node("DynamicQuantizeMatMul", x, weight, scale, "", bias, domain=_FUSED)

    def norm(self, block: str, x: str) -> str:
        parts = (self.supplied(f"{block}.LayerNorm.{p}", (WIDTH,)) for p in ("weight", "bias"))
        return self.node("LayerNormalization", x, *parts, epsilon=EPSILON)

    def layer(self, layer: str, x: str) -> str:
        parts = (self.linear(f"{layer}.attention.self.{p}", x) for p in ("query", "key", "value"))
        attended = self.node("MultiHeadAttention", *parts, num_heads=HEADS, domain=_FUSED)
        attended = self.linear(f"{layer}.attention.output.dense", attended)
        x = self.norm(f"{layer}.attention.output", self.node("Add", x, attended))
        wide = self.node("Gelu", self.linear(f"{layer}.intermediate.dense", x), domain=_FUSED)
        narrow = self.linear(f"{layer}.output.dense", wide)
        return self.norm(f"{layer}.output", self.node("Add", x, narrow))


def export(network: Network, labels: Mapping[str, Sequence[str]], folder: Path) -> None:
    adapter = {
        f"{name}.{part}": values.detach().half().numpy()
        for name, matrix in network.matrices.items()
        for part, values in matrix.named_parameters()
    }
    np.savez_compressed(folder / "adapter.npz", **adapter)

    graph = _Graph(network)
    x = graph.norm("embeddings", "embedded")
    for layer in range(LAYERS):
        x = graph.layer(f"encoder.layer.{layer}", x)
    pooled = graph.node("ReduceMean", x, axes=[1], keepdims=0)
    for question, head in network.heads.items():
        parts = (
            graph.own(f"{question}.{n}", p.detach().numpy()) for n, p in head.named_parameters()
        )
        graph.node("Softmax", graph.node("Gemm", pooled, *parts, transB=1), output=question)

    def floats(name: str, *shape: int | str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    model = helper.make_model(
        helper.make_graph(
            graph.nodes,
            "decider",
            [floats("embedded", 1, "tokens", WIDTH), *graph.inputs],
            [floats(question, 1, len(names)) for question, names in labels.items()],
            graph.weights,
        ),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
        model_version=1,
    )
    helper.set_model_props(model, {"labels": json.dumps(labels)})
    (folder / "graph.onnx").write_bytes(model.SerializeToString())
