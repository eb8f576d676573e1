"""The field's terrains, measured from their ground against the benchmark's table."""

import itertools
import math

import numpy as np
import pytest
from scipy.ndimage import maximum_filter, uniform_filter

from visloco.runtime.vectors import Vec
from visloco.sim_backend.terrain.boxes import corners_m, tops_m
from visloco.sim_backend.terrain.edges import room_m
from visloco.sim_backend.terrain.generators import make_course
from visloco.sim_backend.terrain.ground import cast_ray, surface_below
from visloco.sim_backend.terrain.start import start_problem

SEEDS = range(40)


def courses(terrain):
    return [make_course(terrain, seed) for seed in SEEDS]


def assert_spans(values, low, high):
    """Within the range, and reaching nearly both ends of it."""
    values, slack = np.hstack(values), 0.15 * (high - low)
    assert low - 1e-6 <= values.min() <= low + slack
    assert high - slack <= values.max() <= high + 1e-6


def surface(course, x_m, y_m=0.0):
    return surface_below(course.terrain, Vec(float(x_m), float(y_m), 9.0))


@pytest.mark.parametrize("terrain", ["slope", "rough", "rubble", "thresholds", "pallet"])
def test_unbroken_ground_runs_from_platform_to_platform(terrain):
    for course in courses(terrain)[:8]:
        assert (course.judge, start_problem(course.terrain)) == ("field", None)
        assert surface(course, 0.5).height_m == pytest.approx(0)
        assert room_m(course.terrain, Vec(course.finish_x + 0.9, 0.0, 9.0), 0.9) == 0.9
        assert all(surface(course, x_m).box != 0 for x_m in np.arange(0, course.finish_x, 0.01))


def test_slopes_go_up_down_and_across():
    ramps = [course.boxes[-1] for course in courses("slope")]
    assert_spans([math.degrees(math.acos(ramp.rotation[2, 2])) for ramp in ramps], 10, 25)
    assert_spans([ramp.friction for ramp in ramps], 0.7, 1.0)
    assert {ramp.size_m[0] for ramp in ramps} == {3.0}
    ways = {(np.sign(ramp.pitch_rad), np.sign(ramp.roll_rad)) for ramp in ramps}
    assert ways == {(1, 0), (-1, 0), (0, 1), (0, -1)}
    for course in courses("slope")[:6]:
        heights_m = [surface(course, x_m).height_m for x_m in np.arange(0, course.finish_x, 0.01)]
        assert np.abs(np.diff(heights_m)).max() < 0.01 * math.tan(math.radians(25))


def test_rough_ground_has_bumps_and_a_grain():
    for course in courses("rough")[:5]:
        (field,) = course.height_fields
        assert np.ptp(field.bounds_m, axis=0)[:2] == pytest.approx([5, 2])
        smooth_m = uniform_filter(field.heights_m, 3)[6:-6, 6:-6]
        peaks_m = smooth_m[(smooth_m == maximum_filter(smooth_m, 7)) & (smooth_m > 0.03)]
        assert 8 < len(peaks_m) < 60
        assert 0.11 < field.heights_m.max() <= 0.16
        assert -0.01 <= field.heights_m.min() < -0.005


def test_rubble_is_tilted_blocks_that_differ_little_in_height():
    for course in courses("rubble")[:5]:
        blocks = course.boxes[course.boxes["pitch_rad"] != 0]
        assert_spans([blocks["size_m"][:, :2].ravel()], 0.15, 0.4)
        assert_spans([np.degrees(np.arccos(blocks["rotation"][:, 2, 2]))], 0, 15)
        assert_spans([corners_m(blocks)[:, 1::2, 2].mean(axis=1)], -0.06, 0.06)
        assert 5 <= course.finish_x - 0.1 - course.boxes[1].size_m[0] + 1 < 5.4


def test_thresholds_are_four_turned_boards():
    boards = np.concatenate([course.boxes[tops_m(course.boxes) > 0.001] for course in courses("thresholds")])
    assert len(boards) == 4 * len(SEEDS)
    assert_spans([boards["size_m"][:, 0]], 0.03, 0.15)
    assert_spans([tops_m(boards)], 0.04, 0.15)
    assert_spans([np.degrees(boards["yaw_rad"])], -30, 30)


def test_a_pallet_has_slats_and_any_heading():
    pallets = [course.boxes[np.isclose(tops_m(course.boxes), 0.145)] for course in courses("pallet")]
    assert_spans([slats["size_m"][:, 1] for slats in pallets], 0.10, 0.14)
    assert_spans([math.dist(*slats["centre_m"][:2]) - slats[0].size_m[1] for slats in pallets], 0.03, 0.05)
    assert_spans([slats["yaw_rad"] for slats in pallets], -math.pi, math.pi)


def test_the_route_through_a_building_climbs_sixteen_steps_between_walls_and_returns():
    turns_deg, risers_m, open_risers = set(), [], set()
    for course in courses("building")[:16]:
        route_m = np.array([(0, 0), *((goto.x, goto.y) for goto in course.commands)])
        assert (course.finish_at_last_goto, route_m[-1].tolist()) == (True, [0, 0])
        way_up_m = route_m[: len(route_m) // 2 + 1]
        places_m = np.concatenate([np.linspace(*leg, 150) for leg in itertools.pairwise(way_up_m)])
        heights_m = np.array([surface(course, *place).height_m for place in places_m])
        steps = np.flatnonzero(np.abs(np.diff(heights_m)) > 1e-6)
        assert len(steps) == 16
        assert np.diff(heights_m)[steps] == pytest.approx(heights_m[-1] / 16)
        assert 0.27 - 0.005 < math.dist(*places_m[steps[[0, 7]]]) / 7 < 0.30 + 0.005
        last_x_m, last_y_m = np.diff(way_up_m, axis=0)[-1]
        turns_deg.add(round(abs(math.degrees(math.atan2(last_y_m, last_x_m)))))
        risers_m.append(heights_m[-1] / 16)
        for side in -1.0, 1.0:
            over_tread = Vec(*places_m[steps[3]], heights_m[steps[3]] + 0.5)
            assert cast_ray(course.terrain, over_tread, Vec(0.0, side, 0.0), 2.0) == pytest.approx(0.55)
        open_risers.add(cast_ray(course.terrain, Vec(0.0, 0.0, 0.05), Vec(1.0, 0.0, 0.0), 1.1) > 1.1)
    assert (turns_deg, open_risers) == ({90, 180}, {True, False})
    assert 0.15 <= min(risers_m) < max(risers_m) <= 0.18
