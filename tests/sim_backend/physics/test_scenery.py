import math
from dataclasses import replace

import numpy as np
import pytest
from worlds import EXACT, STANDING_RAD, WEIGHT_N, brake, servo

from visloco.runtime.vectors import Vec
from visloco.sim_backend.physics.bullet.engine import BulletEngine
from visloco.sim_backend.physics.bullet.library import pybullet
from visloco.sim_backend.terrain.boxes import distances_m, make_boxes
from visloco.sim_backend.terrain.course import Course, Motion, with_floor
from visloco.sim_backend.terrain.ground import surface_below
from visloco.sim_backend.terrain.height_field import HeightField

SLAB = ((0, 0, -0.1), (3, 3, 0.2), 0.3)
FOOT_RADIUS_M = 0.0265


def course_of(*blocks, fields=()):
    return Course("test", with_floor(make_boxes(blocks), -1, fields), 5, height_fields=tuple(fields))


def test_standing_feet_do_not_creep(make):
    world = make(replace(EXACT, noise_scale=1.0))
    places_m = []
    for tick in range(8000):
        share = min(tick / 250, 1)
        target_rad = (1 - share) * np.array([0, 1.179, -2.775]) + share * STANDING_RAD
        world.step([100, 150, 100] * (target_rad - world.sensors.joint_rad) - world.sensors.joint_radps)
        places_m.append(world.truth.leg_points_m[:, 2].copy())
    assert np.abs(np.mean(places_m[3000:4000], axis=0) - np.mean(places_m[7000:], axis=0)).max() < 1e-4


@pytest.mark.parametrize(("friction", "slides"), [(0.45, True), (0.55, False)])
def test_effective_friction(make, friction, slides):
    world = make(replace(EXACT, friction=friction))
    brake(world, 250)  # until it rests, which a push must end
    # In MuJoCo a sliding body chatters, which takes about 0.01 off the coefficient.
    slack_mps = 0.15 if slides and make.keywords["physics"] == "mujoco" else 0.05
    world.push((-0.5 * 25.433 * 9.81, 0, 0), 1.0)
    brake(world, 250)
    assert world.truth.velocity_mps[0] == pytest.approx(-0.05 * 9.81 * slides, abs=slack_mps)


@pytest.mark.parametrize("kind", ["box", "field"])
@pytest.mark.parametrize(("friction", "slides"), [(0.15, True), (0.25, False)])
def test_sloping_ground_has_its_own_friction(make, kind, friction, slides):
    """It falls by 0.2 rad towards -y, which a robot that lies heading +x meets sideways."""
    heights_m = np.tile(math.tan(0.2) * np.linspace(-2, 2, 5, dtype=np.float32), (5, 1))
    if kind == "box":
        course = course_of(((0, 0, -0.13), (4, 4, 0.2), 0.0, 0.0, 0.2, friction))
    else:
        course = course_of(
            ((9, 0, 0), (1, 1, 1)), fields=[HeightField(heights_m, (-2, -2, -0.028), 1.0, friction)]
        )
    world = make(replace(EXACT, friction=0.9), course)
    brake(world, 125)
    before_mps = world.truth.velocity_mps[1]
    brake(world, 125)
    expected_mps2 = -9.81 * (math.sin(0.2) - friction * math.cos(0.2)) * math.cos(0.2) * slides
    assert (world.truth.velocity_mps[1] - before_mps) / 0.5 == pytest.approx(expected_mps2, abs=0.05)


def test_feet_on_a_tilted_box_bear_the_weight_through_friction_too(make):
    world = make(course=course_of(((0, 0, -0.12), (4, 4, 0.2), 0.0, 0.1, -0.04, 1.0)))
    brake(world, 100)
    servo(world, STANDING_RAD, 400)
    totals_n = []
    for _ in range(600):
        world.step([100, 150, 100] * (STANDING_RAD - world.truth.joint_rad) - world.truth.joint_radps)
        totals_n.append((world.truth.foot_load_n.sum(), world.truth.foot_normal_n.sum()))
    upright = math.cos(0.1) * math.cos(0.04)
    load_n, normal_n = np.mean(totals_n, axis=0)
    assert load_n == pytest.approx(WEIGHT_N, rel=0.005)
    assert normal_n / load_n == pytest.approx(upright, abs=0.001)
    assert not world.truth.foot_obstacle_n.any()


def test_a_height_field_has_the_terrains_own_triangles_far_from_the_start(make):
    heights_m = np.random.default_rng(0).uniform(0, 0.04, (2000, 220)).astype(np.float32)
    world = make(
        replace(EXACT, friction=1.0), course_of(SLAB, fields=[HeightField(heights_m, (2, -5, 0.3), 0.2)])
    )
    for place_m in ((3.0, 0.0), (8.43, 1.37), (390.11, 30.06)):
        world.place((*place_m, 0.735), np.tile(STANDING_RAD, (4, 1)))
        servo(world, STANDING_RAD, 150)
        surfaces = [surface_below(world.terrain, Vec(*foot_m)) for foot_m in world.truth.leg_points_m[:, 2]]
        heights = zip(world.truth.leg_points_m[:, 2, 2], surfaces, strict=True)
        gaps_m = [(z_m - surface.height_m) * surface.normal.z for z_m, surface in heights]
        loaded = world.truth.foot_load_n > 1
        assert loaded.sum() >= 2
        assert np.array(gaps_m)[loaded] == pytest.approx(FOOT_RADIUS_M, abs=0.001)


def test_the_side_of_a_height_field_is_a_wall(make):
    wall = HeightField(np.full((3, 3), 1.0, np.float32), (0.4, -1, 0), 1.0)
    world = make(replace(EXACT, friction=0.0), course_of(SLAB, fields=[wall]))
    world.push((30, 0, 0), 2.0)
    servo(world, world.truth.joint_rad.copy(), 400)
    assert world.truth.position_m[0] == pytest.approx(0.4 - 0.5616 / 2, abs=0.003)
    assert world.truth.trunk_contact_n == pytest.approx(30, abs=2)


def test_a_box_that_appears_stops_the_trunk_until_it_goes(make):
    world = make(replace(EXACT, friction=0.0))
    lying_rad = world.truth.joint_rad.copy()
    seen = len(world.boxes)
    post = world.add_box(make_boxes([((0.4, 0, 0.5), (0.15, 0.3, 1.0))])[0])
    assert len(world.terrain.boxes) == seen + 1
    world.push((30, 0, 0), 3.0)
    servo(world, lying_rad, 300)
    assert world.truth.trunk_contact_n == pytest.approx(30, abs=2)
    world.remove_box(post)
    servo(world, lying_rad, 200)
    assert len(world.terrain.boxes) == seen
    assert world.truth.trunk_contact_n == 0
    assert world.truth.position_m[0] > 0.3


@pytest.mark.parametrize(("link", "z_m"), [("foot", 0.04), ("calf", 0.13), ("thigh", 0.3)])
def test_a_block_is_felt_by_the_link_that_swings_out_against_it(make, link, z_m):
    world = make(replace(EXACT, friction=0.0), suspended=True)
    world.place((0, 0, 0.4), np.tile(STANDING_RAD, (4, 1)))
    world.hold((0, 0, 0.4))
    world.add_box(make_boxes([((0.1, 0.18, z_m), (0.4, 0.04, 0.03))])[0])
    for _ in range(150):
        torque_nm = 100 * (STANDING_RAD - world.truth.joint_rad) - world.truth.joint_radps
        torque_nm[1, 0] = 6.0 - world.truth.joint_radps[1, 0]
        world.step(torque_nm)
    forces_n = {name: getattr(world.truth, f"{name}_contact_n") for name in ("thigh", "calf", "foot")}
    assert forces_n[link][1] > 10
    assert np.count_nonzero(list(forces_n.values())) == 1
    assert world.truth.foot_obstacle_n == pytest.approx(forces_n["foot"])


@pytest.mark.parametrize("amplitude_m", [(0.06, -0.04, 0), (0, 0, 0.075)])
def test_a_moving_box_carries_the_robot_without_slip(make, amplitude_m):
    motion = np.array([((0, 0, 0), 0, 0), (amplitude_m, 1.0, 0.16 * 2 * np.pi)], Motion.layout)
    world = make(course=Course("ride", with_floor(make_boxes([SLAB]), -1), 5, motion))
    brake(world, 125)
    offsets_m = []
    for _ in range(500):
        world.step(None)
        offsets_m.append(world.truth.leg_points_m[0, 2] - world.boxes[1].centre_m)
    assert np.ptp(offsets_m, axis=0).max() < 0.002


def test_only_nearby_boxes_are_kept_and_they_follow_the_robot(make):
    row = [((index, 0, -0.1), (0.9, 1, 0.2), 0) for index in range(1, 10_000)]
    course = Course("long", with_floor(make_boxes([SLAB, *row]), -1), 5)
    world = make(course=course)
    world.place((5000, 0, 0.12), world.truth.joint_rad.copy())
    brake(world, 100)
    assert world.truth.position_m == pytest.approx([5000, 0, 0.1156], abs=0.002)
    in_sight = course.boxes[distances_m(course.boxes, world.truth.position_m) < 4.2]
    assert set(in_sight["centre_m"][:, 0]) <= set(world.boxes["centre_m"][:, 0])
    assert world.boxes[0].tobytes() == course.boxes[0].tobytes()
    assert len(world.boxes) < 12
    if isinstance(engine := world.engine, BulletEngine):
        assert pybullet.getNumBodies(engine.client) < 7
    else:
        assert np.sum(engine.model.geom_bodyid == 0) < 7
