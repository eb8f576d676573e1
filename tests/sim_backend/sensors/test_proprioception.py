from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from worlds import EXACT, STANDING_RAD, brake

from visloco.sim_backend.conditions import Conditions


def test_imu_follows_a_tilt(make):
    world = make(suspended=True)
    goal = Rotation.from_rotvec([0.3, -0.2, 0.5])
    world.hold((0, 0, 0.7), np.roll(goal.as_quat(), 1), 0.5)
    integrated = Rotation.identity()
    for _ in range(500):
        world.step(None, 0.002)
        integrated = integrated * Rotation.from_rotvec(0.002 * world.sensors.gyro_body_radps)
    assert world.sensors.time_s == pytest.approx(1.0)
    assert (Rotation.from_quat(np.roll(world.sensors.quaternion, -1)) * goal.inv()).magnitude() < 1e-3
    assert (integrated * goal.inv()).magnitude() < 5e-3
    assert world.sensors.accel_body_mps2 == pytest.approx(goal.inv().apply([0, 0, 9.81]), abs=0.01)


def test_noise_bias_and_drift_are_the_benchmarks(make_world):
    world = make_world(Conditions())
    brake(world, 200)
    errors, load_n = [], world.truth.foot_normal_n.copy()
    for _ in range(15_000):
        world.step(None)
        s = world.sensors
        accel_mps2 = s.accel_body_mps2 - [0, 0, 9.81]
        row = [2 * s.quaternion[1:], s.gyro_body_radps, accel_mps2, s.joint_radps.ravel()]
        errors.append(np.concatenate([*row, s.foot_force_n - load_n]))
    errors, times_s = np.array(errors), 0.004 * np.arange(len(errors))
    drift_radps = np.polyfit(times_s, errors[:, 2], 1)[0]
    errors[:, 2] -= drift_radps * times_s
    sigma = np.repeat([0.01, 0.05, 0.3, 0.1, 5.0], [3, 3, 3, 12, 4])
    assert abs(np.degrees(drift_radps)) * 60 == pytest.approx(1, abs=0.06)
    assert errors.std(axis=0) == pytest.approx(sigma, rel=0.03)
    assert 0.12 < np.abs(errors.mean(axis=0) / sigma).max() < 0.26


def test_a_heading_offset_turns_the_attitude_about_the_vertical_and_leaves_the_gyroscope(make_world):
    world = make_world(suspended=True)
    tilt = Rotation.from_rotvec([0.3, -0.2, 0.0])
    world.hold((0, 0, 0.7), np.roll(tilt.as_quat(), 1), 0.2)
    brake(world, 150)
    world.sensor_errors.heading_offset_rad = 0.5
    world.step(None)
    error = Rotation.from_quat(np.roll(world.sensors.quaternion, -1)) * tilt.inv()
    assert error.as_rotvec() == pytest.approx([0, 0, 0.5], abs=1e-3)
    assert np.abs(world.sensors.gyro_body_radps).max() < 0.01


def test_joint_offsets_change_the_readings_alone(make_world):
    offsets_rad = np.linspace(-0.02, 0.02, 12)
    world = make_world(replace(EXACT, joint_offset_rad=tuple(offsets_rad)))
    assert (world.truth.joint_rad == make_world().truth.joint_rad).all()
    assert (world.sensors.joint_rad - world.truth.joint_rad).ravel() == pytest.approx(offsets_rad, abs=1e-6)


@pytest.mark.parametrize("lag_s", [0.0, 0.006, 0.02])
def test_foot_sensors_lag_and_have_their_gains(make_world, lag_s):
    gains = (0.7, 0.9, 1.1, 1.3)
    world = make_world(replace(EXACT, foot_sensor_lag_s=lag_s, foot_sensor_gain=gains))
    world.place((0, 0, 0.42), np.tile(STANDING_RAD, (4, 1)))
    true_n, read_n = [], []
    for _ in range(60):
        world.step(None)
        true_n.append(world.truth.foot_normal_n.copy())
        read_n.append(world.sensors.foot_force_n.copy())
    times_s = 0.004 * np.arange(60)
    late_n = np.column_stack([np.interp(times_s - lag_s, times_s, leg_n) for leg_n in np.transpose(true_n)])
    assert late_n.max() > 50
    assert np.array(read_n[10:]) == pytest.approx(gains * late_n[10:], abs=1e-3)
