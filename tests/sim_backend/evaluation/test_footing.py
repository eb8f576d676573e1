import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from visloco.runtime.vectors import Vec
from visloco.sim_backend.evaluation import footing
from visloco.sim_backend.terrain.boxes import join_boxes, make_boxes
from visloco.sim_backend.terrain.course import with_floor
from visloco.sim_backend.terrain.ground import make_terrain
from visloco.sim_backend.terrain.height_field import HeightField

R = 0.0265


def slabs(*spans):
    """Boxes 1 m wide, each from one x to another with its top at a height."""
    boxes = [(((near + far) / 2, 0, top - 0.1), (far - near, 1, 0.2), 0) for near, far, top in spans]
    return with_floor(make_boxes(boxes), -1.0)


def stands_clear(boxes, *foot_m, fields=(), radius_m=R):
    return footing.stands_clear(make_terrain(boxes, fields), Vec(*map(float, foot_m)), radius_m)


def in_gap(boxes, *foot_m, fields=()):
    return footing.in_gap(make_terrain(boxes, fields), Vec(*map(float, foot_m)))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.floats(-3.2, 3.2), st.floats(-0.12, 0.12), st.floats(-0.12, 0.12))
def test_margin_on_a_turned_pile(yaw_rad, along_m, across_m):
    boxes = with_floor(make_boxes([((1, 2, -0.1), (0.15, 0.2, 0.2), yaw_rad)]), -1)
    x_m, y_m, _ = Rotation.from_rotvec([0, 0, yaw_rad]).apply([along_m, across_m, 0]) + np.array([1, 2, 0])
    inside_m = min(0.075 - abs(along_m), 0.1 - abs(across_m))
    if abs(inside_m - 0.02) > 1e-4:
        assert stands_clear(boxes, x_m, y_m, R) == (inside_m > 0.02)


@pytest.mark.parametrize(
    ("second", "clear"),
    [((1, 2, 0), True), ((0.5, 2, 0), True), ((1.005, 2, 0), False), ((1, 2, -0.01), False)],
)
def test_only_touching_level_boxes_are_one_surface(second, clear):
    assert stands_clear(slabs((0, 1, 0), second), 0.995, 0, R) == clear


def test_inner_corner_of_a_surface_is_measured_round():
    boxes = with_floor(make_boxes([((0, -0.5, -0.1), (2, 1, 0.2), 0), ((-0.5, 0, -0.1), (1, 2, 0.2), 0)]), -1)
    assert stands_clear(boxes, -0.015, -0.015, R)
    assert not stands_clear(boxes, -0.013, -0.013, R)


def test_a_foot_must_rest_on_a_top():
    stairs = slabs((0, 1, 0), (1, 2, 0.18))
    assert stands_clear(stairs, 1 - R, 0, R)  # against the riser
    assert not stands_clear(stairs, 0.99, 0, 0.2)  # on the nosing
    assert not stands_clear(stairs, 3, 0, -1 + R)  # on the floor


@pytest.mark.parametrize(
    ("x_m", "y_m", "z_m", "lost"),
    [
        (1.1, 0, 0.1, False),  # below the far top only
        (1.17, 0, 0.1, False),
        (1.1, 0, -0.01, True),
        (0.9, 0, 0.01, False),
        (0.5, 0.6, -0.01, True),  # beside the course
        (2.1, 0, 0.14, True),  # past a cliff
        (2.1, 0, 0.16, False),
    ],
)
def test_foot_in_a_gap(x_m, y_m, z_m, lost):
    assert in_gap(slabs((0, 1, 0), (1.2, 2, 0.15)), x_m, y_m, z_m) == lost


def test_a_larger_foot_rests_higher():
    assert stands_clear(slabs((0, 1, 0)), 0.5, 0, 0.05, radius_m=0.05)
    assert not stands_clear(slabs((0, 1, 0)), 0.5, 0, 0.05, radius_m=0.022)


def ramp(angle_rad):
    """A platform up to x = 1, and from there 1 m of ramp."""
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    centre_m = (1 + cos / 2 + 0.1 * sin, 0, sin / 2 - 0.1 * cos)
    return join_boxes(slabs((0, 1, 0)), make_boxes([(centre_m, (1, 1, 0.2), 0, -angle_rad)]))


@pytest.mark.parametrize("angle_rad", [-0.6, -0.2, 0.2, 0.6])
def test_a_ramp_continues_its_platform_and_has_edges_of_its_own(angle_rad):
    boxes, end_m = ramp(angle_rad), 1 + math.cos(angle_rad)

    def clear(x_m, y_m=0.0):
        return stands_clear(boxes, x_m, y_m, max(x_m - 1, 0) * math.tan(angle_rad) + R / math.cos(angle_rad))

    assert all(clear(x_m) for x_m in (1.0, 1.01, 1.3, end_m - 0.021))
    assert stands_clear(boxes, 0.99, 0, R)
    assert clear(1.3, 0.479)
    assert not clear(1.3, 0.481)
    assert not clear(end_m - 0.01)


def test_a_face_steeper_than_45_degrees_is_no_footing():
    assert not stands_clear(ramp(0.9), 1.3, 0, 0.3 * math.tan(0.9) + R)


def test_a_height_field_has_edges_at_its_steps_and_its_border():
    heights_m = np.tile(np.arange(101, dtype=np.float32)[:, None] * 0.003, 51)
    heights_m[51:] -= 0.2
    fields, boxes = (HeightField(heights_m, (1.0, -0.25, 0.0), 0.01),), slabs((0, 1, 0))
    for x_m, y_m, clear in [(1.0, 0, True), (1.47, 0, True), (1.49, 0, False), (1.3, 0.24, False)]:
        assert stands_clear(boxes, x_m, y_m, 0.3 * (x_m - 1) + R, fields=fields) == clear
    assert not in_gap(boxes, 1.8, 0, 0.07, fields=fields)
    assert in_gap(boxes, 2.05, 0, 0.05, fields=fields)
    assert not in_gap(boxes, 2.05, 0, 0.15, fields=fields)


def test_what_hangs_overhead_is_neither_a_top_nor_a_side_of_a_gap():
    boxes = slabs((0, 1, 0), (1.2, 2, 0), (0.5, 1.5, 0.8))
    assert stands_clear(boxes, 0.7, 0, R)
    assert not in_gap(boxes, 1.1, 0, 0.05)
    assert in_gap(boxes, 1.1, 0, -0.01)
