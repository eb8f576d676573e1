"""Turns a policy's decision into an action: footholds on the ground, and body motion within its ranges."""

import math

from visloco.runtime.action_ranges import BODY_HIGH, BODY_LOW, BODY_SIZE
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord
from visloco.runtime.perception.elevation_map import nearest_height
from visloco.runtime.policy.contract import PATCH_AHEAD_M, PATCH_COLUMNS, PATCH_LEFT_M, PATCH_ROWS
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.laikago import FOOT_RADIUS_M
from visloco.runtime.vectors import UP, Vec, clamp, put, turn_z, vec

HIGHEST_STEP_M = 0.42


@kernel
def best_offset(scores: Floats) -> tuple[float, float]:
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
def _bring_into_range(decision: AnyRecord) -> bool:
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
    action: AnyRecord, leg: int, offset_m: Floats, state: AnyRecord, points: AnyRecord
) -> None:
    offset = turn_z(Vec(float(offset_m[0]), float(offset_m[1]), 0.0), state.rpy_rad[2])
    place = vec(state.neutral_odom_m[leg]) + offset - UP * FOOT_RADIUS_M
    height_m, found = nearest_height(points, place, HIGHEST_STEP_M)
    put(action.foothold_odom_m[leg], Vec(place.x, place.y, height_m + FOOT_RADIUS_M))
    action.foothold_seen[leg], action.step_number[leg] = found > 0, state.step_number[leg]


@kernel
def act(action: AnyRecord, decision: AnyRecord, scored: bool, state: AnyRecord, points: AnyRecord) -> bool:
    """A decision that is not finite changes nothing, so the old action goes stale and the robot halts."""
    if scored:
        for leg in range(4):
            decision.foothold[leg, 0], decision.foothold[leg, 1] = best_offset(decision.scores[leg])
    if not _bring_into_range(decision):
        return False
    for leg in range(4):
        _place_foothold(action, leg, decision.foothold[leg], state, points)
    body = decision.body
    action.time_s = state.time_s
    action.height_m, action.roll_rad, action.pitch_offset_rad = body[0], body[1], body[2]
    action.velocity_offset_heading_mps[0], action.velocity_offset_heading_mps[1] = body[3], body[4]
    action.yaw_rate_offset_radps, action.swing_scale, action.dwell_scale = body[5], body[6], body[7]
    return True
