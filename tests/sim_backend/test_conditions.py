from dataclasses import replace

import numpy as np
import pytest
from worlds import EXACT, STANDING_RAD, brake, servo

from visloco.runtime.config.load import load_settings
from visloco.sim_backend.conditions import Conditions


def test_every_draw_loads_and_is_within_the_benchmark(make):
    draws = [Conditions.draw(seed) for seed in range(500)]
    ranges = {
        "mass_scale": (0.9, 1.1),
        "friction": (0.45, 0.55),
        "strength": (0.95, 1.05),
        "delay_s": (0.002, 0.005),
    }
    for name, (low, high) in ranges.items():
        values = [getattr(draw, name) for draw in draws]
        assert low <= min(values) < low + 0.02 * (high - low)
        assert high - 0.02 * (high - low) < max(values) <= high
    for conditions in draws[:20]:  # the text of the URDF differs with each
        assert make(conditions).truth.position_m[2] == pytest.approx(0.1156, abs=0.001)


def test_field_draws_fill_the_benchmarks_ranges():
    go2 = load_settings(None, "go2").robot
    draws = [Conditions.draw_field(seed, go2) for seed in range(500)]
    ranges = {
        "mass_scale": (0.9, 1.1),
        "rotor_inertia_kgm2": (0.005, 0.03),
        "joint_friction_nm": (0.1, 0.6),
        "joint_damping_nmsprad": (0.05, 0.2),
        "joint_offset_rad": (-0.02, 0.02),
        "strength": (0.85, 1.05),
        "torque_lag_s": (0.0, 0.004),
        "delay_s": (0.002, 0.012),
        "load_kg": (0.0, 1.6085),
        "foot_sink_m": (0.002, 0.010),
        "friction": (0.4, 1.0),
        "foot_sensor_lag_s": (0.0, 0.02),
        "foot_sensor_gain": (0.7, 1.3),
    }
    for name, (low, high) in ranges.items():
        values = np.array([getattr(draw, name) for draw in draws])
        assert low <= values.min() < low + 0.02 * (high - low), name
        assert high - 0.02 * (high - low) < values.max() <= high, name
    assert 0.0195 < max(np.linalg.norm(draw.com_offset_m) for draw in draws) <= 0.02
    assert {(d.mount_error_deg, d.mount_error_m, d.stamp_error_s) for d in draws} == {(1.5, 0.005, 0.015)}


@pytest.mark.parametrize(("robot", "sink_m"), [("laikago", 0.002), ("laikago", 0.01), ("go2", 0.01)])
def test_a_soft_foot_sinks_in_proportion_to_its_load(make, robot, sink_m):
    world = make(replace(EXACT, foot_sink_m=sink_m), settings=load_settings(None, robot))
    servo(world, STANDING_RAD, 600)
    sunk_m = world.robot.foot_radius_m - world.truth.leg_points_m[:, 2, 2].mean()
    assert sunk_m == pytest.approx(sink_m / 2, rel=0.05)  # Each foot bears a quarter of the weight.


def test_the_softest_foot_does_not_bury_itself_when_it_strikes_the_ground(make):
    world = make(replace(EXACT, foot_sink_m=0.01), suspended=True)
    world.place((0, 0, 0.43), np.tile(STANDING_RAD, (4, 1)))
    world.hold((0, 0, 0.43))
    heights_m = []
    for _ in range(50):
        world.step(np.tile([0.0, 0.0, 3.0], (4, 1)))
        heights_m.append(world.truth.leg_points_m[0, 2, 2])
    assert np.diff(heights_m).min() / 0.004 < -1.0
    assert 0.001 < world.robot.foot_radius_m - min(heights_m) < 0.01


def swing_knee(make, ticks, **joints):
    """The speed that 2 N·m gives a knee of a robot that is held, and whose calves hang straight down."""
    world = make(replace(EXACT, delay_s=0.0, **joints), suspended=True)
    world.place((0, 0, 0.7), np.tile([0.0, 1.57, -1.57], (4, 1)))
    brake(world, 1)
    for _ in range(ticks):
        world.step(np.tile([0.0, 0.0, 2.0], (4, 1)))
    return world.truth.joint_radps[0, 2]


def test_a_rotor_slows_its_joint(make):
    def knee_inertia_kgm2(rotor_kgm2):
        speeds_radps = [swing_knee(make, ticks, rotor_inertia_kgm2=rotor_kgm2) for ticks in (1, 2)]
        return 2.0 * 0.004 / (speeds_radps[1] - speeds_radps[0])

    assert knee_inertia_kgm2(0.02) - knee_inertia_kgm2(0.0) == pytest.approx(0.02, rel=0.05)


@pytest.mark.parametrize(("friction_nm", "damping_nmsprad"), [(0.5, 0.0), (0.0, 0.2), (0.3, 0.1)])
def test_joint_friction_and_damping_take_their_torque(make, friction_nm, damping_nmsprad):
    def torque_nm(**joints):
        """What it takes, on average, to turn a hip steadily at 1 rad/s."""
        world, torques_nm = make(replace(EXACT, delay_s=0.0, **joints), suspended=True), []
        for tick in range(200):
            target_rad = np.array([0.004 * tick, 0.5, -1.2])
            error_radps = np.array([1.0, 0.0, 0.0]) - world.truth.joint_radps
            world.step(100 * (target_rad - world.truth.joint_rad) + [3.0, 3.0, 1.0] * error_radps)
            torques_nm.append(world.sensors.joint_torque_nm[0, 0])
        return np.mean(torques_nm[100:])

    lost_nm = torque_nm(joint_friction_nm=friction_nm, joint_damping_nmsprad=damping_nmsprad) - torque_nm()
    assert lost_nm == pytest.approx(friction_nm + damping_nmsprad, rel=0.1)
