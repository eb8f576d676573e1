"""The terrain's answers, against SciPy's rotations and plain triangles."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from visloco.runtime.vectors import Vec
from visloco.sim_backend.terrain.box_tree import next_leaf
from visloco.sim_backend.terrain.boxes import (
    CORNER_SIGNS,
    corners_m,
    distances_m,
    lowest_tops_m,
    make_boxes,
    tops_m,
)
from visloco.sim_backend.terrain.course import with_floor
from visloco.sim_backend.terrain.edges import PROBE_STEP_M, room_m
from visloco.sim_backend.terrain.generators import make_course
from visloco.sim_backend.terrain.ground import cast_ray, make_terrain, surface_below, surface_under_ceiling
from visloco.sim_backend.terrain.height_field import HeightField
from visloco.sim_backend.terrain.surroundings import Surroundings

DOWN = np.array([0.0, 0.0, -1.0])
FAR_BOX = make_boxes([((50, 50, -50), (1, 1, 1))])
quick = settings(derandomize=True, deadline=None, max_examples=25)
seeds = st.integers(0, 2**32)


def point(*values):
    return Vec(*np.hstack(values).astype(float).tolist())


def random_boxes(rng, count):
    centres, sizes = rng.uniform(-1, 1, (count, 3)), rng.uniform(0.05, 0.9, (count, 3))
    angles = rng.uniform(-3.2, 3.2, (count, 3)) * (rng.random((count, 3)) < 0.7)
    return make_boxes(
        (centre, size, *turn) for centre, size, turn in zip(centres, sizes, angles, strict=True)
    )


def true_corners(box):
    turn = Rotation.from_euler("ZYX", [box.yaw_rad, box.pitch_rad, box.roll_rad])
    return box.centre_m + turn.apply(CORNER_SIGNS * box.size_m / 2)


def box_triangles(boxes):
    """The boxes' faces, wound so that their normals point outward."""
    triangles = []
    for box in boxes:
        hull = ConvexHull(true_corners(box))
        for (a, b, c), plane in zip(hull.points[hull.simplices], hull.equations, strict=True):
            triangles.append((a, b, c) if np.cross(b - a, c - a) @ plane[:3] > 0 else (a, c, b))
    return np.array(triangles)


def first_hit(triangles, origin, direction):
    """The distance to the first triangle that faces the ray, and its normal."""
    a, b, c = triangles.transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    facing = normals @ direction < -1e-12
    systems = np.stack([b - a, c - a, np.broadcast_to(-direction, a.shape)], axis=-1)[facing]
    u, v, distance = np.linalg.solve(systems, (origin - a[facing])[..., None])[..., 0].T
    distance = np.where((u >= -1e-9) & (v >= -1e-9) & (u + v <= 1 + 1e-9) & (distance >= 0), distance, np.inf)
    normal = normals[facing][distance.argmin()]
    return distance.min(), normal / np.linalg.norm(normal)


def test_a_positive_pitch_lowers_the_front_and_a_positive_roll_raises_the_left():
    for angles, high, low in [((0, 0.2, 0), (-0.5, 0), (0.5, 0)), ((0, 0, 0.2), (0, 0.5), (0, -0.5))]:
        terrain = make_terrain(make_boxes([((0, 0, 0), (2, 2, 0.1), *angles)]))
        rise_m = (
            surface_below(terrain, point(high, 9)).height_m - surface_below(terrain, point(low, 9)).height_m
        )
        assert rise_m == pytest.approx(math.tan(0.2))


@quick
@given(seeds, st.integers(1, 12))
def test_tilted_boxes_agree_with_their_triangles(seed, count):
    rng = np.random.default_rng(seed)
    boxes = random_boxes(rng, count)
    terrain, triangles = make_terrain(boxes), box_triangles(boxes)
    corners = np.array([true_corners(box) for box in boxes])
    assert corners_m(boxes) == pytest.approx(corners)
    assert tops_m(boxes) == pytest.approx(corners[..., 2].max(axis=1))
    for box, lowest_m, own in zip(boxes, lowest_tops_m(boxes), corners, strict=True):
        assert np.abs(own[:, 2] - lowest_m).min() < 1e-9
        assert distances_m(make_boxes([box.item()[:5]]), own[rng.integers(8)]) == pytest.approx(0, abs=1e-9)
    for origin in rng.uniform(-1, 1, (12, 3)):
        drop_m, normal = first_hit(triangles, origin, DOWN)
        surface = surface_below(terrain, point(origin))
        assert surface.height_m == pytest.approx(origin[2] - drop_m)
        assert drop_m == np.inf or surface.normal == pytest.approx(normal)
        outside = 3 * origin / np.linalg.norm(origin)
        direction = boxes[0].centre_m + rng.normal(0, 0.2, 3) - outside
        direction /= np.linalg.norm(direction)
        distance_m = first_hit(triangles, outside, direction)[0]
        expected_m = distance_m if distance_m <= 3 else np.inf
        assert cast_ray(terrain, point(outside), point(direction), 3.0) == pytest.approx(expected_m)


@quick
@given(seeds, st.integers(2, 30), st.integers(2, 30), st.floats(0.01, 0.5))
def test_a_height_field_agrees_with_its_triangles(seed, rows, columns, cell_m):
    rng = np.random.default_rng(seed)
    heights_m = (rng.normal(0, cell_m, (rows, columns)) * (rng.random((rows, columns)) < 0.2)).astype(
        np.float32
    )
    field = HeightField(heights_m, tuple(rng.uniform(-3, 3, 3)), cell_m)
    other = HeightField(np.ones((3, 11), np.float32), (40.0, 0.0, 0.0), 1.0)
    terrain, (vertices_m, triangles) = make_terrain(FAR_BOX, [other, field]), field.mesh()
    low_m, high_m = field.bounds_m
    for origin, target in rng.uniform(low_m, high_m, (12, 2, 3)):
        origin[2], target[2] = high_m[2] + rng.uniform(0.01, 1), low_m[2]
        drop_m, normal = first_hit(vertices_m[triangles], origin, DOWN)
        surface = surface_below(terrain, point(origin))
        assert (surface.height_m, *surface.normal) == pytest.approx((origin[2] - drop_m, *normal), abs=1e-9)
        assert cast_ray(terrain, point(origin), point(DOWN), 30.0) == pytest.approx(drop_m)
        along_x = np.array([target[0], origin[1], target[2]])
        for direction in (target - origin, along_x - origin):
            direction /= np.linalg.norm(direction)
            expected_m = first_hit(vertices_m[triangles], origin, direction)[0]
            assert cast_ray(terrain, point(origin), point(direction), 30.0) == pytest.approx(expected_m)


def test_a_cell_is_split_from_its_first_entry_to_its_last_and_is_solid_below():
    terrain = make_terrain(
        FAR_BOX, [HeightField(np.array([[0, 0], [0, 1]], np.float32), (1.0, 2.0, 3.0), 2.0)]
    )
    assert surface_below(terrain, point(2, 3, 9)).height_m == pytest.approx(3.5)
    assert surface_below(terrain, point(2.5, 2.5, 9)).height_m == pytest.approx(3.25)
    assert surface_below(terrain, point(3.01, 3, 9)).height_m == -math.inf
    assert cast_ray(terrain, point(0, 3, 1), point(1, 0, 0), 9.0) == pytest.approx(1)


@quick
@given(seeds, st.floats(0.01, 3))
def test_windows_and_tiles_are_parts_of_the_same_surface(seed, reach_m):
    rng = np.random.default_rng(seed)
    field = HeightField(rng.random((70, 90), np.float32), (-1.0, -2.0, 0.5), 0.05)
    middle_m, whole = rng.uniform(-3, 3, 2), make_terrain(FAR_BOX, [field])
    window, tiles = field.window(middle_m, reach_m), field.tiles(middle_m, reach_m)
    for parts in ([window] if window else [], list(tiles.values())):
        terrain = make_terrain(FAR_BOX, parts)
        for place in middle_m + rng.uniform(-reach_m, reach_m, (20, 2)):
            expected_m = surface_below(whole, point(place, 9)).height_m
            assert surface_below(terrain, point(place, 9)).height_m == pytest.approx(expected_m, abs=0.003)


@quick
@given(seeds, st.integers(1, 300), st.floats(0, 1))
def test_the_tree_finds_exactly_the_boxes_within_reach(seed, count, reach_m):
    rng = np.random.default_rng(seed)
    boxes, place = random_boxes(rng, count), rng.uniform(-2, 2, 2)
    tree, found, leaf = make_terrain(boxes).tree, [], 0
    while leaf := next_leaf(tree, leaf, point(place, 0), reach_m):
        found.append(tree[leaf].box)
    outlines = corners_m(boxes)[..., :2]
    apart_m = np.maximum(outlines.min(axis=1) - place, place - outlines.max(axis=1)).max(axis=1)
    assert len(found) == len(set(found))
    assert (
        set(np.flatnonzero(apart_m <= reach_m)) <= set(found) <= set(np.flatnonzero(apart_m < reach_m + 1e-3))
    )


def test_a_roof_is_passed_under_but_a_wall_is_not():
    ground, roof, wall = ((0, 0, -0.5), (9, 9, 1)), ((0, 0, 1), (1, 1, 0.1)), ((2, 0, 1), (0.2, 9, 2))
    terrain = make_terrain(make_boxes([ground, roof, wall]))
    assert surface_below(terrain, point(0, 0, 0.5)).height_m == 0
    assert surface_below(terrain, point(0, 0, 2)).height_m == 1.05
    assert surface_under_ceiling(terrain, point(0, 0, 0.5)).height_m == 0
    assert surface_under_ceiling(terrain, point(2, 0, 0.5)).height_m == 2
    assert room_m(terrain, point(0.45, 0, 0.5), 0.3) == 0.3
    assert room_m(terrain, point(1.8, 0, 0.5), 0.3) == pytest.approx(0.1)


@quick
@given(st.floats(-3.2, 3.2), st.sampled_from([0, 0.2, -0.4]), st.floats(-0.28, 0.28), st.floats(-0.18, 0.18))
def test_room_is_the_distance_to_the_outline_of_a_top(yaw_rad, pitch_rad, along_m, across_m):
    boxes = make_boxes([((1, 2, 0), (0.6 / math.cos(pitch_rad), 0.4, 1e-3), yaw_rad, pitch_rad)])
    ceiling = point(Rotation.from_euler("z", yaw_rad).apply([along_m, across_m, 1]) + np.array([1, 2, 0]))
    expected_m = min(0.3 - abs(along_m), 0.2 - abs(across_m), 0.18)
    found_m = room_m(make_terrain(with_floor(boxes, -1)), ceiling, 0.18)
    assert found_m == pytest.approx(expected_m, abs=PROBE_STEP_M if pitch_rad else 1e-9)


def test_surroundings_hold_what_is_near_and_where_it_is_now():
    course = make_course("moving", 1)
    surroundings = Surroundings(course)
    assert not surroundings.follow(np.array([0.1, 0, 0]), 0.0)
    assert surroundings.follow(np.array([7.0, 0, 0]), 0.7)
    now = course.boxes_at(0.7)
    assert surroundings.terrain.boxes.tobytes() == now[surroundings.seen].tobytes()
    assert 1 not in surroundings.seen
    assert set(surroundings.touchable) < set(surroundings.seen)
    for corner_m in (0.999 * corners_m(now) + 0.001 * now["centre_m"][:, None])[
        surroundings.seen[1:], 1::2, :2
    ]:
        assert all(surface_below(surroundings.terrain, point(place, 9)).box > 0 for place in corner_m)


def test_a_box_can_appear_and_vanish():
    surroundings, here = Surroundings(make_course("moving", 1)), np.zeros(3)
    index = surroundings.add(make_boxes([((0.5, 0, 0.5), (0.1, 0.1, 1))]))
    assert surroundings.follow(here, 0.0)
    assert index in surroundings.touchable
    assert surface_below(surroundings.terrain, point(0.5, 0, 9)).height_m == 1
    surroundings.remove(index)
    assert surroundings.follow(here, 0.0)
    assert surface_below(surroundings.terrain, point(0.5, 0, 9)).height_m == pytest.approx(0)


def test_a_course_reaches_a_worker_whole():
    for course in make_course("rough", 1), make_course("wild", 1):
        expected = surface_below(course.terrain, point(2, 0, 9))
        copy = pickle.loads(pickle.dumps(course))
        assert surface_below(copy.terrain, point(2, 0, 9)) == expected
        assert (copy.commands, copy.boxes[1].yaw_rad) == (course.commands, course.boxes[1].yaw_rad)
