"""From depth images to remembered points, and from scores to footholds."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rigs import Rig

from visloco.runtime.perception.elevation_map import (
    CELL_M,
    CELLS,
    ElevationMap,
    change_m,
    fade_changes,
    nearest_height,
    remember,
    remembered_points,
)
from visloco.runtime.policy.contract import PATCH_AHEAD_M, PATCH_LEFT_M
from visloco.runtime.policy.footholds import best_offset
from visloco.runtime.record_types import blank
from visloco.runtime.vectors import Vec
from visloco.sim_backend.terrain.boxes import distances_m, tops_m

quick = settings(max_examples=50, deadline=None, derandomize=True)


def holding(*points_m):
    points = blank(ElevationMap)
    for point in points_m:
        remember(points, Vec(*point), True, 1)
    return points


@quick
@given(st.integers(0, 10**6), st.floats(-50, 50), st.floats(-50, 50))
def test_a_footholds_height_is_the_mean_of_the_four_nearest_points(seed, x_m, y_m):
    scattered = np.random.default_rng(seed).uniform(-0.06, 0.06, (300, 3)) + np.array([x_m, y_m, 0])
    points = holding(*scattered)
    kept = remembered_points(points).astype(float)
    nearest = kept[np.argsort(np.hypot(kept[:, 0] - x_m, kept[:, 1] - y_m))[:4]]
    assert nearest_height(points, Vec(x_m, y_m, 0.0), 1.0) == (pytest.approx(nearest[:, 2].mean()), 4)


def test_the_floor_under_a_ledge_does_not_displace_it():
    assert remembered_points(holding((0.01, 0.01, 0.0), (0.01, 0.01, -1.0)))[:, 2].tolist() == [0.0]


def test_a_change_of_height_is_felt_for_about_three_steps():
    points, felt_m = holding((0.01, 0.01, 0.0)), []
    for step in range(20):
        fade_changes(points)
        remember(points, Vec(0.01, 0.01, 0.0 if step < 10 else -0.062), True, step + 2)
        felt_m.append(change_m(points, 0, 0))
    assert felt_m[9:13] == pytest.approx([0, -0.06, -0.04, -0.027], abs=0.004)
    assert felt_m[-1] == 0


def test_a_point_is_not_found_again_where_the_grid_wraps():
    points = holding((0.01, 0.01, 0.1))
    assert nearest_height(points, Vec(0.01, 0.01, 0.0), 1.0)[1] == 1
    assert nearest_height(points, Vec(0.01 + CELLS * CELL_M, 0.01, 0.0), 1.0)[1] == 0


@quick
@given(st.floats(-0.22, 0.22), st.floats(-0.17, 0.17))
def test_the_foothold_is_at_the_peak_of_the_scores(ahead_m, left_m):
    scores = -2000 * ((PATCH_AHEAD_M[:, None] - ahead_m) ** 2 + (PATCH_LEFT_M - left_m) ** 2)
    assert best_offset(scores.astype(np.float32)) == pytest.approx((ahead_m, left_m), abs=0.003)


def test_two_good_footholds_are_not_averaged_into_the_gap_between_them():
    scores = np.full((len(PATCH_AHEAD_M), len(PATCH_LEFT_M)), -50, np.float32)
    scores[4, 8], scores[16, 8] = 0.0, 0.01
    assert best_offset(scores) == pytest.approx((PATCH_AHEAD_M[16], 0))


@pytest.mark.parametrize("terrain", ["stones", "stairs"])
def test_remembered_points_lie_on_the_terrain_and_not_on_the_legs(terrain):
    with Rig(terrain) as rig:
        rig.stand().walk().wait(6.0)
        shift_m = rig.position_m - rig.state["position_odom_m"]
        points_m = remembered_points(rig.pilot.memory.elevation) + shift_m
        boxes, tops = rig.world.boxes, tops_m(rig.world.boxes)
        points_m = points_m[np.abs(points_m - rig.position_m).max(axis=1) < 0.6]
        above_m = np.array([point[2] - tops[distances_m(boxes, point) < 0.03].max() for point in points_m])
    assert len(points_m) > 1000
    assert np.mean(above_m > 0.03) < 0.01
    assert abs(np.median(above_m)) < 0.01
