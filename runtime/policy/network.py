"""Loads an ONNX policy, refuses one that does not fit, and runs it."""

import hashlib
import re
from importlib.resources import files
from pathlib import Path

import numpy as np
import onnxruntime

from visloco.runtime.config import Settings
from visloco.runtime.errors import InputError, check_name
from visloco.runtime.legacy_records import AnyRecord, blank
from visloco.runtime.policy.contract import Decision, Observation, input_shape
from visloco.runtime.policy.metadata import read_metadata

MAX_BYTES = 64 * 2**20


def shipped_policies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("visloco.policies.shipped"))).glob("*.onnx"))}


def find_policy(name_or_path: str) -> Path:
    path, shipped = Path(name_or_path), shipped_policies()
    if name_or_path.lower() in shipped or not (path.suffix or "/" in name_or_path or path.is_file()):
        return shipped[check_name("policy", name_or_path, shipped)]
    return path


def read_model(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            model = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(model) > MAX_BYTES:
        raise InputError(f"{path}: a policy may have {MAX_BYTES // 2**20} MB at most")
    return model


def _reason(error: Exception) -> str:
    """onnxruntime's message, on one line, without its codes and its source locations."""
    if re.search("model_path|external data", str(error), re.IGNORECASE):
        return "its weights are in another file; export it with external_data=False"
    words = re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : |/\S+:\d+ [^(]*\([^)]*\)", "", str(error)).split()
    return " ".join(words)[:300]


def open_session(model: bytes, path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # a pool's idle threads would spin
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise InputError(
            f"{path}: not a complete ONNX model that onnxruntime can load: {_reason(error)}"
        ) from error


class Network:
    """An ONNX model whose inputs and outputs are fields of Observation.layout and Decision.layout."""

    def __init__(self, model: bytes, path: Path) -> None:
        self.path, self.sha256 = path, hashlib.sha256(model).hexdigest()
        self._session = open_session(model, path)
        self.metadata = read_metadata(self._session.get_modelmeta().custom_metadata_map, path)
        self._shapes: dict[str, list[int]] = {}
        self.inputs = self._names("input", self._session.get_inputs(), Observation.layout)
        self.outputs = self._names("output", self._session.get_outputs(), Decision.layout)
        if sorted(self.outputs) not in (["body", "scores"], ["body", "foothold"]):
            raise InputError(f"{path}: a policy gives `body`, and either `scores` or `foothold`")
        self.scored = "scores" in self.outputs
        try:
            self._bind(blank(Observation.layout), blank(Decision.layout))
            self.decide(self._observation, self._decision)
        except Exception as error:
            raise self.failure(error) from error

    def failure(self, error: Exception) -> InputError:
        return InputError(f"{self.path}: the model fails to run: {_reason(error)}")

    def _names(self, role: str, tensors: list[onnxruntime.NodeArg], known: np.dtype[np.void]) -> list[str]:
        for tensor in tensors:
            if tensor.name not in (known.names or ()):
                choices = ", ".join(known.names or ())
                raise InputError(f"{self.path}: unknown {role} {tensor.name!r}; choose from {choices}")
            shape = [
                1,
                *(
                    input_shape(tensor.name, len(self.metadata.mounts))
                    if role == "input"
                    else known[tensor.name].shape
                ),
            ]
            self._shapes[tensor.name] = shape
            batch = [size if isinstance(size, int) else 1 for size in tensor.shape[:1]]  # it may be open
            if tensor.type != "tensor(float)" or batch + tensor.shape[1:] != shape:
                raise InputError(
                    f"{self.path}: {role} {tensor.name!r} must be float32 of shape {shape}, "
                    f"not {tensor.type} of shape {tensor.shape}"
                )
        return [tensor.name for tensor in tensors]

    def _bind(self, observation: AnyRecord, decision: AnyRecord) -> None:
        self._observation, self._decision = observation, decision  # this keeps their memory alive
        self._binding = binding = self._session.io_binding()
        for bind, record, names in (
            (binding.bind_input, observation, self.inputs),
            (binding.bind_output, decision, self.outputs),
        ):
            for name in names:
                bind(name, "cpu", 0, np.float32, self._shapes[name], record[name].ctypes.data)

    def decide(self, observation: AnyRecord, decision: AnyRecord) -> None:
        """Reads and writes the records in place, so it is quickest when given the same two each time."""
        if observation is not self._observation or decision is not self._decision:
            self._bind(observation, decision)
        self._session.run_with_iobinding(self._binding)


def load_policy(name_or_path: str, settings: Settings) -> Network:
    """A shipped policy by its name, or a file. It must have been trained for the cameras' mounts."""
    path = find_policy(name_or_path)
    network = Network(read_model(path), path)
    network.metadata.check_mounts(settings.camera, path)
    return network
