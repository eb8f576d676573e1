"""A short slice of the fault campaign, and the verdicts that it could give."""

from types import SimpleNamespace

import pytest
from daemons import fill_cache, visloco

from visloco.cli import campaign as command
from visloco.runtime.config import Settings
from visloco.runtime.config.load import load_settings
from visloco.runtime.errors import VislocoError
from visloco.runtime.robot.description import load_robot
from visloco.sim_backend.campaign.events import EVENTS, Setup
from visloco.sim_backend.campaign.runner import TrialResult, _failure


def test_a_slice_through_the_real_processes():
    fill_cache()
    events = "policy-dies", "policy-nan", "lens-covered", "estop-rest-hung", "shutdown"
    result = visloco("campaign", "--event", ",".join(events), "--trials", 1, "--seed", 201)
    assert result.returncode == 0, result.stdout + result.stderr
    rows = {line.split()[0]: line for line in result.stdout.splitlines()}
    assert all("1 of 1" in rows[event] for event in events)
    assert "5 of 5" in rows["all"]


@pytest.mark.parametrize(
    ("event", "change", "failure"),
    [
        ("camera-dies", {}, None),
        ("camera-dies", {"misstep": "edge"}, "edge"),
        ("camera-dies", {"toppled": True}, "toppled"),
        ("camera-dies", {"status": SimpleNamespace(mode="walking")}, "ended in mode walking"),
        ("policy-dies", {}, "reported camera_stale:rear"),
    ],
)
def test_a_wrong_response_fails_its_trial(event, change, failure):
    sound = {"misstep": None, "toppled": False, "status": SimpleNamespace(mode="standing")}
    daemon = SimpleNamespace(**sound | change, seen_faults={"camera_stale:rear"})
    assert _failure(daemon, EVENTS[event], "standing") == failure


@pytest.mark.parametrize(
    ("failure", "bad_torques", "error"), [("toppled", 0, "1 of 1 trials failed"), (None, 3, "a torque")]
)
def test_each_fall_and_bad_torque_is_shown_and_fails_the_run(
    monkeypatch, capsys, failure, bad_torques, error
):
    record = TrialResult("shutdown", "piles", 7, 1.5, failure, bool(failure), 5.0, bad_torques)
    monkeypatch.setattr(command, "run_campaign", lambda *arguments: arguments[-1](record))
    with pytest.raises(VislocoError, match=error):
        command.campaign(["shutdown"], trials=1)
    assert "shutdown on piles, seed 7, at 1.50 m" in capsys.readouterr().out


@pytest.mark.parametrize("robot", ["laikago", "go2"])
def test_the_power_event_writes_settings_that_each_robot_accepts(tmp_path, robot):
    setup = Setup("stock", robot, "mujoco", load_robot(robot).record())
    path = EVENTS["power"].options(tmp_path, setup)["--config"]
    assert load_settings(path).safety.max_power_w < Settings(robot=robot).safety.max_power_w


def test_every_daemon_gets_the_robot_and_the_physics(monkeypatch):
    setups = []
    monkeypatch.setattr(command, "run_campaign", lambda events, seed, setup, *_: setups.append(setup))
    command.campaign(["shutdown"], robot="laikago", physics="MuJoCo", as_json=True)
    assert setups[0].options().items() >= {"--robot": "laikago", "--physics": "mujoco"}.items()


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--robot=unitree", "laikago"), ("--event=camera", "camera-dies"), ("--trials=0", "from 1")],
)
@pytest.mark.unhurried
def test_bad_usage_gets_one_line(option, cause):
    result = visloco("campaign", option)
    [line] = result.stderr.splitlines()
    assert (result.returncode, cause in line) == (2, True)
