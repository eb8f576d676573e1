"""Where each foot stands, where Raibert's rule would put it next, and where the policy has sent it."""

import math
from typing import Annotated

from visloco.runtime.control.estimate import Body, Estimate, centre_of_mass
from visloco.runtime.control.gait import GaitClock, airborne, lifts_next, phase, stance_s, touchdown_in_s
from visloco.runtime.control.posture import feet_back_m
from visloco.runtime.control.steering import Steering
from visloco.runtime.control.tuning import Tuning
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Flags, Floats, Integers, Record
from visloco.runtime.records import Action, LegState
from visloco.runtime.robot.gaits import half_width_m
from visloco.runtime.robot.model import FORE, SIDE, Robot
from visloco.runtime.vectors import PITCH, Vec, Z, approach, clamp, level, norm, put, shorten, turn_z, vec

DRIFT_S = 0.2  # A velocity error is expected to last this long.
LAST_CHANGE = 0.65  # After this share of the swing, the foot goes where it was going.
SMALLEST_CHANGE_M = 0.025  # A swing keeps its target unless something has happened.
LONG_STEP_M = 0.42
MOST_OVERLONG_M = 0.2  # At speed, a slower swing would make the next step longer still.
AIM_MPS = 3.0
RECOVERY_AIM_GAIN = 2.0  # After a push, the aim moves faster by up to this multiple of AIM_MPS.


class Footholds(Record):
    lift_off_odom_m: Annotated[Floats, 4, 3]  # Where each foot stands, or last stood.
    neutral_odom_m: Annotated[Floats, 4, 3]
    target_odom_m: Annotated[Floats, 4, 3]
    aim_odom_m: Annotated[Floats, 4, 3]  # It follows the target at a speed that a swinging leg can match.
    neutral_at_action_odom_m: Annotated[Floats, 4, 3]  # The neutral foothold when the action arrived.
    lift_m: Annotated[Floats, 4]  # How far the ground along each swing rises above both its ends.
    action_number: int
    step_number: Annotated[Integers, 4]
    chosen: Annotated[Flags, 4]  # The policy has answered for the leg's next touchdown.


@kernel
def update_footholds(
    footholds: Footholds,
    clock: GaitClock,
    estimate: Estimate,
    steering: Steering,
    action: Action,
    body: Body,
    robot: Robot,
    tuning: Tuning,
) -> None:
    for leg in range(4):
        # A step also ends in the air, if the foot has found no ground.
        step_ended = footholds.step_number[leg] != clock.step_number[leg]
        footholds.step_number[leg] = clock.step_number[leg]
        if step_ended or clock.leg_state[leg] == LegState.STANCE:
            put(footholds.lift_off_odom_m[leg], vec(estimate.foot_odom_m[leg]))
        neutral = _neutral_foothold(leg, clock, estimate, steering, body, robot, tuning)
        put(footholds.neutral_odom_m[leg], Vec(neutral.x, neutral.y, footholds.lift_off_odom_m[leg, Z]))
        _adopt_choice(footholds, leg, clock, action, estimate.step_s, robot)
    footholds.action_number = action.number


@kernel
def _neutral_foothold(
    leg: int,
    clock: GaitClock,
    estimate: Estimate,
    steering: Steering,
    body: Body,
    robot: Robot,
    tuning: Tuning,
) -> Vec:
    """The point under the hip at the middle of the next stance, moved to catch a velocity error."""
    until_s = touchdown_in_s(clock, leg)
    mid_stance_s = until_s + stance_s(clock) / 2
    wanted = vec(steering.velocity_odom_mps)

    error = turn_z(vec(steering.smooth_odom_mps) - wanted, -steering.yaw_rad)
    push = turn_z(vec(steering.push_odom_mps), -steering.yaw_rad)
    catch = (
        Vec(error.x * tuning.forward_raibert_s, error.y * tuning.sideways_raibert_s, 0.0)
        + shorten(push * tuning.catch_s, tuning.longest_catch_m)
        + error * min(until_s, DRIFT_S * robot.time_scale)
    )

    pitch_rad = estimate.rpy_rad[PITCH]
    ahead_m = FORE[leg] * tuning.half_length_m * math.cos(pitch_rad) - feet_back_m(pitch_rad, tuning)
    hip = Vec(ahead_m, SIDE[leg] * half_width_m(robot, clock.gait), 0.0)
    hip = turn_z(hip, steering.yaw_rad + steering.yaw_rate_radps * mid_stance_s)
    return centre_of_mass(estimate, body) + wanted * mid_stance_s + hip + turn_z(catch, steering.yaw_rad)


@kernel
def _adopt_choice(
    footholds: Footholds, leg: int, clock: GaitClock, action: Action, step_s: float, robot: Robot
) -> None:
    """Make the policy's foothold the leg's target, unless it comes too late in the swing or is unseen."""
    neutral, recovery = vec(footholds.neutral_odom_m[leg]), clock.push_recovery
    chosen = action.number > 0 and action.step_number[leg] == clock.step_number[leg]
    footholds.chosen[leg] = chosen
    if action.number != footholds.action_number:
        put(footholds.neutral_at_action_odom_m[leg], neutral)
    # A hard push moves the neutral foothold faster than the policy can answer, so its choice moves along.
    moved = level(neutral - vec(footholds.neutral_at_action_odom_m[leg])) * recovery
    offered = vec(action.foothold_odom_m[leg]) + moved

    target, aim = footholds.target_odom_m[leg], footholds.aim_odom_m[leg]
    if not airborne(clock, leg):
        put(target, offered if chosen else neutral)
        put(aim, vec(target))
        footholds.lift_m[leg] = action.swing_lift_m[leg] if chosen else 0.0
        return
    in_time = phase(clock, leg) < LAST_CHANGE + (1 - LAST_CHANGE) * recovery
    is_sound = chosen and in_time and (action.foothold_seen[leg] or recovery > 0)
    if is_sound and norm(offered - vec(target)) > SMALLEST_CHANGE_M * robot.length_scale:
        put(target, offered)
    aim_mps = AIM_MPS * robot.speed_scale * (1 + RECOVERY_AIM_GAIN * recovery)
    if is_sound and action.swing_lift_m[leg] > footholds.lift_m[leg]:
        footholds.lift_m[leg] = approach(footholds.lift_m[leg], action.swing_lift_m[leg], aim_mps * step_s)
    put(aim, vec(aim) + shorten(vec(target) - vec(aim), aim_mps * step_s))


@kernel
def time_next_beat(
    clock: GaitClock, footholds: Footholds, steering: Steering, robot: Robot, tuning: Tuning
) -> None:
    """A push hurries the next beat, and a long or high step slows it."""
    clock.push_recovery = min(norm(vec(steering.push_odom_mps)) / tuning.full_recovery_mps, 1.0)
    clock.recovery_swing_s = tuning.recovery_swing_s
    clock.least_swing_s = 0.0
    for leg in range(4):
        if lifts_next(clock, leg):
            step_m = vec(footholds.target_odom_m[leg]) - vec(footholds.lift_off_odom_m[leg])
            clock.least_swing_s = max(
                clock.least_swing_s, _least_swing_s(step_m, footholds.lift_m[leg], robot, tuning)
            )


@kernel
def _least_swing_s(step_m: Vec, lift_m: float, robot: Robot, tuning: Tuning) -> float:
    """The shortest swing that the motors' speed allows for this step."""
    length_m, scale = norm(level(step_m)), robot.length_scale
    overlong_m = clamp(length_m - LONG_STEP_M * scale, 0.0, MOST_OVERLONG_M * scale)
    return (
        tuning.least_swing_s
        + tuning.along_swing_spm * length_m
        + tuning.climb_swing_spm * (abs(step_m.z) + 2 * lift_m)
        + tuning.overlong_swing_spm * overlong_m
    )


@kernel
def next_beat_chosen(footholds: Footholds, clock: GaitClock) -> bool:
    """Whether the policy has given a foothold to each leg that lifts next."""
    for leg in range(4):  # noqa: SIM110
        if lifts_next(clock, leg) and not footholds.chosen[leg]:
            return False
    return True
