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
from visloco.runtime.perception.elevation_map import ElevationMap
from visloco.runtime.perception.support import SupportCache
from visloco.runtime.policy.contract import PATCH_AHEAD_M, PATCH_COLUMNS, PATCH_LEFT_M, PATCH_ROWS, Decision
from visloco.runtime.policy.footholds import best_offset, place_foothold, strike_out
from visloco.runtime.record_types import Floats32
from visloco.runtime.records import Action, State
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import clamp


@kernel
def is_finite(decision: Decision, scored: bool) -> bool:
    """Zero times anything is zero, unless that is infinite or NaN."""
    total = 0.0
    for index in range(BODY_SIZE):
        total += 0.0 * decision.body[index]
    for leg in range(4):
        if not scored:
            total += 0.0 * decision.foothold[leg, 0] + 0.0 * decision.foothold[leg, 1]
            continue
        for row in range(PATCH_ROWS):
            for column in range(PATCH_COLUMNS):
                total += 0.0 * decision.scores[leg, row, column]
    return math.isfinite(total)


@kernel
def set_footholds(
    action: Action,
    decision: Decision,
    scored: bool,
    guarded: bool,
    robot: Robot,
    cache: SupportCache,
    elevation: ElevationMap,
    state: State,
) -> None:
    """Afterwards `decision.foothold` holds the offsets that were used."""
    for leg in range(4):
        offset_m = decision.foothold[leg]
        if scored:
            if guarded:
                strike_out(decision.scores[leg], robot, cache, elevation, state, leg)
            offset_m[0], offset_m[1] = best_offset(decision.scores[leg])
        offset_m[0] = clamp(offset_m[0], PATCH_AHEAD_M[0], PATCH_AHEAD_M[-1])
        offset_m[1] = clamp(offset_m[1], PATCH_LEFT_M[0], PATCH_LEFT_M[-1])
        place_foothold(action, robot, cache, elevation, state, leg, offset_m, guarded, scored)


@kernel
def set_body(action: Action, body: Floats32, robot: Robot) -> None:
    """Afterwards `body` lies within its ranges."""
    for index in range(BODY_SIZE):
        body[index] = clamp(body[index], BODY_LOW[index], BODY_HIGH[index])
    action.height_m = body[BODY_HEIGHT] * robot.length_scale
    action.roll_rad, action.pitch_offset_rad = body[ROLL], body[PITCH_OFFSET]
    action.velocity_offset_heading_mps[0] = body[FORWARD_OFFSET]
    action.velocity_offset_heading_mps[1] = body[SIDEWAYS_OFFSET]
    action.yaw_rate_offset_radps = body[YAW_RATE_OFFSET]
    action.swing_scale, action.dwell_scale = body[SWING_SCALE], body[DWELL_SCALE]
