"""Physical faults, and the robot's response to each."""

import math

import numpy as np
import pytest
from rigs import Rig

from visloco.runtime.config import Settings
from visloco.runtime.control.limits import LARGEST_CHANGE
from visloco.runtime.records import LEGS, Mode, Verb
from visloco.runtime.robot.description import load_robot
from visloco.runtime.safety.modes import LONGEST_SEEKING_S
from visloco.sim_backend.campaign.daemon_under_test import TOPPLED_COSINE
from visloco.sim_backend.injection import robot_faults
from visloco.sim_backend.world import HANGING_RAD

ROBOT = load_robot("laikago").record()


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig.stand().walk().wait(0.8)


def fastest_joint_radps(rig, duration_s):
    return max(np.abs(rig.wait(0.004).state["joint_radps"]).max() for _ in range(round(duration_s / 0.004)))


@pytest.mark.parametrize(("leg", "joint"), [(0, 2), (1, 1), (3, 0)])
def test_a_dead_motor_brakes_and_is_named(rig, leg, joint):
    robot_faults.kill_motor(rig.world, leg, joint)
    assert rig.reach(Mode.FAULT, 0.6).faults == [f"motor_dropout:{LEGS[leg]}"]


def test_joints_that_ignore_commands_point_to_the_low_level_mode():
    with Rig() as rig:
        rig.world.motors["strength"] = 0.0
        rig.order(Verb.STAND)
        assert rig.reach(Mode.FAULT, 1.5).faults == ["motors_ignore_commands"]


def test_a_robot_on_its_side_brakes_stays_finite_and_will_not_stand(rig):
    rig.world.hold(rig.position_m, (math.cos(0.8), math.sin(0.8), 0.0, 0.0), 0.4)
    assert "tilt" in rig.reach(Mode.FAULT, 0.4).faults
    assert rig.wait(0.1).state["odometry_lost"]
    rig.wait(1.0).order(Verb.RESET)
    assert rig.order(Verb.STAND) == "tilt"
    assert np.abs(rig.state["position_odom_m"]).max() < 2


def test_a_robot_pressed_onto_its_belly_brakes(rig):
    rig.order(Verb.STOP)
    rig.reach(Mode.STANDING).world.push((0.0, 0.0, -1500.0), 2.0)
    assert "collapsed" in rig.reach(Mode.FAULT, 2.0).faults


@pytest.mark.parametrize(("leg", "after_s"), [(0, 0.0), (1, 0.0), (2, 0.0), (3, 0.9), (0, 1.2)])
def test_it_lies_down_again_if_a_foot_finds_no_ground(leg, after_s):
    with Rig() as rig:
        rig.order(Verb.STAND)
        robot_faults.stick_foot_sensor(rig.wait(after_s).world, leg, 0.0)
        given_up_m = rig.reach(Mode.SITTING, 1.5).position_m
        assert after_s or given_up_m[2] < 0.22
        assert rig.reach(Mode.PASSIVE).faults == [f"no_footing:{LEGS[leg]}"]
        assert np.linalg.norm((rig.position_m - given_up_m)[:2]) < 0.15


def test_stand_waits_for_stillness():
    with Rig() as rig:
        rig.world.hold((0.0, 0.0, 0.5), (math.cos(0.5), 0.0, 0.0, math.sin(0.5)), 0.6)
        assert rig.wait(0.3).order(Verb.STAND) == "not_still"
        assert (rig.mode, rig.faults) == (Mode.PASSIVE, [])
        assert not rig.wait(1.0).order(Verb.STAND)


def test_a_hot_motor_sits_the_robot_until_it_has_cooled(rig):
    robot_faults.heat_motor(rig.world, 2, 1, 54.0)
    assert rig.reach(Mode.SITTING, 1.0).reach(Mode.PASSIVE).faults == ["hot_motor:RR"]
    robot_faults.heat_motor(rig.world, 2, 1, 50.0)
    assert rig.wait(1.0).order(Verb.STAND) == "hot_motor:RR"
    robot_faults.heat_motor(rig.world, 2, 1, 47.0)
    assert rig.wait(0.1).stand().unharmed


def test_excess_power_sits_the_robot():
    with Rig(settings=Settings(safety={"max_power_w": 100})) as rig:
        assert rig.stand().walk(0.9).reach(Mode.SITTING).reach(Mode.PASSIVE).faults == ["power"]
        assert rig.unharmed


def test_a_late_tick_is_ridden_out_and_many_sit_the_robot(rig, monkeypatch):
    # The cameras keep to the world's clock, which goes on through the ticks that control misses.
    monkeypatch.setattr(Rig, "time_s", property(lambda rig: rig.world.truth.time_s))

    def miss_ticks(every):
        def tamper(sensors):
            if rig.ticks % every == 0 and not rig.state["brake"]:
                rig.world.step(rig.state["torque_nm"])

        return tamper

    rig.tamper = miss_ticks(20)
    assert not rig.wait(2.0).seen_faults
    rig.tamper = miss_ticks(2)
    assert rig.reach(Mode.SITTING, 2.0).reach(Mode.PASSIVE).faults == ["late_ticks"]


def test_lifted_it_holds_its_pose_and_set_down_it_stands(rig):
    start_m = rig.position_m
    robot_faults.lift(rig.world)
    assert rig.reach(Mode.STANDING, 0.4).wait(0.2).faults == ["lifted"]
    assert fastest_joint_radps(rig, 1.5) < 2.5
    assert rig.order(Verb.WALK) == "lifted"
    assert rig.state["odometry_lost"]
    assert np.abs(rig.state["velocity_odom_mps"]).max() < 0.1
    rig.world.hold(start_m + np.array([0.0, 0.0, 0.05]), duration_s=1.0)
    rig.wait(1.0).world.release()
    assert (rig.wait(1.5).mode, rig.faults, rig.state["odometry_lost"]) == (Mode.STANDING, [], False)
    assert rig.walk().wait(1.5).position_m[0] > start_m[0] + 0.3


def test_on_a_gantry_it_stands_and_sits_slowly():
    with Rig() as rig:
        rig.world.place((0.0, 0.0, 0.7), HANGING_RAD)
        rig.world.hold((0.0, 0.0, 0.7))
        assert not rig.wait(0.5).order(Verb.STAND)
        assert fastest_joint_radps(rig, 3.0) < 3
        assert (rig.mode, rig.faults[0]) == (Mode.STANDING, "lifted")
        rig.order(Verb.SIT)
        assert fastest_joint_radps(rig, 2.0) < 4
        assert rig.mode == Mode.PASSIVE


@pytest.mark.parametrize(("leg", "force_n"), [(0, 0.0), (1, 15.0), (2, 80.0), (3, 25.0)])
def test_a_stuck_foot_sensor_halts_and_is_named(rig, leg, force_n):
    robot_faults.stick_foot_sensor(rig.world, leg, force_n)
    assert rig.reach(Mode.STANDING, 2.5).wait(1.5).faults == [f"foot_sensor:{LEGS[leg]}"]
    assert rig.state["foot_force_n"][leg] == force_n
    assert rig.unharmed


def test_each_foot_has_its_own_contact_threshold():
    with Rig(settings=Settings(control={"contact_threshold_n": (20, 50, 20, 20)})) as rig:
        rig.world.sensor_errors.stuck_force_n[:] = 0.0
        rig.wait(0.02).world.sensor_errors.stuck_force_n[:] = 30.0
        assert rig.wait(0.02).state["contact"].tolist() == [1, 0, 1, 1]


@pytest.mark.parametrize("leg", range(4))
def test_a_caught_foot_halts_and_is_named(rig, leg):
    while not (rig.state["leg_state"][leg] == 1 and rig.state["phase"][leg] > 0.3):
        rig.tick()
    robot_faults.block_leg(rig.world, leg)
    assert rig.reach(Mode.STANDING, 1.0).wait(1.0).faults == [f"blocked_leg:{LEGS[leg]}"]
    assert rig.unharmed


def test_sustained_slip_halts_and_is_named(rig):
    robot_faults.grease_foot(rig.world, 1)
    assert rig.reach(Mode.STANDING, 10.0).faults == ["slip:FL"]
    assert rig.wait(1.0).unharmed


def test_torques_ramp_up_from_the_folded_pose_at_a_bounded_rate():
    with Rig() as rig:
        assert not rig.order(Verb.STAND)
        torques_nm = np.array([rig.wait(0.004).state["torque_nm"].copy() for _ in range(600)])
        assert np.abs(torques_nm[:25]).max() < 2
        assert (np.abs(np.diff(torques_nm, axis=0)) <= LARGEST_CHANGE * ROBOT.torque_limit_nm + 1e-9).all()
        assert (rig.mode, rig.seen_faults) == (Mode.STANDING, set())


POSES_RAD = {
    "splayed": [[-0.8, 1.2, -2.6], [0.8, 1.2, -2.6]] * 2,
    "splayed and stretched": [[-1.0, 1.3, -1.6], [1.0, 1.3, -1.6]] * 2,
    "stretched behind": [[0.0, 2.0, -0.8]] * 4,
    "limp": [[-0.9, 0.2, -2.0], [0.3, 1.9, -1.2], [0.1, 1.5, -2.7], [0.9, 1.0, -1.9]],
}


@pytest.mark.parametrize("pose", POSES_RAD)
def test_it_rises_from_however_its_legs_lie(pose):
    with Rig() as rig:
        rig.world.place((0.0, 0.0, 0.3), np.array(POSES_RAD[pose]))
        assert not rig.wait(3.0).order(Verb.STAND)
        assert fastest_joint_radps(rig, 5.0) < 8
        assert rig.mode == Mode.STANDING
        assert rig.walk().wait(1.5).mode == Mode.WALKING
        assert not rig.outcomes & {"fell", "fault"}


@pytest.mark.parametrize(("terrain", "seed"), [("stairs", 1), ("stairs", 3), ("stones", 0), ("uneven", 0)])
def test_it_sits_slowly_on_rough_ground_and_rises_again(terrain, seed):
    with Rig(terrain, seed) as rig:
        rig.stand().walk().wait(3.5).order(Verb.SIT)
        standing_m = rig.reach(Mode.SITTING, 2.0 + LONGEST_SEEKING_S).position_m
        while rig.mode == Mode.SITTING:
            assert rig.wait(0.02).world.truth["velocity_mps"][2] > -0.45
        assert rig.wait(1.0).mode == Mode.PASSIVE
        assert np.linalg.norm(rig.stand().wait(0.5).position_m - standing_m) < 0.2
        assert not rig.seen_faults


@pytest.mark.parametrize("terrain", ["piles", "stones", "stairs-down"])
def test_it_lies_down_without_toppling(terrain):
    """Where knees land on something before the belly does."""
    upright = 0
    for seed in range(6):
        with Rig(terrain, seed) as rig:
            rig.stand().walk().wait(3.2 + 0.1 * seed).order(Verb.SHUTDOWN)
            rig.pilot = rig.camera_rig = None
            upright += rig.wait(6.5).world.truth["rotation"][2, 2] > TOPPLED_COSINE
    assert upright >= 5
