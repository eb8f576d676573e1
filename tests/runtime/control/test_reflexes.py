"""What the robot does about obstacles that it cannot see, pushes, a slow link and sensors that lie."""

import math
from dataclasses import replace

import numpy as np
import pytest
from blind_robot import BlindRobot

from visloco.runtime.bus.messages import condition
from visloco.runtime.bus.rings import Tick
from visloco.runtime.faults import fault_names
from visloco.runtime.record_types import blank
from visloco.runtime.records import LEGS, Mode, Verb
from visloco.runtime.robot.description import load_robot
from visloco.runtime.robot.model import CALF, GRAVITY_MPS2, HIP, THIGH
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.terrain.boxes import make_boxes

LAIKAGO = load_robot("laikago")


def lying(conditions=None, description=LAIKAGO, **changes):
    conditions = conditions or replace(Conditions.draw(0), friction=1.0)
    return BlindRobot(description, "pybullet", conditions=replace(conditions, **changes))


def standing(*arguments, **changes):
    robot = lying(*arguments, **changes)
    robot.reach(Verb.STAND, Mode.STANDING)
    return robot


def true_yaw_rad(robot):
    rotation = robot.world.truth.rotation
    return math.atan2(rotation[1, 0], rotation[0, 0])


@pytest.mark.parametrize(
    ("size_rad", "lasting_s", "jumps"),
    [(1.57, 9, 1), (-math.pi, 0.6, 2), (0.05, 9, 1), (-0.4, 0.004, 1), (0, 9, 0)],
)
def test_the_robot_keeps_its_heading_when_that_of_the_imu_jumps(size_rad, lasting_s, jumps):
    with standing() as robot:
        robot.walk(0.375)
        robot.wait(0.5)
        robot.world.sensor_errors.heading_offset_rad = size_rad
        robot.wait(min(lasting_s, 1.0))
        robot.world.sensor_errors.heading_offset_rad = size_rad if lasting_s > 1 else 0.0
        robot.wait(0.6)
        assert abs(robot.state.rpy_rad[2] - true_yaw_rad(robot)) < 0.015
        assert (robot.state.mode, robot.faults, robot.state.heading_jumps) == (Mode.WALKING, 0, jumps)


@pytest.mark.parametrize("force_n", [(-20.0, 0.0), (10.0, 30.0)])
def test_the_outside_force_is_that_which_pushes(force_n):
    with standing() as robot:
        robot.world.push((*force_n, 0.0), 1.0)
        robot.wait(0.3)
        outside = robot.controller.memory.outside
        estimates_n = [(robot.tick(), outside.force_odom_n[:2].copy())[1] for _ in range(50)]
        assert np.mean(estimates_n, axis=0) == pytest.approx(force_n, abs=3.0)


# Each has a centre, a size and a yaw, and the command that meets it.
OBSTACLES = {
    "table": (((1.0, 0.0, 0.405), (0.8, 2.0, 0.05), 0.0), (0.375, 0.0, 0.0)),
    "table, slowly": (((0.75, 0.0, 0.405), (0.8, 2.0, 0.05), 0.0), (0.08, 0.0, 0.0)),
    "wall, at speed": (((1.0, 0.0, 0.5), (0.05, 2.0, 1.0), 0.0), (1.0, 0.0, 0.0)),
    "wall, glancing": (((0.9, 0.0, 0.5), (0.05, 3.0, 1.0), 1.1), (0.375, 0.0, 0.0)),
    "wall beside": (((0.0, 0.35, 0.5), (2.0, 0.05, 1.0), 0.0), (0.0, 0.25, 0.0)),
    "post behind a knee": (((-0.6, 0.15, 0.15), (0.04, 0.25, 0.3), 0.0), (-0.3, 0.0, 0.0)),
    "pole in a turn": (((0.2, 0.25, 0.5), (0.04, 0.04, 1.0), 0.0), (0.0, 0.0, 0.6)),
}


@pytest.mark.parametrize("name", OBSTACLES)
def test_it_gives_way_to_an_obstacle_each_time_that_it_is_sent_there(name):
    box, (forward_mps, sideways_mps, turn_radps) = OBSTACLES[name]
    # At the drawn delay, chance decides whether the turning robot slips round the pole on its second try.
    with standing(**({"delay_s": 0.002} if turn_radps else {})) as robot:
        truth, hit_n = robot.world.truth, 0.2 * robot.world.robot.mass_kg * GRAVITY_MPS2
        robot.world.add_box(make_boxes([box])[0])
        robot.command.velocity_heading_mps, robot.command.yaw_rate_radps = (
            (forward_mps, sideways_mps),
            turn_radps,
        )
        for _ in range(2):
            robot.reach(Verb.WALK, Mode.WALKING)
            pressing_n = []
            while robot.state.mode == Mode.WALKING and len(pressing_n) < 1000:
                robot.tick()
                pressing_n.append(max(truth.trunk_contact_n, truth.thigh_contact_n.max()))
            assert (robot.state.mode, fault_names(robot.state.faults)) == (Mode.STANDING, ["blocked"])
            assert np.sum(np.array(pressing_n) > hit_n) < 25
            robot.wait(0.3)
            assert truth.trunk_contact_n == truth.thigh_contact_n.max() == 0


@pytest.mark.parametrize(("impulse_ns", "faults"), [(15, []), (55, ["pushed"]), (-55, ["pushed"])])
def test_it_catches_a_push_and_halts_if_it_is_far_off_its_line(impulse_ns, faults):
    with standing() as robot:
        robot.walk(0.375)
        robot.wait(1.0)
        robot.world.push((0.0, impulse_ns / 0.1, 0.0), 0.1)
        robot.wait(2.5)
        assert fault_names(robot.faults) == faults
        assert robot.state.mode == (Mode.STANDING if faults else Mode.WALKING)


@pytest.mark.parametrize("delay_s", [0.002, 0.011, 0.02])
def test_the_delay_is_measured_and_the_trunk_stays_calm(delay_s):
    with standing(delay_s=delay_s) as robot:
        robot.walk(0.375)
        spins_radps = [
            (robot.tick(), robot.world.truth.angular_velocity_body_radps[0])[1] for _ in range(400)
        ]
        assert robot.state.delay_s == pytest.approx(delay_s, abs=0.0025)
        assert np.std(spins_radps) < 0.3
        assert not robot.faults


@pytest.mark.parametrize("delay_s", [0.003, 0.007])
@pytest.mark.parametrize("name", ["laikago", "go2"])
def test_a_delay_between_two_ticks_is_never_taken_for_a_long_one(name, delay_s):
    with lying(description=load_robot(name), delay_s=delay_s) as robot:
        robot.reach(Verb.STAND, Mode.RISING)
        measured_s = [(robot.tick(), robot.state.delay_s)[1] for _ in range(750)]
        assert max(measured_s) < delay_s + 0.004
        assert (robot.state.mode, robot.faults) == (Mode.STANDING, 0)


@pytest.mark.parametrize("delay_s", [0.03, 0.05])
def test_it_does_not_rise_over_a_link_that_is_too_slow(delay_s):
    with lying(delay_s=delay_s) as robot:
        lying_m = robot.world.truth.position_m[2]
        robot.reach(Verb.STAND, Mode.SITTING, 0.6)
        assert robot.world.truth.position_m[2] < lying_m + 0.02
        robot.wait(3.0)
        assert (robot.state.mode, fault_names(robot.faults)) == (Mode.PASSIVE, ["slow_link"])
        robot.world.set_delay(0.004)
        robot.reach(Verb.STAND, Mode.STANDING)


def test_it_sits_when_the_link_turns_slow():
    with standing() as robot:
        robot.walk(0.375)
        robot.wait(0.5)
        robot.world.set_delay(0.032)
        robot.wait(6.0)
        assert (robot.state.mode, fault_names(robot.faults)) == (Mode.PASSIVE, ["slow_link"])


@pytest.mark.parametrize("delay_s", [0.02, 0.025, 0.032])
@pytest.mark.parametrize("name", ["laikago", "go2"])
def test_it_sits_without_shaking_over_a_slow_link(name, delay_s):
    with standing(description=load_robot(name)) as robot:
        robot.world.set_delay(delay_s)
        robot.reach(Verb.SIT, Mode.PASSIVE)
        assert robot.controller.memory.monitor.power_w < 20


def named_legs(robot):
    tick = blank(Tick)
    tick.state = robot.state
    return [leg for leg in LEGS if f"leg {leg}" in " ".join(condition(tick)["explanations"])]


@pytest.mark.parametrize(
    ("leg", "joint", "offset_rad"),
    [(0, THIGH, 0.18), (3, THIGH, -0.1), (1, HIP, 0.12), (2, CALF, 0.2), (2, CALF, -0.15)],
)
def test_a_wrong_zero_is_found_by_the_rise_and_bars_walking(leg, joint, offset_rad):
    with lying() as robot:
        robot.world.sensor_errors.joint_offset_rad[leg, joint] = offset_rad
        robot.wait(0.1)
        robot.reach(Verb.STAND, Mode.STANDING)
        robot.wait(0.2)
        assert (fault_names(robot.faults), named_legs(robot)) == (["joint_zero"], [LEGS[leg]])
        robot.command.number, robot.command.verb = robot.command.number + 1, Verb.WALK
        robot.tick()
        assert fault_names(robot.state.refusal) == ["joint_zero"]


@pytest.mark.parametrize(("lasting_s", "legs"), [(2.0, ["RR"]), (0.004, [])])
def test_a_zero_that_jumps_halts_the_walk_but_one_bad_reading_does_not(lasting_s, legs):
    with standing() as robot:
        robot.walk(0.375)
        robot.wait(0.6)
        robot.world.sensor_errors.joint_offset_rad[2, CALF] = -0.2
        robot.wait(lasting_s)
        assert named_legs(robot) == legs
        robot.world.sensor_errors.joint_offset_rad[2, CALF] = 0.0
        robot.wait(0.5)
        assert robot.state.mode == (Mode.STANDING if legs else Mode.WALKING)


@pytest.mark.parametrize("seed", range(3))
def test_no_reflex_fires_under_field_conditions(seed):
    with standing(Conditions.draw_field(seed, LAIKAGO)) as robot:
        robot.walk(0.6)
        robot.wait(2.0)
        assert (robot.faults, robot.state.heading_jumps) == (0, 0)


def test_a_robot_that_kneels_is_not_taken_for_lifted():
    """Its foot sensors then read nothing, as in a stumble onto a stair."""
    with standing() as robot:
        monitor = robot.controller.memory.monitor
        robot.controller.memory.contact_threshold_n[:] = -math.inf
        robot.world.sensor_errors.stuck_force_n[:] = 0.0
        assert not any((robot.tick(), monitor.lifted)[1] for _ in range(100))
