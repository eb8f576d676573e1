"""The pose that the trunk should have over a given set of feet."""

import math
from typing import Annotated

from visloco.runtime.action_ranges import BODY_HEIGHT, BODY_HIGH, BODY_LOW
from visloco.runtime.control.estimate import Body
from visloco.runtime.control.tuning import Tuning
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.records import Action, Command
from visloco.runtime.robot.kinematics import hip_ahead_m, standing_height_m
from visloco.runtime.robot.model import FORE, Robot
from visloco.runtime.vectors import ZERO, Vec, X, Y, approach, clamp, level, norm, put, turn_y, vec

CLIMB_MPS = 0.2  # It scales with the legs, so that every robot takes the same time to rise.
CLIMB_GAIN_PER_S = 10.0  # The climb slows down over the last two centimetres.
TILT_RADPS = 0.8
LEVEL_RAD, STEEP_RAD = 0.08, 0.25  # Between these two slopes, the robot takes up its posture for stairs.
CROUCHED = 0.7  # Below this share of its standing height, as while it sits or rises, it does not.
LEAST_DROP_M2 = 0.04  # However far a foot reaches out, its hip stays the root of this above it.


class Posture(Record):
    height_m: float  # Of the hips above the feet.
    climb_mps: float
    roll_rad: float
    pitch_offset_rad: float  # This is added to the pitch that the slope asks for.
    velocity_offset_heading_mps: Annotated[Floats, 3]


@kernel
def height_to_hold_m(usual_m: float, command: Command, action: Action, robot: Robot) -> float:
    """The commanded height holds only on level ground, since the guard's limits assume the usual one."""
    if not command.height_m > 0 or action.rough_ground:
        return usual_m
    scale = robot.length_scale
    return clamp(command.height_m, BODY_LOW[BODY_HEIGHT] * scale, BODY_HIGH[BODY_HEIGHT] * scale)


@kernel
def follow_action(posture: Posture, action: Action, command: Command, step_s: float, robot: Robot) -> None:
    height_m = height_to_hold_m(action.height_m, command, action, robot)
    _ease(posture, height_m, action.roll_rad, action.pitch_offset_rad, step_s, robot)
    offset = action.velocity_offset_heading_mps
    put(posture.velocity_offset_heading_mps, Vec(offset[X], offset[Y], 0.0))


@kernel
def stand_at(posture: Posture, height_m: float, step_s: float, robot: Robot) -> None:
    _ease(posture, height_m, 0.0, 0.0, step_s, robot)
    put(posture.velocity_offset_heading_mps, ZERO)


@kernel
def _ease(
    posture: Posture, height_m: float, roll_rad: float, pitch_rad: float, step_s: float, robot: Robot
) -> None:
    fastest_mps = CLIMB_MPS * robot.length_scale
    posture.height_m = approach(posture.height_m, height_m, fastest_mps * step_s)
    posture.climb_mps = approach(0.0, CLIMB_GAIN_PER_S * (height_m - posture.height_m), fastest_mps)
    posture.roll_rad = approach(posture.roll_rad, roll_rad, TILT_RADPS * step_s)
    posture.pitch_offset_rad = approach(posture.pitch_offset_rad, pitch_rad, TILT_RADPS * step_s)


@kernel
def _share_of_steep(pitch_rad: float) -> float:
    return clamp((pitch_rad - LEVEL_RAD) / (STEEP_RAD - LEVEL_RAD), 0.0, 1.0)


@kernel
def feet_back_m(pitch_rad: float, tuning: Tuning) -> float:
    """How far the middle of the feet is behind the centre of mass."""
    return tuning.feet_back_m + _share_of_steep(pitch_rad) * tuning.downhill_lean_m


@kernel
def pose_over(
    feet_m: Floats, posture: Posture, body: Body, robot: Robot, tuning: Tuning
) -> tuple[Vec, float]:
    """The centre of mass and the pitch, for feet that are given in the heading frame.

    The trunk pitches with the slope from rear feet to front feet (the paper's pitch adaptation), and comes
    down as far as its most stretched leg needs.
    """
    centre = span = ZERO
    for leg in range(4):
        centre = centre + vec(feet_m[leg]) * 0.25
        span = span + vec(feet_m[leg]) * (FORE[leg] / 2)
    slope_rad = math.atan2(span.z, max(span.x, 2 * hip_ahead_m(robot)))
    pitch_rad = posture.pitch_offset_rad - tuning.pitch_gain * slope_rad
    com = turn_y(vec(body.com_body_m), pitch_rad)
    origin = Vec(centre.x + feet_back_m(-slope_rad, tuning) - com.x, centre.y - com.y, 0.0)
    steep = _share_of_steep(abs(slope_rad))
    upright = clamp((posture.height_m / standing_height_m(robot) - CROUCHED) / (1 - CROUCHED), 0.0, 1.0)
    height_m = centre.z + posture.height_m + steep * upright * tuning.slope_height_m
    reach_m = tuning.reach_m + steep * tuning.slope_reach_m
    for leg in range(4):
        leg_m = origin + turn_y(vec(robot.hip_body_m[leg]), pitch_rad) - vec(feet_m[leg])
        drop_m2 = max(reach_m**2 - norm(level(leg_m)) ** 2, LEAST_DROP_M2 * robot.length_scale**2)
        height_m = min(height_m, math.sqrt(drop_m2) - leg_m.z)
    return Vec(origin.x, origin.y, height_m) + com, pitch_rad
