"""Turns a policy's decision into an action: footholds on the ground, and body motion within its ranges."""

import math

from visloco.runtime.action_ranges import (
    BODY_HEIGHT,
    BODY_HIGH,
    BODY_LOW,
    BODY_SIZE,
    DWELL_SCALE,
    FORWARD_OFFSET,
    PITCH_OFFSET,
    ROLL,
    SIDEWAYS_OFFSET,
    SWING_SCALE,
    YAW_RATE_OFFSET,
)
from visloco.runtime.jit import kernel
from visloco.runtime.perception.elevation_map import ElevationMap, nearest_height
from visloco.runtime.policy.contract import (
    PATCH_AHEAD_M,
    PATCH_COLUMNS,
    PATCH_LEFT_M,
    PATCH_ROWS,
    Decision,
)
from visloco.runtime.record_types import (
    Floats32,
)
from visloco.runtime.records import Action, State
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import UP, Vec, clamp, put, turn_z, vec

HIGHEST_STEP_M = 0.42


@kernel
def best_offset(scores: Floats32) -> tuple[float, float]:
    """The best cell, refined by the softmax over it and its neighbours. NaN if any score is not finite."""
    best_row = best_column = 0
    poison = 0.0
    for row in range(PATCH_ROWS):
        for column in range(PATCH_COLUMNS):
            poison += 0.0 * scores[row, column]
            if scores[row, column] > scores[best_row, best_column]:
                best_row, best_column = row, column
    total = ahead_m = left_m = poison
    for row in range(max(best_row - 1, 0), min(best_row + 2, PATCH_ROWS)):
        for column in range(max(best_column - 1, 0), min(best_column + 2, PATCH_COLUMNS)):
            weight = math.exp(scores[row, column] - scores[best_row, best_column])
            total += weight
            ahead_m += weight * PATCH_AHEAD_M[row]
            left_m += weight * PATCH_LEFT_M[column]
    return ahead_m / total, left_m / total


@kernel
def _bring_into_range(decision: Decision) -> bool:
    """False if the decision is not finite."""
    total = 0.0
    for leg in range(4):
        offset = decision.foothold[leg]
        total += offset[0] + offset[1]
        offset[0] = clamp(offset[0], PATCH_AHEAD_M[0], PATCH_AHEAD_M[-1])
        offset[1] = clamp(offset[1], PATCH_LEFT_M[0], PATCH_LEFT_M[-1])
    for i in range(BODY_SIZE):
        total += decision.body[i]
        decision.body[i] = clamp(decision.body[i], BODY_LOW[i], BODY_HIGH[i])
    return math.isfinite(total)


@kernel
def _place_foothold(
    robot: Robot, action: Action, leg: int, offset_m: Floats32, state: State, elevation: ElevationMap
) -> None:
    offset = turn_z(Vec(float(offset_m[0]), float(offset_m[1]), 0.0) * robot.length_scale, state.rpy_rad[2])
    place = vec(state.neutral_odom_m[leg]) + offset - UP * robot.foot_radius_m
    height_m, found = nearest_height(elevation, place, HIGHEST_STEP_M * robot.length_scale)
    put(action.foothold_odom_m[leg], Vec(place.x, place.y, height_m + robot.foot_radius_m))
    action.foothold_seen[leg], action.step_number[leg] = found > 0, state.step_number[leg]


@kernel
def act(
    robot: Robot, action: Action, decision: Decision, scored: bool, state: State, elevation: ElevationMap
) -> bool:
    """A decision that is not finite changes nothing, so the old action goes stale and the robot halts."""
    if scored:
        for leg in range(4):
            decision.foothold[leg, 0], decision.foothold[leg, 1] = best_offset(decision.scores[leg])
    if not _bring_into_range(decision):
        return False
    for leg in range(4):
        _place_foothold(robot, action, leg, decision.foothold[leg], state, elevation)
    body = decision.body
    action.time_s = state.time_s
    action.height_m = body[BODY_HEIGHT] * robot.length_scale
    action.roll_rad, action.pitch_offset_rad = body[ROLL], body[PITCH_OFFSET]
    action.velocity_offset_heading_mps[0] = body[FORWARD_OFFSET]
    action.velocity_offset_heading_mps[1] = body[SIDEWAYS_OFFSET]
    action.yaw_rate_offset_radps = body[YAW_RATE_OFFSET]
    action.swing_scale, action.dwell_scale = body[SWING_SCALE], body[DWELL_SCALE]
    return True
