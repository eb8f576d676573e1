"""The pose that the trunk should have over a given set of feet."""

import math

from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, floats, layout
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.laikago import FORE, HIP_BODY_M, HIP_X_M
from visloco.runtime.vectors import ZERO, Vec, approach, level, norm, put, turn_y, vec

STANDING_HEIGHT_M = 0.36
LYING_HEIGHT_M = 0.13
HEIGHT_MPS = 0.2
TILT_RADPS = 0.8

POSTURE = layout(
    height_m=float,  # of the hips above the feet
    climb_mps=float,
    roll_rad=float,
    pitch_offset_rad=float,
    velocity_offset_heading_mps=floats(3),
)


@kernel
def ease_posture(
    posture: AnyRecord, height_m: float, roll_rad: float, pitch_rad: float, step_s: float
) -> None:
    posture.height_m = approach(posture.height_m, height_m, HEIGHT_MPS * step_s)
    posture.climb_mps = approach(0.0, 10 * (height_m - posture.height_m), HEIGHT_MPS)
    posture.roll_rad = approach(posture.roll_rad, roll_rad, TILT_RADPS * step_s)
    posture.pitch_offset_rad = approach(posture.pitch_offset_rad, pitch_rad, TILT_RADPS * step_s)


@kernel
def follow_action(posture: AnyRecord, action: AnyRecord, step_s: float) -> None:
    ease_posture(posture, action.height_m, action.roll_rad, action.pitch_offset_rad, step_s)
    offset = action.velocity_offset_heading_mps
    put(posture.velocity_offset_heading_mps, Vec(offset[0], offset[1], 0.0))


@kernel
def pose_over(feet_m: Floats, posture: AnyRecord, com_body_m: Vec, tuning: AnyRecord) -> tuple[Vec, float]:
    """The centre of mass and the pitch, for feet given in the heading frame.

    The trunk pitches with the slope from rear feet to front feet (the paper's pitch adaptation), and comes
    down as far as its most stretched leg needs.
    """
    centre = span = ZERO
    for leg in range(4):
        centre = centre + vec(feet_m[leg]) * 0.25
        span = span + vec(feet_m[leg]) * (FORE[leg] / 2)
    pitch_rad = posture.pitch_offset_rad - tuning.pitch_gain * math.atan2(span.z, max(span.x, 2 * HIP_X_M))
    com = turn_y(com_body_m, pitch_rad)
    origin = Vec(centre.x + tuning.feet_back_m - com.x, centre.y - com.y, 0.0)
    height_m = centre.z + posture.height_m
    for leg in range(4):
        leg_m = origin + turn_y(vec(HIP_BODY_M[leg]), pitch_rad) - vec(feet_m[leg])
        drop_m = math.sqrt(max(tuning.reach_m**2 - norm(level(leg_m)) ** 2, 0.04))
        height_m = min(height_m, drop_m - leg_m.z)
    return Vec(origin.x, origin.y, height_m) + com, pitch_rad
