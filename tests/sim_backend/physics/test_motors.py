from dataclasses import replace

import numpy as np
import pytest
from worlds import EXACT, STANDING_RAD, brake, servo


@pytest.mark.parametrize("delay_s", [0.0, 0.002, 0.0027, 0.004, 0.005])
def test_torque_arrives_after_the_delay(make, delay_s):
    world = make(replace(EXACT, delay_s=delay_s, strength=0.95), suspended=True)
    impulse_nms = 0.0
    for _ in range(5):
        world.step(np.ones((4, 3)), 0.002)
        impulse_nms += 0.002 * world.sensors.joint_torque_nm[0, 0]
    assert impulse_nms == pytest.approx(0.95 * (0.01 - delay_s))


def test_torque_and_speed_are_limited(make):
    world = make(replace(EXACT, delay_s=0.0, strength=1.05), suspended=True)
    world.step(np.full((4, 3), -100.0), 0.002)
    assert world.sensors.joint_torque_nm[0] == pytest.approx([-18.954, -40, -40])
    for _ in range(8):
        world.step(np.tile([0, 0, -100.0], (4, 1)), 0.002)
    assert world.sensors.joint_torque_nm[0, 2] == 0
    assert -25 < world.sensors.joint_radps[0, 2] < -12.794
    world.step(np.full((4, 3), 5.0), 0.002)
    assert world.sensors.joint_torque_nm[0, 2] == pytest.approx(5.25)  # it may still brake


def test_a_longer_delay_can_begin_in_the_middle_of_a_run(make_world):
    world = make_world(suspended=True)
    world.set_delay(0.03)
    given_nm = []
    for _ in range(20):
        world.step(np.ones((4, 3)), 0.002)
        given_nm.append(world.sensors.joint_torque_nm[0, 0])
    assert given_nm == pytest.approx([0] * 15 + [1] * 5)
    with pytest.raises(ValueError, match="delay"):
        world.set_delay(0.1)


def test_a_lagging_torque_rises_smoothly_and_is_late_by_its_time_constant(make_world):
    world = make_world(replace(EXACT, delay_s=0.0, torque_lag_s=0.004), suspended=True)
    given_nm = []
    for _ in range(30):
        world.step(np.ones((4, 3)), 0.002)
        given_nm.append(world.sensors.joint_torque_nm[0, 0])
    assert given_nm[0] > 0
    assert (np.diff(given_nm) > 0).all()
    assert 0.002 * (30 - sum(given_nm)) == pytest.approx(0.004, rel=1e-3)


def test_the_brake_lets_a_standing_robot_sink_alike_in_both_engines(make_world):
    heights_m = []
    for physics in ("pybullet", "mujoco"):
        world = make_world(physics=physics)
        servo(world, STANDING_RAD, 400)
        brake(world, 50)
        heights_m.append(world.truth.position_m[2])
    assert 0.2 < heights_m[0] < 0.35
    assert heights_m[1] == pytest.approx(heights_m[0], abs=0.01)
