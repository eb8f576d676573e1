"""The weights inside an exported policy, by their torch names. Needs no torch."""

import onnx
from onnx import numpy_helper

from visloco.policies.training.checkpoint import Arrays
from visloco.policies.training.migrations import rename_layers


def read_weights(model: bytes) -> Arrays:
    graph = onnx.load_from_string(model).graph
    weights = {tensor.name: numpy_helper.to_array(tensor).copy() for tensor in graph.initializer}
    for node in graph.node:  # The exporter stores equal tensors once.
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    return rename_layers(weights)


def with_weights(model: bytes, weights: Arrays) -> bytes:
    """The same model with some weights replaced. This is far quicker than exporting it again."""
    edited = onnx.load_from_string(model)
    stored = {tensor.name: tensor for tensor in edited.graph.initializer}
    for name, array in weights.items():
        stored[name].CopyFrom(numpy_helper.from_array(array, name))
    return bytes(edited.SerializeToString())
