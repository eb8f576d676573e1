"""Turns a policy's scores or offsets into footholds on the elevation map, with room for each swing."""

import math

from visloco.runtime.jit import kernel
from visloco.runtime.perception.elevation_map import CELL_M, ElevationMap, highest_near, nearest_height
from visloco.runtime.perception.support import SupportCache, nearest_support, steepness_at
from visloco.runtime.policy.contract import PATCH_AHEAD_M, PATCH_COLUMNS, PATCH_LEFT_M, PATCH_ROWS
from visloco.runtime.policy.observation import airborne
from visloco.runtime.record_types import Floats32
from visloco.runtime.records import Action, State
from visloco.runtime.robot.model import BESIDE, SIDE, Robot
from visloco.runtime.vectors import UP, Vec, cross, dot, level, norm, put, turn_z, vec

HIGHEST_GROUND_M = 0.42  # Points further above or below the foot do not count for a foothold's height.
HIGHEST_STEP_M = 0.24
IN_PLACE_M = 0.025  # A foot may always come down this near to where it stands.
OFF_SUPPORT_M = 0.03  # This allows for a foothold that lies between the cells that were scored.
DUE_S = 0.42  # A touchdown further off than this may lie on ground that has yet to come into view.
# These outweigh any score, yet keep the order of the cells if all of them are struck out.
NO_SUPPORT_PENALTY, CALF_PENALTY = 2e4, 1e3
# These only tip the balance. The second is for each unit of steepness beyond a gentle slope's.
CROSSED_PENALTY, STEEP_PENALTY = 15.0, 80.0
NARROWEST_STANCE_M, GENTLE = 0.05, 0.22
OUT_OF_THE_RUNNING = 4.0  # A cell whose score is this far below the best one's has no weight.
CALF_LEAN, DOWNHILL_CALF_LEAN = 1.15, 0.65  # How far back a calf goes for each metre up.
LEAN_PER_M = 3.0  # It leans further for each metre that the foot reaches ahead.
KNEE_BEHIND_M = 0.25
DOWNHILL_RAD, STEP_DOWN_M = 0.15, 0.08
SMALLEST_LIFT_M, HIGHEST_LIFT_M = 0.025, 0.22


@kernel
def _best_cell(scores: Floats32) -> tuple[int, int]:
    best_row = best_column = 0
    for row in range(PATCH_ROWS):
        for column in range(PATCH_COLUMNS):
            if scores[row, column] > scores[best_row, best_column]:
                best_row, best_column = row, column
    return best_row, best_column


@kernel
def best_offset(scores: Floats32) -> tuple[float, float]:
    """The best cell, refined by the softmax over it and its neighbours."""
    best_row, best_column = _best_cell(scores)
    total = ahead_m = left_m = 0.0
    for row in range(max(best_row - 1, 0), min(best_row + 2, PATCH_ROWS)):
        for column in range(max(best_column - 1, 0), min(best_column + 2, PATCH_COLUMNS)):
            weight = math.exp(scores[row, column] - scores[best_row, best_column])
            total += weight
            ahead_m += weight * PATCH_AHEAD_M[row]
            left_m += weight * PATCH_LEFT_M[column]
    return ahead_m / total, left_m / total


@kernel
def _place_of(robot: Robot, state: State, leg: int, ahead_m: float, left_m: float) -> Vec:
    """Where an offset from the neutral foothold lies, at the height of the last stance."""
    offset = turn_z(Vec(ahead_m, left_m, 0.0) * robot.length_scale, state.rpy_rad[2])
    return vec(state.neutral_odom_m[leg]) + offset - UP * robot.foot_radius_m


@kernel
def _can_bear(
    robot: Robot,
    cache: SupportCache,
    elevation: ElevationMap,
    state: State,
    leg: int,
    place: Vec,
    within_m: float,
) -> bool:
    if norm(level(place - vec(state.lift_off_odom_m[leg]))) < IN_PLACE_M + within_m:
        return True
    return not math.isnan(
        nearest_support(cache, elevation, place, within_m, HIGHEST_STEP_M * robot.length_scale).z
    )


@kernel
def _calf_is_clear(robot: Robot, elevation: ElevationMap, state: State, leg: int, place: Vec) -> bool:
    """A calf leans back from its foot, and must not come down on a step or a board behind it."""
    ground_m = highest_near(elevation, place, 0)
    if ground_m == -math.inf:
        ground_m = highest_near(elevation, place, 1)
    is_downhill = state.rpy_rad[1] > DOWNHILL_RAD or ground_m < place.z - STEP_DOWN_M
    back = turn_z(Vec(-CELL_M, 0.0, 0.0), state.rpy_rad[2])
    ahead_m = dot(vec(state.neutral_odom_m[leg]) - place, back) / CELL_M / robot.length_scale
    lean = DOWNHILL_CALF_LEAN if is_downhill else CALF_LEAN + LEAN_PER_M * max(ahead_m, 0.0)
    reach_m = min(lean * HIGHEST_LIFT_M, KNEE_BEHIND_M) * robot.length_scale
    for cells in range(2, math.ceil(reach_m / CELL_M) + 1):
        for side in range(-1, 2):
            behind = place + back * cells + cross(UP, back) * side
            if highest_near(elevation, behind, 0) > ground_m + cells * CELL_M / lean:
                return False
    return True


@kernel
def _crosses_legs(robot: Robot, state: State, leg: int, place: Vec) -> bool:
    """Feet that stand in one line cannot keep the trunk from rolling."""
    other = BESIDE[leg]
    beside = vec(state.foothold_odom_m[other] if airborne(state, other) else state.lift_off_odom_m[other])
    width_m: float = SIDE[leg] * turn_z(place - beside, -state.rpy_rad[2]).y
    return width_m < NARROWEST_STANCE_M * robot.length_scale


@kernel
def _penalty(
    robot: Robot, cache: SupportCache, elevation: ElevationMap, state: State, leg: int, place: Vec
) -> float:
    if not _can_bear(robot, cache, elevation, state, leg, place, 0.0):
        return NO_SUPPORT_PENALTY
    calf = 0.0 if _calf_is_clear(robot, elevation, state, leg, place) else CALF_PENALTY
    steep = STEEP_PENALTY * max(steepness_at(cache, elevation, place) - GENTLE, 0.0)
    return calf + steep + (CROSSED_PENALTY if _crosses_legs(robot, state, leg, place) else 0.0)


@kernel
def strike_out(
    scores: Floats32, robot: Robot, cache: SupportCache, elevation: ElevationMap, state: State, leg: int
) -> None:
    """If the best cell is unsafe, strike out every cell that is. The policy chooses among the rest."""
    row, column = _best_cell(scores)
    best = _place_of(robot, state, leg, PATCH_AHEAD_M[row], PATCH_LEFT_M[column])
    if state.touchdown_in_s[leg] > DUE_S:
        return
    penalty = _penalty(robot, cache, elevation, state, leg, best)
    if penalty == 0:
        return
    best_score = scores[row, column] - penalty
    for row in range(PATCH_ROWS):
        for column in range(PATCH_COLUMNS):
            if scores[row, column] > best_score - OUT_OF_THE_RUNNING:
                place = _place_of(robot, state, leg, PATCH_AHEAD_M[row], PATCH_LEFT_M[column])
                scores[row, column] -= _penalty(robot, cache, elevation, state, leg, place)
                best_score = max(best_score, scores[row, column])


@kernel
def _swing_lift_m(robot: Robot, elevation: ElevationMap, start: Vec, end: Vec) -> float:
    """How far the ground along a swing rises above the higher of its two ends."""
    samples, top_m = (
        math.ceil(norm(level(end - start)) / (2 * CELL_M)),
        max(start.z, end.z) - robot.foot_radius_m,
    )
    lift_m = 0.0
    for sample in range(1, samples):
        lift_m = max(lift_m, highest_near(elevation, start + (end - start) * (sample / samples), 1) - top_m)
    return min(lift_m, HIGHEST_LIFT_M * robot.length_scale) if lift_m > SMALLEST_LIFT_M else 0.0


@kernel
def place_foothold(
    action: Action,
    robot: Robot,
    cache: SupportCache,
    elevation: ElevationMap,
    state: State,
    leg: int,
    offset_m: Floats32,
    guarded: bool,
    scored: bool,
) -> None:
    place = _place_of(robot, state, leg, float(offset_m[0]), float(offset_m[1]))
    height_m = nearest_height(elevation, place, HIGHEST_GROUND_M * robot.length_scale)[0]
    foothold = Vec(place.x, place.y, height_m + robot.foot_radius_m)
    put(action.foothold_odom_m[leg], foothold)
    action.step_number[leg] = state.step_number[leg]
    action.foothold_seen[leg] = not guarded or _can_bear(
        robot, cache, elevation, state, leg, place, OFF_SUPPORT_M if scored else 0.0
    )
    action.swing_lift_m[leg] = _swing_lift_m(robot, elevation, vec(state.lift_off_odom_m[leg]), foothold)
