"""Where each foot stands, where Raibert's rule would put it next, and where the policy has sent it."""

import math

from visloco.runtime.control.estimator import position
from visloco.runtime.control.gait import airborne, lifts_next, phase, stance_s, touchdown_in_s
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, flags, floats, integers, layout
from visloco.runtime.records import LegState
from visloco.runtime.robot.gaits import HALF_WIDTH_M
from visloco.runtime.robot.laikago import FORE, SIDE
from visloco.runtime.vectors import Vec, clamp, level, norm, put, rotate, shorten, turn_z, vec

DRIFT_S = 0.2  # a velocity error is expected to last this long
LAST_CHANGE = 0.65  # of the swing; after that the foot goes where it was going
SMALLEST_CHANGE_M = 0.025  # so that a swing keeps its target unless something has happened
LONG_STEP_M = 0.42
MOST_OVERLONG_M = 0.2  # at speed a slower swing makes the next step longer still
AIM_MPS = 3.0

FOOTHOLDS = layout(
    lift_off_odom_m=floats(4, 3),
    neutral_odom_m=floats(4, 3),
    target_odom_m=floats(4, 3),
    aim_odom_m=floats(4, 3),  # follows the target at a speed that a swinging leg can match
    neutral_then_odom_m=floats(4, 3),  # when the action arrived
    action_number=int,
    step_number=integers(4),
    chosen=flags(4),  # the policy has answered for the leg's next touchdown
)


@kernel
def _neutral(
    leg: int, clock: AnyRecord, estimate: AnyRecord, steering: AnyRecord, com_body_m: Vec, tuning: AnyRecord
) -> Vec:
    """Under the hip at the middle of the next stance, and further out to catch a velocity error."""
    until_s = touchdown_in_s(clock, leg)
    mid_stance_s = until_s + stance_s(clock) / 2
    wanted = vec(steering.velocity_odom_mps)
    error = turn_z(vec(steering.smooth_odom_mps) - wanted, -steering.yaw_rad)
    catch = Vec(error.x * tuning.raibert_s[0], error.y * tuning.raibert_s[1], 0.0)
    excess = turn_z(vec(steering.excess_odom_mps), -steering.yaw_rad)
    catch = catch + shorten(excess * tuning.catch_s, tuning.catch_m) + error * min(until_s, DRIFT_S)
    ahead_m = FORE[leg] * tuning.half_length_m * math.cos(estimate.rpy_rad[1]) - tuning.feet_back_m
    hip = Vec(ahead_m, SIDE[leg] * HALF_WIDTH_M[clock.gait], 0.0)
    hip = turn_z(hip, steering.yaw_rad + steering.yaw_rate_radps * mid_stance_s)
    com = position(estimate) + rotate(estimate.rotation, com_body_m)
    return com + wanted * mid_stance_s + hip + turn_z(catch, steering.yaw_rad)


@kernel
def _adopt(feet: AnyRecord, clock: AnyRecord, leg: int, action: AnyRecord, step_s: float) -> None:
    feet.chosen[leg] = action.number > 0 and action.step_number[leg] == clock.step_number[leg]
    if action.number != feet.action_number:
        put(feet.neutral_then_odom_m[leg], vec(feet.neutral_odom_m[leg]))
    # A hard push moves the neutral point faster than the policy can answer, and its choice moves along.
    pushed = level(vec(feet.neutral_odom_m[leg]) - vec(feet.neutral_then_odom_m[leg])) * clock.haste
    offered, target = vec(action.foothold_odom_m[leg]) + pushed, feet.target_odom_m[leg]
    if not airborne(clock, leg):
        put(target, offered if feet.chosen[leg] else vec(feet.neutral_odom_m[leg]))
        put(feet.aim_odom_m[leg], vec(target))
        return
    in_time = phase(clock, leg) < LAST_CHANGE + (1 - LAST_CHANGE) * clock.haste
    if feet.chosen[leg] and in_time and norm(offered - vec(target)) > SMALLEST_CHANGE_M:
        put(target, offered)
    aim = vec(feet.aim_odom_m[leg])
    put(feet.aim_odom_m[leg], aim + shorten(vec(target) - aim, AIM_MPS * (1 + 2 * clock.haste) * step_s))


@kernel
def _time_for(step_m: Vec, tuning: AnyRecord) -> float:
    """The shortest swing that the motors' speed allows."""
    base_s, along_spm, up_spm, overlong_spm = tuning.swing_time
    length_m = norm(level(step_m))
    return float(
        base_s
        + along_spm * length_m
        + up_spm * abs(step_m.z)
        + overlong_spm * clamp(length_m - LONG_STEP_M, 0.0, MOST_OVERLONG_M)
    )


@kernel
def update_footholds(
    feet: AnyRecord,
    clock: AnyRecord,
    estimate: AnyRecord,
    steering: AnyRecord,
    action: AnyRecord,
    com_body_m: Vec,
    tuning: AnyRecord,
) -> None:
    for leg in range(4):
        landed = feet.step_number[leg] != clock.step_number[leg]  # also in the air, if it found no ground
        feet.step_number[leg] = clock.step_number[leg]
        if landed or clock.leg_state[leg] == LegState.STANCE:
            put(feet.lift_off_odom_m[leg], vec(estimate.foot_odom_m[leg]))
        neutral = _neutral(leg, clock, estimate, steering, com_body_m, tuning)
        put(feet.neutral_odom_m[leg], Vec(neutral.x, neutral.y, feet.lift_off_odom_m[leg, 2]))
        _adopt(feet, clock, leg, action, estimate.step_s)
    feet.action_number = action.number
    clock.haste = min(norm(vec(steering.excess_odom_mps)) / tuning.hasty_mps, 1.0)
    clock.hasty_swing_s, clock.least_swing_s = tuning.hasty_swing_s, 0.0
    for leg in range(4):
        if lifts_next(clock, leg):
            step = vec(feet.target_odom_m[leg]) - vec(feet.lift_off_odom_m[leg])
            clock.least_swing_s = max(clock.least_swing_s, _time_for(step, tuning))


@kernel
def next_beat_chosen(feet: AnyRecord, clock: AnyRecord) -> bool:
    """No leg lifts before the policy has given it somewhere to go."""
    chosen = True
    for leg in range(4):
        chosen = chosen and (feet.chosen[leg] != 0 or not lifts_next(clock, leg))
    return chosen
