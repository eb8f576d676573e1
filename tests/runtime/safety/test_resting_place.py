"""The choice of a resting place, on maps that are drawn by hand."""

import math

import numpy as np
import pytest

from visloco.runtime.config.load import load_settings
from visloco.runtime.perception.elevation_map import CELLS, ElevationMap, middle_of
from visloco.runtime.record_types import blank
from visloco.runtime.records import Action, Mode, Rest, State
from visloco.runtime.robot.model import FORE, SIDE
from visloco.runtime.safety.resting_place import RestingPlaces, choose_resting_place

NOTHING = math.nan


def choose(ground, robot="laikago", yaw_rad=0.0):
    """`ground` gives the height at a distance ahead and to the left. The feet stand under the hips."""
    robot, elevation, state = load_settings(None, robot).robot.record(), blank(ElevationMap), blank(State)
    heading = complex(math.cos(yaw_rad), math.sin(yaw_rad))
    for row, column in np.ndindex(80, 80):
        x_m, y_m = middle_of(row - 40), middle_of(column - 40)
        place = complex(x_m, y_m) / heading
        if not math.isnan(height_m := ground(place.real, place.imag)):
            cell = (row - 40) % CELLS, (column - 40) % CELLS
            elevation.odom_m[cell], elevation.seen_in[cell] = (x_m, y_m, height_m), 1
    ahead_m, left_m, _ = robot.hip_body_m[0] * (1, -1, 1) + (0, robot.thigh_offset_m, 0)
    for leg, foot in enumerate(FORE * ahead_m + 1j * SIDE * left_m):
        height_m = np.nan_to_num(ground(foot.real, foot.imag)) + robot.foot_radius_m
        state.foot_odom_m[leg] = (foot * heading).real, (foot * heading).imag, height_m
    state.mode, state.rpy_rad[2], action = Mode.STANDING, yaw_rad, blank(Action)
    choose_resting_place(action, blank(RestingPlaces), elevation, state, robot)
    return action


@pytest.mark.parametrize(("robot", "belly_m"), [("laikago", 0.077), ("go2", 0.057)])
@pytest.mark.parametrize("yaw_rad", [0.0, 2.0])
def test_on_a_floor_the_belly_lies_flat_and_a_little_ahead(robot, belly_m, yaw_rad):
    action = choose(lambda ahead, left: 0.0, robot, yaw_rad)
    assert action.rest == Rest.SAFE
    assert action.rest_odom_m[2] == pytest.approx(belly_m, abs=0.003)
    assert action.rest_rpy_rad == pytest.approx([0, 0, yaw_rad], abs=0.01)
    assert 0.05 < action.rest_odom_m[:2] @ [math.cos(yaw_rad), math.sin(yaw_rad)] < 0.15


def test_on_a_ramp_the_trunk_takes_its_slope():
    action = choose(lambda ahead, left: 0.25 * ahead + 0.1 * left)
    assert action.rest == Rest.SAFE
    assert action.rest_rpy_rad[:2] == pytest.approx([math.atan(0.1), -math.atan(0.25)], abs=0.03)


def test_the_belly_may_bridge_a_gap():
    assert choose(lambda ahead, left: NOTHING if 0 < ahead < 0.15 else 0.0).rest == Rest.SAFE


UNSAFE_GROUNDS = {
    "a trench along the belly": lambda ahead, left: -1.0 if abs(left) < 0.1 else 0.0,
    "a trench under one side": lambda ahead, left: -1.0 if -0.04 < left < 0.11 else 0.0,
    "a rail along the belly": lambda ahead, left: 0.1 if abs(left) < 0.02 else 0.0,
    "a wall at the nose": lambda ahead, left: 0.6 if ahead > 0.3 else 0.0,
    "a steep ramp down": lambda ahead, left: -0.7 * ahead,
}


@pytest.mark.parametrize("ground", UNSAFE_GROUNDS)
def test_ground_that_would_tip_or_bar_the_trunk_is_not_safe(ground):
    action = choose(UNSAFE_GROUNDS[ground])
    assert action.rest in (Rest.UNSAFE, Rest.HOPELESS)
    assert np.isfinite([*action.rest_odom_m, *action.rest_rpy_rad]).all()


def test_a_floor_that_has_not_been_seen_is_not_judged():
    assert choose(lambda ahead, left: NOTHING).rest == Rest.UNKNOWN
