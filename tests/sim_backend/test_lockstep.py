"""`visloco eval` and `visloco-runtime --lockstep` play a course alike."""

import json

import pytest
from daemons import Daemon

from visloco.sim_backend.evaluation.trial import Trial, run_trial
from visloco.sim_backend.simulation import choose_simulation
from visloco.sim_backend.terrain.course_file import load_course

pytestmark = pytest.mark.unhurried

COURSE = """
version = 2
box = [{center = [0, 0, -0.5], size = [8, 8, 1]}]
command = [
    {verb = "walk", seconds = 0.73, turn = 0.3},
    {verb = "goto", seconds = 3, x = 0.6, y = 0.1},
    {verb = "walk", seconds = 0.5, speed = 0.2, gait = "walk"},
]
event = [
    {kind = "ghost-depth", at = 0.1, size = 0.02, seconds = 0.5},
    {kind = "old-stamps", at = 0.3, size = 0.2, seconds = 0.3},
    {kind = "push", at = 0.51, size = 4},
    {kind = "yaw-jump", at = 0.7, size = 0.02},
    {kind = "joint-offset", at = 0.9, size = 0.02, seconds = 0.2},
    {kind = "intruder", at = 1.0, size = 2.0, seconds = 0.5},
]
"""


@pytest.mark.parametrize(
    ("ground", "physics", "conditions"), [("step", "pybullet", "paper"), ("file", "mujoco", "field")]
)
def test_touchdown_for_touchdown(tmp_path, ground, physics, conditions):
    path = tmp_path / "course.toml"
    path.write_text(COURSE)
    settings, simulation = choose_simulation(None, None, physics, conditions)
    trial = Trial(load_course(path) if ground == "file" else ground, 3, settings, simulation=simulation)
    expected = json.loads(json.dumps(run_trial(trial).as_json()))
    assert expected["success"]
    assert len(expected["touchdowns"]) > 12

    place = ("--course", path) if ground == "file" else ("--terrain", ground)
    with Daemon(
        *place, "--seed", 3, "--physics", physics, "--conditions", conditions, "--lockstep"
    ) as daemon:
        assert daemon.finish() == 0
        for key in ("outcome", "touchdowns", "commands", "harms", "distance_m"):
            assert daemon.report[key] == expected[key]
