"""A blind policy that always takes the neutral footholds: enough for level ground, and no more."""

import numpy as np

from visloco.runtime.policy.metadata import KEY, describe

BODY = (0.37, 0, 0, 0, 0, 0, 1, 1)


class Constant:
    scored, can_trot = False, True

    def decide(self, observation, decision):
        decision["foothold"], decision["body"] = 0, BODY


def write_constant_policy(path, **metadata):
    from onnx import TensorProto, helper, numpy_helper, save

    values = {"foothold": np.zeros((1, 4, 2), np.float32), "body": np.array([BODY], np.float32)}
    nodes = [
        helper.make_node("Constant", [], [name], value=numpy_helper.from_array(v))
        for name, v in values.items()
    ]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, v.shape) for name, v in values.items()]
    graph = helper.make_graph(nodes, "constant", [], outputs)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {KEY: describe("a test", **metadata).model_dump_json()})
    save(model, path)
    return path
