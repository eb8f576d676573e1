"""Which policy a name means, and which robots and cameras a policy accepts."""

import json
import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from visloco.cli.check import check
from visloco.runtime.config import Settings
from visloco.runtime.errors import InputError
from visloco.runtime.policy import shipped
from visloco.runtime.policy.contract import Decision, Observation
from visloco.runtime.policy.metadata import KEY, describe
from visloco.runtime.policy.network import load_policy
from visloco.runtime.record_types import blank
from visloco.runtime.toml_file import validate

SIDE = {"position_m": [0.0, 0.1, 0.0], "pitch_deg": 45, "yaw_deg": 90}


def settings_with(robot="laikago", **cameras):
    return validate({"robot": robot, "camera": cameras}, Settings)


def write_policy(path, metadata, reads="state", shape=(49,), **saving):
    """Every number of its `body` is the sum of its input."""
    size = int(np.prod(shape))
    weights = {"ones": np.ones((size, 8), np.float32), "zeros": np.zeros((1, 4, 2), np.float32)}
    nodes = [
        helper.make_node("Flatten", [reads], ["flat"]),
        helper.make_node("MatMul", ["flat", "ones"], ["body"]),
        helper.make_node("Identity", ["zeros"], ["foothold"]),
    ]
    given, *results = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, *sizes))
        for name, sizes in ((reads, shape), ("body", (8,)), ("foothold", (4, 2)))
    )
    initializers = [numpy_helper.from_array(value, name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "sum", [given], results, initializers)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {KEY: json.dumps(metadata)})
    onnx.save(model, path, **saving)
    return str(path)


def test_a_file_of_version_1_is_the_laikago_s(tmp_path):
    today = describe("a test")
    old = today.model_dump(exclude={"robot"}) | {"format_version": 1}
    old["mounts"] = [old["mounts"]["front"], old["mounts"]["rear"]]
    path = write_policy(tmp_path / "old.onnx", old, "depth", (2, 24, 32))
    assert load_policy(path, Settings()).metadata == today
    with pytest.raises(InputError, match=r"old.onnx: this policy is for the robot laikago, not go2$"):
        load_policy(path, settings_with("go2"))


@pytest.mark.parametrize(
    ("settings", "images"), [(settings_with("go2"), 1), (settings_with(left=SIDE, right=SIDE), 4)]
)
def test_a_policy_that_reads_images_gets_one_for_each_of_its_cameras(tmp_path, settings, images):
    metadata = describe("a test", cameras=settings.camera, robot=settings.robot).model_dump()
    network = load_policy(write_policy(tmp_path / "p.onnx", metadata, "depth", (images, 24, 32)), settings)
    observation, decision = blank(Observation), blank(Decision)
    observation.depth[:, 0, 0] = 1, 10, 100, 1000
    network.decide(observation, decision)
    assert decision.body[0] == int("1" * images)


@pytest.mark.parametrize(
    "cameras", [{"rear": {"enabled": False}}, {"left": SIDE}, {"rear": {"enabled": False}, "left": SIDE}]
)
def test_only_a_policy_that_reads_no_images_accepts_other_cameras(tmp_path, cameras):
    metadata, settings = describe("a test").model_dump(), settings_with(**cameras)
    load_policy(write_policy(tmp_path / "map.onnx", metadata), settings)
    with pytest.raises(InputError, match=r"reads the images of its cameras \(front, rear\)"):
        load_policy(write_policy(tmp_path / "images.onnx", metadata, "valid", (2, 24, 32)), settings)


def test_a_camera_that_the_policy_knows_is_held_to_its_mount_beside_added_ones():
    with pytest.raises(InputError, match=r"camera\.rear is"):
        load_policy("stock", settings_with(left=SIDE, rear={"pitch_deg": -20}))


def test_weights_are_never_taken_from_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    metadata = describe("a test").model_dump()
    path = write_policy(tmp_path / "p.onnx", metadata, save_as_external_data=True, location="p.data")
    assert (tmp_path / "p.data").stat().st_size == 49 * 8 * 4
    with pytest.raises(InputError, match="its weights are in another file"):
        load_policy(path, Settings())


def test_every_shipped_policy_is_intact_and_lies_in_its_robot_s_folder():
    paths = list(shipped.shipped_folder().glob("*/*.onnx"))
    assert paths
    for path in paths:
        assert load_policy(path.stem, settings_with(path.parent.name)).path == path


def test_a_robot_with_no_shipped_policy_is_told_so():
    robot = Settings().robot.model_copy(update={"name": "mine"})
    with pytest.raises(InputError, match=r"^no policy is shipped for the robot mine; train one"):
        load_policy("stock", settings_with(robot))


def test_a_shipped_policy_with_one_flipped_bit_is_refused(tmp_path, monkeypatch):
    folder = shutil.copytree(shipped.shipped_folder(), tmp_path / "shipped")
    monkeypatch.setattr(shipped, "shipped_folder", lambda: folder)
    (tmp_path / "empty.toml").touch()
    check(tmp_path / "empty.toml")
    path = folder / "laikago" / "stock.onnx"
    model = bytearray(path.read_bytes())
    model[len(model) // 2] ^= 1
    path.write_bytes(model)
    for name in ("stock", str(path)):
        with pytest.raises(InputError, match="does not match its checksum"):
            check(tmp_path / "empty.toml", name)
