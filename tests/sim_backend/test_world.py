import importlib.util
import math
from dataclasses import replace

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from worlds import EXACT, LAIKAGO, STANDING_RAD, brake, servo

from visloco.runtime.config import Settings
from visloco.runtime.config.control import Payload
from visloco.runtime.config.load import load_settings
from visloco.runtime.errors import InputError
from visloco.sim_backend.physics.bullet.engine import BulletEngine
from visloco.sim_backend.physics.bullet.library import pybullet
from visloco.sim_backend.physics.bullet.robots import LEG_LINKS
from visloco.sim_backend.terrain.generators import make_course


def masses(world):
    """Each link's mass and its centre, as the engine has them. The trunk comes first."""
    if not isinstance(engine := world.engine, BulletEngine):
        mujoco.mj_kinematics(engine.model, engine.data)
        return engine.model.body_mass[1:], engine.data.xipos[1:].copy()
    body, client = engine.body.id, engine.client
    centres_m = [link[0] for link in pybullet.getLinkStates(body, range(16), 0, 1, client)]
    return (
        np.array([pybullet.getDynamicsInfo(body, link, client)[0] for link in range(-1, 16)]),
        np.array([pybullet.getBasePositionAndOrientation(body, client)[0], *centres_m]),
    )


def leg_points_m(world):
    if isinstance(engine := world.engine, BulletEngine):
        return np.array(
            [s[4] for s in pybullet.getLinkStates(engine.body.id, LEG_LINKS, 0, 1, engine.client)]
        )
    mujoco.mj_kinematics(engine.model, engine.data)
    feet_m = engine.data.geom_xpos[engine.model.geom_type == mujoco.mjtGeom.mjGEOM_SPHERE]
    joints_m = engine.data.xanchor[1:].reshape(4, 3, 3)
    return np.concatenate([joints_m[:, 1:], feet_m[:, None]], axis=1).reshape(12, 3)


def unequal_legs():
    robot = Settings().robot.model_dump()
    robot["thigh"]["length_m"], robot["calf"]["length_m"] = 0.27, 0.23
    return Settings(robot=robot)


def test_starts_at_rest_at_the_origin_with_feet_under_hips(make_any_body):
    truth = make_any_body().truth
    assert truth.time_s == 0
    assert truth.position_m == pytest.approx([0, 0, 0.117], abs=0.003)
    assert np.abs(truth.velocity_mps).max() < 0.002
    assert truth.rotation == pytest.approx(np.eye(3), abs=0.005)
    assert truth.leg_points_m[:, 2, 0] == pytest.approx(LAIKAGO.hip_body_m[:, 0], abs=0.025)


@pytest.mark.parametrize("settings", [load_settings(None, "go2"), unequal_legs()], ids=["go2", "unequal"])
def test_another_robot_starts_level_on_its_feet_and_knees(make, settings):
    truth = make(settings=settings).truth
    assert np.abs(truth.velocity_mps).max() < 0.002
    assert truth.rotation == pytest.approx(np.eye(3), abs=0.005)
    assert truth.leg_points_m[:, 1, 2] == pytest.approx(settings.robot.thigh.radius_m, abs=0.001)
    assert truth.leg_points_m[:, 2, 2] == pytest.approx(settings.robot.foot.radius_m, abs=0.001)


def test_lying_robot_stays_put(make):
    world = make()
    brake(world, 15_000)
    assert np.abs(world.truth.position_m[:2]).max() < 0.0005


def test_feet_bear_the_scaled_mass_and_the_payload_where_it_is(make_any_body):
    mass_kg = 25.567 if make_any_body.keywords.get("mesh") else 25.433

    def weigh(payload):
        world = make_any_body(replace(EXACT, mass_scale=1.1), settings=Settings(payload=payload))
        servo(world, STANDING_RAD, 500)
        loads_n = []
        for _ in range(1000):
            world.step([100, 150, 100] * (STANDING_RAD - world.sensors.joint_rad) - world.sensors.joint_radps)
            loads_n.append(world.truth.foot_load_n.copy())
        (trunk_kg, *_), (centre_m, *_) = masses(world)
        centre_body_m = world.truth.rotation.T @ (centre_m - world.truth.position_m)
        return np.mean(loads_n[500:], axis=0).sum() / 9.81, trunk_kg * centre_body_m

    bare_kg, bare_kgm = weigh(Payload())
    laden_kg, laden_kgm = weigh(Payload(mass_kg=3, position_m=(0.1, 0.01, 0.1)))
    assert bare_kg == pytest.approx(1.1 * mass_kg, abs=0.1)
    assert laden_kg - bare_kg == pytest.approx(3, abs=0.1)
    assert laden_kgm - bare_kgm == pytest.approx([0.3, 0.03, 0.3], abs=1e-4)


def test_the_undeclared_load_and_the_offset_reach_the_whole_robot(make):
    def weigh(**changes):
        world = make(replace(EXACT, **changes))
        world.place((0, 0, 1), np.tile(STANDING_RAD, (4, 1)))
        masses_kg, centres_m = masses(world)
        return masses_kg.sum(), np.average(centres_m, axis=0, weights=masses_kg)

    laden_kg, centre_m = weigh(load_kg=2.5)
    _, shifted_m = weigh(load_kg=2.5, com_offset_m=(0.015, -0.01, 0.005))
    assert laden_kg == pytest.approx(25.433 + 2.5)
    assert shifted_m - centre_m == pytest.approx([0.015, -0.01, 0.005], abs=1e-6)


def test_leg_points_are_the_engines_own(make):
    world = make(settings=unequal_legs(), suspended=True)
    world.hold((0.1, 0.2, 0.9), np.roll(Rotation.from_rotvec([0.3, -0.4, 0.8]).as_quat(), 1), 0.5)
    servo(world, np.random.default_rng(0).uniform([-0.5, 0, -2.4], [0.5, 1.5, -0.9], (4, 3)), 300)
    assert world.truth.leg_points_m.reshape(12, 3) == pytest.approx(leg_points_m(world), abs=1e-6)
    assert world.truth.position_m == pytest.approx([0.1, 0.2, 0.9], abs=1e-3)


def test_mesh_robot_puts_its_feet_where_unitrees_angles_say(make_world):
    target_rad = np.random.default_rng(1).uniform([-0.5, 0, -2.4], [0.5, 1.5, -0.9], (4, 3))
    feet_m = []
    for mesh in (False, True):
        world = make_world(mesh=mesh, suspended=True)
        world.place((0, 0, 0.7), target_rad)
        assert world.sensors.joint_rad == pytest.approx(target_rad)
        feet_m.append(world.truth.leg_points_m[:, 2].copy())
    assert np.linalg.norm(feet_m[0] - feet_m[1], axis=1).max() < 0.012  # its hips are 6 mm further in


def test_joints_stop_at_unitrees_range(make_any_body):
    world = make_any_body(suspended=True)
    for sign, limit_rad in ((1, LAIKAGO.joint_max_rad), (-1, LAIKAGO.joint_min_rad)):
        for _ in range(400):
            world.step(sign * np.array([8.0, 8.0, 3.0]) - 0.5 * world.sensors.joint_radps)
        assert world.truth.joint_rad == pytest.approx(limit_rad, abs=0.01)


def test_falls_freely_without_drag(make):
    world = make()
    world.place((0, 0, 10), np.tile(STANDING_RAD, (4, 1)))
    brake(world, 250)
    assert world.truth.velocity_mps == pytest.approx([0, 0, -9.81], abs=1e-3)
    assert world.sensors.accel_body_mps2 == pytest.approx([0, 0, 0], abs=1e-3)


def test_push_gives_its_impulse(make):
    world = make()
    world.place((0, 0, 10), np.tile(STANDING_RAD, (4, 1)))
    world.push((0, 100, 0), 0.1)
    brake(world, 100)
    masses_kg, before_m = masses(world)
    brake(world, 25)
    assert masses_kg @ (masses(world)[1] - before_m)[:, 1] / 0.1 == pytest.approx(10, rel=0.01)


def test_the_gantry_turns_the_short_way_and_lets_go(make):
    world = make(suspended=True)
    world.hold((0, 0, 0.7), (-math.cos(0.2), 0, 0, -math.sin(0.2)), 0.4)
    brake(world, 50)
    assert Rotation.from_matrix(world.truth.rotation).as_rotvec() == pytest.approx([0, 0, 0.2], abs=0.02)
    brake(world, 100)
    world.release()
    brake(world, 25)
    assert world.truth.velocity_mps[2] == pytest.approx(-0.981, abs=0.01)


def test_a_seed_repeats_exactly_beside_another_world(make):
    worlds = [make(None, make_course("piles", 3), seed=seed) for seed in (3, 3, 4)]
    for world in worlds:
        servo(world, STANDING_RAD, 100)
    assert worlds[0].sensors == worlds[1].sensors
    assert worlds[0].sensors != worlds[2].sensors


def test_bad_requests_are_named(make_world, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(InputError, match="DISPLAY"):
        make_world(gui=True)
    with pytest.raises(InputError, match="pybullet, mujoco"):
        make_world(physics="ode")
    with pytest.raises(InputError, match="mesh robot is PyBullet's"):
        make_world(physics="MuJoCo", mesh=True)
    with pytest.raises(InputError, match="settings are for go2"):
        make_world(settings=load_settings(None, "go2"), mesh=True)
    with pytest.raises(InputError, match="seed"):
        make_world(seed=-1)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install .*\[mujoco\]"):
        make_world(physics="mujoco")
