"""One daemon for a Go2 with a front and a left camera, seen through telemetry and through its recording."""

import signal
from types import SimpleNamespace

import pytest
from constant_policy import write_constant_policy
from daemons import Daemon, until
from rich.console import Console

from visloco.cli.replay import replay
from visloco.client import Depth, Footholds
from visloco.client.dashboard import MESSAGES, Dashboard
from visloco.runtime.recording.reader import Recording
from visloco.runtime.robot.description import RobotDescription, load_robot

SETTINGS = """
robot = "go2"

[camera.left]
position_m = [0.0, 0.1, 0.05]
pitch_deg = 45
yaw_deg = 90
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go2")
    (folder / "go2.toml").write_text(SETTINGS)
    policy = write_constant_policy(folder / "go2.onnx", robot="go2")
    files = "--config", folder / "go2.toml", "--policy", policy, "--record", folder / "run.mcap"
    with Daemon("--idle", "--terrain", "flat", *files).ready() as daemon:
        until(lambda: all(daemon.client.latest(Footholds).image_time_s))
        messages = []
        for message in daemon.client.stream(Depth, *MESSAGES):
            messages.append(message)
            if len(messages) > 500 and {type(each) for each in messages} == {Depth, *MESSAGES}:
                break
        assert daemon.finish(signal.SIGTERM) == 0
        return SimpleNamespace(messages=messages, report=daemon.report, recording=folder / "run.mcap")


def test_telemetry_and_the_report_name_the_robot_and_list_its_cameras(run):
    last = {type(message).__name__: message for message in run.messages}
    assert last["Status"].robot == last["Robot"].name == run.report["robot"] == "go2"
    assert RobotDescription.model_validate(last["Robot"].description) == load_robot("go2")
    assert last["Robot"].cameras == ["front", "left"]
    assert len(last["Footholds"].image_time_s) == len(last["Footholds"].image_valid_share) == 2
    assert {message.camera for message in run.messages if isinstance(message, Depth)} == {"front", "left"}


def test_the_dashboard_holds_torques_against_this_robot_s_limits(run):
    dashboard, limit_nm = Dashboard(), load_robot("go2").calf.torque_nm
    for message in run.messages:
        if hasattr(message, "torque_nm"):
            message = message._replace(torque_nm=[[0.0, 0.0, 0.8 * limit_nm]] * 4)
        if not isinstance(message, Depth):
            dashboard.take(message)
    with (console := Console(width=80)).capture() as screen:
        console.print(dashboard.render(80))
    assert "go2" in screen.get()
    assert screen.get().count(" " + "━" * 8 + "··") == 4


def test_its_recording_holds_the_robot_and_replays(run, capsys):
    recording = Recording(run.recording)
    assert (recording.header.robot, recording.cameras) == ("go2", ["front", "left"])
    assert recording.header.settings["robot"]["calf"]["torque_nm"] == load_robot("go2").calf.torque_nm
    assert recording.load_robot() == load_robot("go2")
    assert sum(len(batch.images("left")) for batch in recording.batches("image/left")) > 0
    replay(run.recording)
    output = capsys.readouterr()
    assert ("identical" in output.out, "not replayed" in output.out, output.err) == (True, False, "")
