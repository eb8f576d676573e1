"""The loader's refusals, `visloco policy check`, and docs/policy.md."""

import json
import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from daemons import visloco
from onnx import TensorProto, helper, numpy_helper, save

from visloco.policies.check import examine, make_up
from visloco.runtime.action_ranges import BODY_RANGES
from visloco.runtime.config import Settings
from visloco.runtime.errors import InputError
from visloco.runtime.policy import network as loader
from visloco.runtime.policy.contract import Decision, Observation, input_shape
from visloco.runtime.policy.metadata import KEY, Metadata, describe
from visloco.runtime.policy.network import load_policy
from visloco.runtime.policy.shipped import shipped_policies
from visloco.runtime.record_types import blank
from visloco.runtime.toml_file import validate
from visloco.sim_backend.evaluation.trial import Trial, run_trial

DOCS = (Path(__file__).parents[2] / "docs" / "policy.md").read_text()
STATE = ("state", TensorProto.FLOAT, [1, 49])
OUTPUTS = {"foothold": np.zeros((1, 4, 2), np.float32), "body": np.float32([[0.35, 0, 0, 0, 0, 0, 1, 1]])}


def model(inputs=(STATE,), outputs=OUTPUTS, text=None, **metadata):
    graph = helper.make_graph(
        [helper.make_node("Identity", [f"{name}_value"], [name]) for name in outputs],
        "test",
        [helper.make_tensor_value_info(*tensor) for tensor in inputs],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, v.shape) for name, v in outputs.items()],
        [numpy_helper.from_array(value, f"{name}_value") for name, value in outputs.items()],
    )
    built = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    if text != "":
        helper.set_model_props(built, {KEY: text or json.dumps(describe("a test").model_dump() | metadata)})
    return built


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my.onnx"


def refusal(path, settings=None):
    with pytest.raises(InputError) as caught:
        load_policy(str(path), settings or Settings())
    assert str(path) in str(caught.value)
    assert "\n" not in str(caught.value)
    return str(caught.value).replace(str(path), "")


@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        ({"text": ""}, "no `visloco` metadata"),
        ({"text": "{"}, "Invalid JSON"),
        ({"text": '{"format_version": 3}'}, "format_version is 3; this version reads 1 to 2"),
        ({"robot": "go2"}, "for the robot go2, not laikago"),
        ({"mounts": {}}, "front camera is missing"),
        ({"policy_hz": 50}, "policy_hz is 50; this version needs 20"),
        ({"control_hz": 500}, "control_hz is 500"),
        ({"image_size": [24, 32]}, "image_size"),
        ({"body_ranges": BODY_RANGES | {"height_m": (0.1, 0.5)}}, "body_ranges"),
        ({"gaits": []}, "gaits"),
        ({"gaits": ["gallop"]}, "unknown gait 'gallop'"),
        ({"mount_tolerance_m": math.nan}, "finite"),
        ({"mounts": {"front": {"position_m": [0, 0, 0], "rotation": [[1, 0, 0]]}}}, "mounts.front.rotation"),
        ({"inputs": [("lidar", TensorProto.FLOAT, [1, 9])]}, "unknown input 'lidar'; choose from depth"),
        ({"inputs": [("state", TensorProto.FLOAT, [1, 48])]}, "must be float32 of shape [1, 49]"),
        ({"inputs": [("state", TensorProto.FLOAT, [49])]}, "must be float32 of shape [1, 49]"),
        ({"inputs": [("state", TensorProto.DOUBLE, [1, 49])]}, "not tensor(double)"),
        ({"inputs": [("state", TensorProto.FLOAT, [8, 49])]}, "must be float32 of shape [1, 49]"),
        ({"outputs": {"body": OUTPUTS["body"]}}, "either `scores` or `foothold`"),
        ({"outputs": OUTPUTS | {"scores": np.zeros((1, 4, 21, 17), np.float32)}}, "either `scores` or"),
        ({"outputs": OUTPUTS | {"value": np.zeros((1, 1), np.float32)}}, "unknown output 'value'"),
        ({"outputs": OUTPUTS | {"body": np.zeros((2, 8), np.float32)}}, "must be float32 of shape [1, 8]"),
    ],
)
def test_a_model_that_breaks_the_contract_is_refused(path, flaw, reason):
    save(model(**flaw), path)
    assert reason in refusal(path)


def test_a_file_that_is_no_model_is_refused(path, monkeypatch):
    assert "No such file" in refusal(path)
    assert "directory" in refusal(path.parent)
    for content in (b"", b"version https://git-lfs", model().SerializeToString()[:200]):
        path.write_bytes(content)
        assert "not a complete ONNX model" in refusal(path)
    monkeypatch.setattr(loader, "MAX_BYTES", 100)
    assert "MB at most" in refusal(path)


def test_weights_outside_the_file_are_refused(path, monkeypatch):
    """They would escape the file's digest, and depend on the working directory."""
    monkeypatch.chdir(path.parent)
    save(model(), path, save_as_external_data=True, location="my.data", size_threshold=0)
    assert "external_data=False" in refusal(path)


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(InputError, match=r"unknown policy 'stok'; choose from .*stock"):
        load_policy("stok", Settings())


def test_mounts_are_held_to_the_tolerance(path):
    save(model(mount_tolerance_deg=5), path)
    pitch_deg = Settings().camera.front.pitch_deg
    near, far = (validate({"camera": {"front": {"pitch_deg": pitch_deg + by}}}, Settings) for by in (4, 6))
    load_policy(str(path), near)
    assert "camera.front is 0.000 m and 6°" in refusal(path, far)


def test_an_open_batch_dimension_is_accepted(path):
    save(model(inputs=[("state", TensorProto.FLOAT, ["batch", 49])]), path)
    decision = blank(Decision)
    load_policy(str(path), Settings()).decide(blank(Observation), decision)
    assert decision["body"].tolist() == OUTPUTS["body"][0].tolist()


@pytest.mark.parametrize("name", shipped_policies())
def test_a_network_follows_its_records_as_they_change(name):
    network, random = load_policy(name, Settings()), np.random.default_rng(0)
    session = loader.open_session(network.path.read_bytes(), network.path)
    pairs = [(blank(Observation), blank(Decision)) for _ in range(2)]
    for observation, decision in (pairs[0], pairs[0], pairs[1], pairs[0]):
        make_up(observation, random)
        network.decide(observation, decision)
        inputs = {key: observation[key][None, : input_shape(key, cameras=2)[0]] for key in network.inputs}
        plain = session.run(network.outputs, inputs)
        for key, result in zip(network.outputs, plain, strict=True):
            np.testing.assert_array_equal(decision[key], result[0])


def test_the_checkup_finds_outputs_out_of_range_or_not_finite(path):
    save(model(outputs=OUTPUTS | {"body": np.float32([[0.5, 0, 0, 0, 0, 0, 1, 0]])}), path)
    assert examine(load_policy(str(path), Settings())).clamped == ["dwell_scale", "height_m"]
    save(model(outputs=OUTPUTS | {"body": np.full((1, 8), np.nan, np.float32)}), path)
    result = visloco("policy", "check", path)
    assert result.returncode == 2
    assert result.stderr == f"error: {path}: its `body` is not finite for an ordinary observation\n"


def test_the_documented_example_exports_a_policy_that_crosses_gaps(path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(path.parent)
    exec(re.search(r"```python\n(.*?)```", DOCS, re.DOTALL)[1], {})
    report = json.loads(visloco("policy", "check", "my.onnx", "--json").stdout)
    assert (report["inputs"], report["outputs"], report["clamped"]) == (["ground"], ["scores", "body"], [])
    assert 0 < report["p50_us"] <= report["p99_us"]
    assert any(run_trial(Trial("gaps", seed, Settings(), str(path))).success for seed in range(3))


def test_the_docs_give_every_tensor_range_and_key():
    shapes = {name: input_shape(name, cameras="cameras") for name in Observation.layout.names}
    shapes |= {name: Decision.layout[name].shape for name in Decision.layout.names}
    for name, shape in shapes.items():
        assert f"| `{name}` | {', '.join(map(str, shape))} |" in DOCS
    for index, (name, (low, high)) in enumerate(BODY_RANGES.items()):
        assert f"| {index} | `{name}` | {low:g} to {high:g} |" in DOCS.replace("−", "-")
    assert all(f"`{key}`" in DOCS for key in Metadata.model_fields)


def test_onnxruntime_s_telemetry_is_off_before_it_loads():
    program = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
seen = []
sys.addaudithook(lambda event, about: event == "import" and about[0] == "onnxruntime"
                 and seen.append(os.environ.get("ORT_DISABLE_TELEMETRY")))
import visloco.runtime.policy.network
print(seen)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "['1']\n"
