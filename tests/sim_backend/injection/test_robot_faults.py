import numpy as np
import pytest
from worlds import STANDING_RAD, brake, servo

from visloco.sim_backend.injection import robot_faults
from visloco.sim_backend.terrain.boxes import make_boxes


def test_faults_of_feet_motors_and_sensors(make):
    world = make()
    servo(world, STANDING_RAD, 300)
    caught_m = world.truth.leg_points_m[0, 2].copy()
    robot_faults.block_leg(world, 0)
    robot_faults.kill_motor(world, 1, 2)
    robot_faults.heat_motor(world, 2, 1, 70.0)
    robot_faults.stick_foot_sensor(world, 3, 80.0)
    robot_faults.lift(world, 0.08, 0.2)
    servo(world, STANDING_RAD, 100)
    assert world.truth.leg_points_m[0, 2] == pytest.approx(caught_m, abs=0.002)
    assert world.truth.leg_points_m[2:, 2, 2].min() > 0.06
    assert world.sensors.joint_torque_nm[1, 2] == 0
    assert world.sensors.motor_temperature_c[2, 1] == pytest.approx(70, abs=0.1)
    assert world.sensors.foot_force_n[2:].tolist() == [0, 80]


def test_slippery_ground(make):
    world = make()
    robot_faults.make_slippery(world, 0.1)
    world.push((-0.2 * 25.433 * 9.81, 0, 0), 1.0)
    brake(world, 250)
    assert world.truth.velocity_mps[0] == pytest.approx(-0.981, abs=0.05)


def test_a_greased_foot_slips_while_the_others_hold(make):
    world = make()
    servo(world, STANDING_RAD, 400)
    before_m = world.truth.leg_points_m[:, 2].copy()
    robot_faults.grease_foot(world, 1)
    for _ in range(50):
        torque_nm = 100 * (STANDING_RAD - world.truth.joint_rad) - world.truth.joint_radps
        torque_nm[:2, 0] = -3.5, 3.5  # The front feet press outward alike.
        world.step(torque_nm)
    moved_m = np.linalg.norm(world.truth.leg_points_m[:, 2] - before_m, axis=1)
    assert moved_m[1] > 0.03
    assert moved_m[[0, 2, 3]].max() < 0.01


def test_faults_and_the_gantry_outlast_a_change_of_ground(make):
    world = make(suspended=True)
    caught_m = world.truth.leg_points_m[0, 2].copy()
    robot_faults.block_leg(world, 0)
    world.add_box(make_boxes([((0.8, 0, 0.1), (0.2, 0.2, 0.2))])[0])
    world.hold((0, 0, 0.6), duration_s=0.2)
    brake(world, 100)
    assert world.truth.position_m[2] == pytest.approx(0.6, abs=0.002)
    assert world.truth.leg_points_m[0, 2] == pytest.approx(caught_m, abs=0.002)
