from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from visloco.runtime.config import Settings
from visloco.runtime.config.control import Payload
from visloco.runtime.errors import InputError
from visloco.runtime.robot import laikago
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.injection import robot_faults
from visloco.sim_backend.physics.bullet.library import pybullet
from visloco.sim_backend.physics.bullet.robots import LEG_LINKS, ROBOTS
from visloco.sim_backend.terrain.boxes import distances_m, make_boxes
from visloco.sim_backend.terrain.course import Course, Motion, with_floor
from visloco.sim_backend.terrain.generators import make_course
from visloco.sim_backend.world import World

EXACT = Conditions(noise_scale=0.0)
STANDING_RAD = np.array([0.0, 0.75, -1.5])
SLAB = ((0, 0, -0.1), (3, 3, 0.2), 0.3)


@pytest.fixture
def make():
    worlds = []

    def make(conditions=EXACT, course=None, settings=None, seed=1, **options):
        course = course or make_course("flat", 0)
        worlds.append(World(course, seed, settings or Settings(), conditions=conditions, **options))
        return worlds[-1]

    yield make
    for world in worlds:
        world.close()


def servo(world, target_rad, ticks):
    """Ramp to a pose over the first second, under a joint PD."""
    start_rad = world.sensors["joint_rad"].copy()
    for tick in range(ticks):
        error_rad = start_rad + min(tick / 250, 1) * (target_rad - start_rad) - world.sensors["joint_rad"]
        world.step([100, 150, 100] * error_rad - [1.0, 1.5, 0.7] * world.sensors["joint_radps"])


def brake(world, ticks):
    for _ in range(ticks):
        world.step(None)


@pytest.mark.parametrize("robot", ROBOTS)
def test_starts_at_rest_at_the_origin_with_feet_under_hips(make, robot):
    truth = make(robot=robot).truth
    assert truth["time_s"] == 0
    assert truth["position_m"] == pytest.approx([0, 0, 0.117], abs=0.003)
    assert np.abs(truth["velocity_mps"]).max() < 0.002
    assert truth["rotation"] == pytest.approx(np.eye(3), abs=0.005)
    assert truth["leg_points_m"][:, 2, 0] == pytest.approx(laikago.HIP_BODY_M[:, 0], abs=0.025)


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
        assert make(conditions).truth["position_m"][2] == pytest.approx(0.1156, abs=0.001)


def test_lying_robot_stays_put(make):
    world = make()
    brake(world, 15_000)
    assert np.abs(world.truth["position_m"][:2]).max() < 0.0005


@pytest.mark.parametrize(("robot", "mass_kg"), [("unitree", 25.433), ("mesh", 25.567)])
def test_feet_bear_the_scaled_mass_and_the_payload_where_it_is(make, robot, mass_kg):
    def weigh(payload):
        world = make(replace(EXACT, mass_scale=1.1), settings=Settings(payload=payload), robot=robot)
        servo(world, STANDING_RAD, 500)
        loads_n = []
        for _ in range(1000):
            world.step(
                [100, 150, 100] * (STANDING_RAD - world.sensors["joint_rad"]) - world.sensors["joint_radps"]
            )
            loads_n.append(world.truth["foot_load_n"].copy())
        trunk_kg = pybullet.getDynamicsInfo(world.body.id, -1, world.client)[0]
        centre_m = pybullet.getBasePositionAndOrientation(world.body.id, world.client)[0]
        centre_body_m = world.truth["rotation"].T @ (centre_m - world.truth["position_m"])
        return np.mean(loads_n[500:], axis=0).sum() / 9.81, trunk_kg * centre_body_m

    bare_kg, bare_kgm = weigh(Payload())
    laden_kg, laden_kgm = weigh(Payload(mass_kg=3, position_m=(0.1, 0.01, 0.1)))
    assert bare_kg == pytest.approx(1.1 * mass_kg, abs=0.1)
    assert laden_kg - bare_kg == pytest.approx(3, abs=0.1)
    assert laden_kgm - bare_kgm == pytest.approx([0.3, 0.03, 0.3], abs=1e-4)


def test_standing_feet_do_not_creep(make):
    world = make(replace(EXACT, noise_scale=1.0))
    places_m = []
    for tick in range(8000):
        share = min(tick / 250, 1)
        target_rad = (1 - share) * np.array([0, 1.179, -2.775]) + share * STANDING_RAD
        world.step([100, 150, 100] * (target_rad - world.sensors["joint_rad"]) - world.sensors["joint_radps"])
        places_m.append(world.truth["leg_points_m"][:, 2].copy())
    assert np.abs(np.mean(places_m[3000:4000], axis=0) - np.mean(places_m[7000:], axis=0)).max() < 1e-4


def test_leg_points_are_pybullets_own(make):
    world = make(suspended=True)
    world.hold((0.1, 0.2, 0.9), np.roll(Rotation.from_rotvec([0.3, -0.4, 0.8]).as_quat(), 1), 0.5)
    servo(world, np.random.default_rng(0).uniform([-0.5, 0, -2.4], [0.5, 1.5, -0.9], (4, 3)), 300)
    links = pybullet.getLinkStates(world.body.id, LEG_LINKS, 0, 1, world.client)
    assert world.truth["leg_points_m"].reshape(12, 3) == pytest.approx(
        np.array([s[4] for s in links]), abs=1e-6
    )
    assert world.truth["position_m"] == pytest.approx([0.1, 0.2, 0.9], abs=1e-3)


def test_mesh_robot_puts_its_feet_where_unitrees_angles_say(make):
    target_rad = np.random.default_rng(1).uniform([-0.5, 0, -2.4], [0.5, 1.5, -0.9], (4, 3))
    feet_m = []
    for robot in ROBOTS:
        world = make(robot=robot, suspended=True)
        world.place((0, 0, 0.7), target_rad)
        assert world.sensors["joint_rad"] == pytest.approx(target_rad)
        feet_m.append(world.truth["leg_points_m"][:, 2].copy())
    assert np.linalg.norm(feet_m[0] - feet_m[1], axis=1).max() < 0.012  # its hips are 6 mm further in


@pytest.mark.parametrize("robot", ROBOTS)
def test_joints_stop_at_unitrees_range(make, robot):
    world = make(robot=robot, suspended=True)
    for sign, limit_rad in ((1, laikago.JOINT_MAX_RAD), (-1, laikago.JOINT_MIN_RAD)):
        for _ in range(400):
            world.step(sign * np.array([8.0, 8.0, 3.0]) - 0.5 * world.sensors["joint_radps"])
        assert world.truth["joint_rad"] == pytest.approx(limit_rad, abs=0.01)


def test_imu_follows_a_tilt(make):
    world = make(suspended=True)
    goal = Rotation.from_rotvec([0.3, -0.2, 0.5])
    world.hold((0, 0, 0.7), np.roll(goal.as_quat(), 1), 0.5)
    integrated = Rotation.identity()
    for _ in range(500):
        world.step(None, 0.002)
        integrated = integrated * Rotation.from_rotvec(0.002 * world.sensors["gyro_body_radps"])
    assert world.sensors["time_s"] == pytest.approx(1.0)
    assert (Rotation.from_quat(np.roll(world.sensors["quaternion"], -1)) * goal.inv()).magnitude() < 1e-3
    assert (integrated * goal.inv()).magnitude() < 5e-3
    assert world.sensors["accel_body_mps2"] == pytest.approx(goal.inv().apply([0, 0, 9.81]), abs=0.01)


def test_falls_freely_without_drag(make):
    world = make()
    world.place((0, 0, 10), np.tile(STANDING_RAD, (4, 1)))
    brake(world, 250)
    assert world.truth["velocity_mps"] == pytest.approx([0, 0, -9.81], abs=1e-3)
    assert world.sensors["accel_body_mps2"] == pytest.approx([0, 0, 0], abs=1e-3)


def test_noise_bias_and_drift_are_the_benchmarks(make):
    world = make(Conditions())
    brake(world, 200)
    errors, load_n = [], world.probe["foot_force_n"].copy()
    for _ in range(15_000):
        world.step(None)
        s = world.sensors
        accel_mps2 = s["accel_body_mps2"] - [0, 0, 9.81]
        row = [2 * s["quaternion"][1:], s["gyro_body_radps"], accel_mps2, s["joint_radps"].ravel()]
        errors.append(np.concatenate([*row, s["foot_force_n"] - load_n]))
    errors, times_s = np.array(errors), 0.004 * np.arange(len(errors))
    drift_radps = np.polyfit(times_s, errors[:, 2], 1)[0]
    errors[:, 2] -= drift_radps * times_s
    sigma = np.repeat([0.01, 0.05, 0.3, 0.1, 5.0], [3, 3, 3, 12, 4])
    assert abs(np.degrees(drift_radps)) * 60 == pytest.approx(1, abs=0.06)
    assert errors.std(axis=0) == pytest.approx(sigma, rel=0.03)
    assert 0.12 < np.abs(errors.mean(axis=0) / sigma).max() < 0.26


@pytest.mark.parametrize("delay_s", [0.0, 0.002, 0.0027, 0.004, 0.005])
def test_torque_arrives_after_the_delay(make, delay_s):
    world = make(replace(EXACT, delay_s=delay_s, strength=0.95), suspended=True)
    impulse_nms = 0.0
    for _ in range(5):
        world.step(np.ones((4, 3)), 0.002)
        impulse_nms += 0.002 * world.sensors["joint_torque_nm"][0, 0]
    assert impulse_nms == pytest.approx(0.95 * (0.01 - delay_s))


def test_torque_and_speed_are_limited(make):
    world = make(replace(EXACT, delay_s=0.0, strength=1.05), suspended=True)
    world.step(np.full((4, 3), -100.0), 0.002)
    assert world.sensors["joint_torque_nm"][0] == pytest.approx([-18.954, -40, -40])
    for _ in range(8):
        world.step(np.tile([0, 0, -100.0], (4, 1)), 0.002)
    assert world.sensors["joint_torque_nm"][0, 2] == 0
    assert -25 < world.sensors["joint_radps"][0, 2] < -12.794
    world.step(np.full((4, 3), 5.0), 0.002)
    assert world.sensors["joint_torque_nm"][0, 2] == pytest.approx(5.25)  # it may still brake


@pytest.mark.parametrize(("friction", "slides"), [(0.45, True), (0.55, False)])
def test_effective_friction(make, friction, slides):
    world = make(replace(EXACT, friction=friction))
    brake(world, 250)  # until it rests, which a push must end
    world.push((-0.5 * 25.433 * 9.81, 0, 0), 1.0)
    brake(world, 250)
    assert world.truth["velocity_mps"][0] == pytest.approx(-0.05 * 9.81 * slides, abs=0.05)


def test_push_gives_its_impulse(make):
    world = make()
    world.place((0, 0, 10), np.tile(STANDING_RAD, (4, 1)))
    world.push((0, 100, 0), 0.1)
    brake(world, 100)
    links = pybullet.getLinkStates(world.body.id, range(16), 1, 1, world.client)
    trunk_mps = pybullet.getBaseVelocity(world.body.id, world.client)[0][1]
    momentum_ns = 13.733 * trunk_mps + np.tile(laikago.LINK_MASS_KG, 4) @ [link[6][1] for link in links]
    assert momentum_ns == pytest.approx(10, rel=0.01)


@pytest.mark.parametrize("amplitude_m", [(0.06, -0.04, 0), (0, 0, 0.075)])
def test_a_moving_box_carries_the_robot_without_slip(make, amplitude_m):
    motion = np.array([((0, 0, 0), 0, 0), (amplitude_m, 1.0, 0.16 * 2 * np.pi)], Motion.layout)
    world = make(course=Course("ride", with_floor(make_boxes([SLAB]), -1), 5, motion))
    brake(world, 125)
    offsets_m = []
    for _ in range(500):
        world.step(None)
        offsets_m.append(world.truth["leg_points_m"][0, 2] - world.boxes[1]["centre_m"])
    assert np.ptp(offsets_m, axis=0).max() < 0.002


def test_only_nearby_boxes_are_kept_and_they_follow_the_robot(make):
    row = [((index, 0, -0.1), (0.9, 1, 0.2), 0) for index in range(1, 10_000)]
    course = Course("long", with_floor(make_boxes([SLAB, *row]), -1), 5)
    world = make(course=course)
    world.place((5000, 0, 0.12), world.truth["joint_rad"].copy())
    brake(world, 100)
    assert world.truth["position_m"] == pytest.approx([5000, 0, 0.1156], abs=0.002)
    in_sight = course.boxes[distances_m(course.boxes, world.truth["position_m"]) < 4.2]
    assert set(in_sight["centre_m"][:, 0]) <= set(world.boxes["centre_m"][:, 0])
    assert world.boxes[0].tobytes() == course.boxes[0].tobytes()
    assert len(world.boxes) < 12
    assert pybullet.getNumBodies(world.client) < 7


def test_a_seed_repeats_exactly_beside_another_world(make):
    worlds = [make(None, make_course("piles", 3), seed=seed) for seed in (3, 3, 4)]
    for world in worlds:
        servo(world, STANDING_RAD, 100)
    assert worlds[0].sensors == worlds[1].sensors
    assert worlds[0].sensors != worlds[2].sensors


def test_mishaps(make):
    world = make()
    servo(world, STANDING_RAD, 300)
    caught_m = world.truth["leg_points_m"][0, 2].copy()
    robot_faults.block_leg(world, 0)
    robot_faults.kill_motor(world, 1, 2)
    robot_faults.heat_motor(world, 2, 1, 70.0)
    robot_faults.stick_foot_sensor(world, 3, 80.0)
    robot_faults.lift(world, 0.08, 0.2)
    servo(world, STANDING_RAD, 100)
    assert world.truth["leg_points_m"][0, 2] == pytest.approx(caught_m, abs=0.002)
    assert world.truth["leg_points_m"][2:, 2, 2].min() > 0.06
    assert world.sensors["joint_torque_nm"][1, 2] == 0
    assert world.sensors["motor_temperature_c"][2, 1] == pytest.approx(70, abs=0.1)
    assert world.sensors["foot_force_n"][2:].tolist() == [0, 80]


def test_slippery_ground(make):
    world = make()
    robot_faults.make_slippery(world, 0.1)
    world.push((-0.2 * 25.433 * 9.81, 0, 0), 1.0)
    brake(world, 250)
    assert world.truth["velocity_mps"][0] == pytest.approx(-0.981, abs=0.05)


def test_bad_requests_are_named(make, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(InputError, match="DISPLAY"):
        make(gui=True)
    with pytest.raises(InputError, match="unitree, mesh"):
        make(robot="a1")
    with pytest.raises(InputError, match="seed"):
        make(seed=-1)
