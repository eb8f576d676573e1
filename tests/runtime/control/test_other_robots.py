"""The controller has no numbers of its own for any robot but the one that it was tuned on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pybullet_data
import pytest
from blind_robot import BlindRobot, resized

from visloco.runtime.faults import fault_names
from visloco.runtime.records import Mode, Verb
from visloco.runtime.robot.description import load_robot
from visloco.runtime.robot.urdf.importer import import_urdf
from visloco.sim_backend.conditions import Conditions

ROBOTS = {
    "go2": lambda: load_robot("go2"),
    "a1": lambda: import_urdf(Path(pybullet_data.getDataPath(), "a1", "a1.urdf")).robot,
    "small": lambda: resized("laikago", 0.5),
    "large": lambda: resized("laikago", 1.8),
    "long calves": lambda: resized("go2", 1.0, thigh_share=0.42),
}


@pytest.mark.parametrize(
    ("name", "physics"), [("go2", "pybullet"), ("a1", "pybullet"), *((name, "mujoco") for name in ROBOTS)]
)
def test_it_rises_trots_at_the_commanded_speed_and_sits(name, physics):
    with BlindRobot(ROBOTS[name](), physics) as robot:
        truth, leg_m = robot.world.truth, robot.world.robot.thigh_m + robot.world.robot.calf_m
        robot.reach(Verb.STAND, Mode.STANDING)
        robot.wait(0.3)
        assert truth.position_m[2] > 0.7 * leg_m
        robot.walk(0.375)
        robot.wait(1.5)
        forward_mps, _ = robot.wait(2.0)
        assert np.sqrt(np.mean((forward_mps - 0.375) ** 2)) < 0.03
        robot.reach(Verb.SIT, Mode.PASSIVE)
        assert truth.position_m[2] < 0.3 * leg_m
        assert truth.rotation[2, 2] > 0.95
        assert fault_names(robot.faults) == []


@pytest.mark.parametrize(("name", "most_error_mps"), [("go2", 0.08), ("a1", 0.1)])
def test_a_light_trunk_and_light_legs_do_not_shake_under_a_long_delay(name, most_error_mps):
    conditions = replace(Conditions.draw(0), delay_s=0.014, rotor_inertia_kgm2=0.012)
    with BlindRobot(ROBOTS[name](), "mujoco", conditions=conditions) as robot:
        robot.reach(Verb.STAND, Mode.STANDING)
        robot.walk(0.375)
        robot.wait(1.0)
        forward_mps, _ = robot.wait(2.0)
        assert fault_names(robot.faults) == []
        assert np.sqrt(np.mean((forward_mps - 0.375) ** 2)) < most_error_mps
