"""Loads an ONNX policy, refuses one that does not fit, and runs it."""

import hashlib
import os
import re
from pathlib import Path

import numpy as np
import onnxruntime

from visloco.runtime.config import Settings
from visloco.runtime.errors import InputError
from visloco.runtime.policy.contract import Decision, Observation, input_shape
from visloco.runtime.policy.metadata import read_metadata
from visloco.runtime.policy.shipped import check_intact, find_policy
from visloco.runtime.record_types import blank

MAX_BYTES = 64 * 2**20
MAX_REASON_LENGTH = 300
IMAGE_INPUTS = {"depth", "valid"}


def read_model(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            model = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(model) > MAX_BYTES:
        raise InputError(f"{path}: a policy may have {MAX_BYTES // 2**20} MB at most")
    check_intact(model, path)
    return model


def _reason(error: Exception) -> str:
    """onnxruntime's message, on one line, without its codes and its source locations."""
    if re.search(f"model_path|external data|{os.devnull}", str(error), re.IGNORECASE):
        return "its weights are in another file; export it with external_data=False"
    words = re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : |/\S+:\d+ [^(]*\([^)]*\)", "", str(error)).split()
    return " ".join(words)[:MAX_REASON_LENGTH]


def open_session(model: bytes, path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # A pool's idle threads would spin.
    options.log_severity_level = 4  # It logs only what is fatal.
    # The weights that run must be those that are hashed and recorded. By default onnxruntime takes weights
    # that lie in a second file from the working directory, so it is sent where no file can be.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    try:
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # The errors of onnxruntime share no narrower base.
        raise InputError(
            f"{path}: not a complete ONNX model that onnxruntime can load: {_reason(error)}"
        ) from error


class Network:
    """An ONNX model whose inputs and outputs are fields of an Observation and a Decision."""

    def __init__(self, model: bytes, path: Path) -> None:
        self.path, self.sha256 = path, hashlib.sha256(model).hexdigest()
        self._session = open_session(model, path)
        self.metadata = read_metadata(self._session.get_modelmeta().custom_metadata_map, path)
        cameras = len(self.metadata.mounts)
        input_shapes = {name: input_shape(name, cameras) for name in Observation.layout.names or ()}
        output_shapes = {name: Decision.layout[name].shape for name in Decision.layout.names or ()}
        self._shapes = input_shapes | output_shapes
        self.inputs = self._checked_names("input", self._session.get_inputs(), input_shapes)
        self.outputs = self._checked_names("output", self._session.get_outputs(), output_shapes)
        if sorted(self.outputs) not in (["body", "scores"], ["body", "foothold"]):
            raise InputError(f"{path}: a policy gives `body`, and either `scores` or `foothold`")
        self.scored, self.can_trot = "scores" in self.outputs, "trot" in self.metadata.gaits
        try:
            self._bind(blank(Observation), blank(Decision))
            self.decide(self._observation, self._decision)
        except Exception as error:
            raise self.failure(error) from error

    def failure(self, error: Exception) -> InputError:
        return InputError(f"{self.path}: the model fails to run: {_reason(error)}")

    def _checked_names(
        self, role: str, tensors: list[onnxruntime.NodeArg], known: dict[str, tuple[int, ...]]
    ) -> list[str]:
        for tensor in tensors:
            if tensor.name not in known:
                raise InputError(
                    f"{self.path}: unknown {role} {tensor.name!r}; choose from {', '.join(known)}"
                )
            shape = [1, *known[tensor.name]]
            batch = [size if isinstance(size, int) else 1 for size in tensor.shape[:1]]  # It may be open.
            if tensor.type != "tensor(float)" or batch + tensor.shape[1:] != shape:
                raise InputError(
                    f"{self.path}: {role} {tensor.name!r} must be float32 of shape {shape}, "
                    f"not {tensor.type} of shape {tensor.shape}"
                )
        return [tensor.name for tensor in tensors]

    def _bind(self, observation: Observation, decision: Decision) -> None:
        self._observation, self._decision = observation, decision  # This keeps their memory alive.
        self._binding = binding = self._session.io_binding()
        for bind, record, names in (
            (binding.bind_input, observation, self.inputs),
            (binding.bind_output, decision, self.outputs),
        ):
            for name in names:
                bind(name, "cpu", 0, np.float32, (1, *self._shapes[name]), getattr(record, name).ctypes.data)

    def decide(self, observation: Observation, decision: Decision) -> None:
        """Reads and writes the records in place, so it is quickest when given the same two each time."""
        if observation is not self._observation or decision is not self._decision:
            self._bind(observation, decision)
        self._session.run_with_iobinding(self._binding)


def load_policy(name_or_path: str, settings: Settings) -> Network:
    """A shipped policy by its name, or a file. It must have been trained for this robot and its cameras."""
    path = find_policy(name_or_path, settings.robot.name)
    network = Network(read_model(path), path)
    network.metadata.check_robot(settings.robot.name, path)
    if IMAGE_INPUTS.intersection(network.inputs):
        network.metadata.check_same_cameras(settings.camera, path)
    network.metadata.check_mounts(settings.camera, path)
    return network
