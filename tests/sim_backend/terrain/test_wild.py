import collections
import math

import numba
import numpy as np
import pytest

from visloco.runtime.daemon.requests import Walk
from visloco.runtime.records import GAIT_CHOICES
from visloco.runtime.vectors import Vec
from visloco.sim_backend.terrain.generators import make_course
from visloco.sim_backend.terrain.generators.careless_operator import asked_route_m
from visloco.sim_backend.terrain.generators.wild_kinds import KINDS
from visloco.sim_backend.terrain.ground import surface_under_ceiling
from visloco.sim_backend.terrain.script import Command

GRID_M = np.mgrid[-0.6:0.6:0.02, -0.6:0.6:0.02].reshape(2, -1).T
IN_DISC = np.hypot(*GRID_M.T) < 0.319
IN_RECTANGLE = (GRID_M[:, 0] > -0.479) & (GRID_M[:, 0] < 0.449) & (np.abs(GRID_M[:, 1]) < 0.179)


@pytest.fixture(scope="module")
def courses():
    return [make_course("wild", seed) for seed in range(400)]


def is_open_floor(terrain, places_m):
    """Whether all these places are level with the start, with a metre of room above."""
    return _is_open_floor(terrain, np.ascontiguousarray(places_m))


@numba.njit
def _is_open_floor(terrain, places_m):
    for index in range(len(places_m)):
        ceiling = Vec(places_m[index, 0], places_m[index, 1], 1.0)
        if abs(surface_under_ceiling(terrain, ceiling).height_m) > 1e-6:
            return False
    return True


def test_the_start_patch_is_clear_and_often_no_more(courses):
    for seed, course in enumerate(courses):
        for time_s in (0.0,) if course.motion is None else (0.0, 0.3, 0.7, 1.9):
            assert is_open_floor(course.terrain_at(time_s), GRID_M[IN_DISC | IN_RECTANGLE]), seed
    beside, behind = np.abs(GRID_M[:, 0]) < 0.2, (GRID_M[:, 0] < 0) & (np.abs(GRID_M[:, 1]) < 0.2)
    for region in beside, behind:
        assert np.mean([not is_open_floor(course.terrain, GRID_M[region]) for course in courses]) > 0.04


def test_turned_rough_ground_does_not_spill_into_the_start_patch():
    for seed in 1207, 1270, 3196:
        course = make_course("wild", seed)
        assert course.features[0].kind == "rough"
        assert is_open_floor(course.terrain, GRID_M[IN_DISC | IN_RECTANGLE])


def test_the_asked_route_nearly_always_meets_something(courses):
    footprint_m = np.array([(x_m, y_m) for x_m in (-0.25, 0, 0.25) for y_m in (-0.13, 0, 0.13)])
    swept = [(asked_route_m(course.commands)[:, None] + footprint_m).reshape(-1, 2) for course in courses]
    met = [
        not is_open_floor(course.terrain, places_m) for course, places_m in zip(courses, swept, strict=True)
    ]
    assert np.mean(met) > 0.9


def test_every_kind_comes_in_all_sizes_and_at_any_angle(courses):
    features = [feature for course in courses for feature in course.features]
    assert {len(course.features) for course in courses} == {1, 2, 3}
    for name, kind in KINDS.items():
        sizes = [feature.sizes for feature in features if feature.kind == name]
        for size, (low, high) in kind.sizes.items():
            if size != "width_m":
                assert np.ptp([drawn[size] for drawn in sizes]) >= 0.6 * (high - low), (name, size)
    twelfths = collections.Counter(
        int(feature.heading_rad % math.tau * 12 / math.tau) for feature in features
    )
    assert min(twelfths[twelfth] for twelfth in range(12)) > 15


def test_the_operator_asks_for_all_that_the_daemon_accepts(courses):
    commands = [command for course in courses for command in course.commands]
    walks = [command for command in commands if command.verb == "walk"]
    assert {command.verb for command in commands} == {"walk", "stop", "sit", "stand"}
    assert {walk.gait for walk in walks} == set(GAIT_CHOICES)
    assert all(0.3 <= command.seconds <= 6 for command in commands)
    assert all(19.7 <= sum(command.seconds for command in course.commands) < 20.001 for course in courses)
    limits = Walk.model_json_schema()["properties"]
    for ours, theirs in ("speed", "speed_mps"), ("sideways", "sideways_mps"), ("turn", "turn_radps"):
        limit, values = limits[theirs].get("anyOf", [limits[theirs]])[0], [getattr(w, ours) for w in walks]
        assert (min(values), max(values)) == (limit["minimum"], limit["maximum"])


def test_a_fifth_of_the_episodes_have_an_event(courses):
    events = [event for course in courses for event in course.events]
    assert len(events) / len(courses) == pytest.approx(0.2, abs=0.05)
    kinds = {"yaw-jump", "old-stamps", "ghost-depth", "joint-offset", "intruder"}
    assert {event.kind for event in events} == kinds
    assert min(event.size for event in events if event.kind == "intruder") > 0.6


def test_the_floor_has_the_same_operator_and_nothing_else(courses):
    for seed, course in enumerate(courses[:30]):
        floor = make_course("wild-floor", seed)
        assert (floor.commands, floor.events, floor.judge) == (course.commands, (), "field")
        assert is_open_floor(floor.terrain, asked_route_m(floor.commands))


def test_the_asked_route_of_a_turning_sidestep_is_a_circle():
    route_m = asked_route_m([Command(verb="walk", seconds=6, speed=0.3, sideways=0.1, turn=0.5)])
    assert np.hypot(*(route_m - (-0.2, 0.6)).T) == pytest.approx(math.hypot(0.2, 0.6), abs=1e-3)
