"""A torch network as an ONNX policy."""

import io
import warnings
from collections.abc import Mapping, Sequence

import onnx
import torch

from visloco.runtime.policy.contract import input_shape
from visloco.runtime.policy.metadata import KEY, Metadata


def export(
    network: torch.nn.Module,
    inputs: Sequence[str],
    outputs: Sequence[str],
    metadata: Metadata,
    properties: Mapping[str, str] | None = None,
) -> bytes:
    """`inputs` and `outputs` name the arguments and results of `forward`, in order.

    `properties` are further keys for the file's ONNX metadata.
    """
    example = tuple(torch.zeros(1, *input_shape(name, len(metadata.mounts))) for name in inputs)
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but it takes a fraction of a second and training runs it often.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            example,
            buffer,  # type: ignore[arg-type]
            input_names=inputs,
            output_names=outputs,
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    # Tracing leaves some shapes open, and the daemon checks them.
    for output, result in zip(model.graph.output, network(*example), strict=True):
        shape = output.type.tensor_type.shape
        shape.ClearField("dim")
        for size in result.shape:
            shape.dim.add().dim_value = size
    onnx.helper.set_model_props(model, {KEY: metadata.model_dump_json(), **(properties or {})})
    return bytes(model.SerializeToString())
