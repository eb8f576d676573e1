"""The contact schedule: when each foot will lift and land over the MPC's horizon, and where.

Places are in the heading frame, with its origin at the centre of mass. Times count from now.
"""

import math
from typing import Annotated

from visloco.runtime.control.estimate import Body, Estimate, centre_of_mass
from visloco.runtime.control.footholds import Footholds
from visloco.runtime.control.gait import GaitClock, airborne, lift_in_s, next_swing_s, stance_s, swing_left_s
from visloco.runtime.control.steering import Steering
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.records import CONTROL_PERIOD_S
from visloco.runtime.vectors import YAW, ZERO, Vec, clamp, put, turn_z, vec

NEVER_S = 1e3
SAME_INSTANT_S = 1e-6


class Schedule(Record):
    """Each leg is in the air from `lift_s` to `land_s`, and again a cycle later and a stride further on."""

    lift_s: Annotated[Floats, 4]
    land_s: Annotated[Floats, 4]
    cycle_s: float
    swing_s: float
    start_m: Annotated[Floats, 4, 3]
    end_m: Annotated[Floats, 4, 3]
    stride_m: Annotated[Floats, 3]
    feet_m: Annotated[Floats, 4, 3]  # Working space for `place_feet`, since kernels cannot allocate.


@kernel
def plan_contacts(
    schedule: Schedule,
    clock: GaitClock,
    footholds: Footholds,
    steering: Steering,
    estimate: Estimate,
    stepping: bool,
    body: Body,
) -> None:
    schedule.swing_s = next_swing_s(clock)
    schedule.cycle_s = stance_s(clock) + schedule.swing_s if stepping else NEVER_S
    put(schedule.stride_m, commanded_velocity(steering, estimate, stepping) * schedule.cycle_s)
    com_odom_m, yaw_rad = centre_of_mass(estimate, body), estimate.rpy_rad[YAW]
    for leg in range(4):
        if airborne(clock, leg):
            schedule.lift_s[leg], schedule.land_s[leg] = -clock.in_air_s, swing_left_s(clock)
        else:
            schedule.lift_s[leg] = max(lift_in_s(clock, leg), 0.0) if stepping else NEVER_S
            schedule.land_s[leg] = schedule.lift_s[leg] + schedule.swing_s
        put(schedule.start_m[leg], turn_z(vec(footholds.lift_off_odom_m[leg]) - com_odom_m, -yaw_rad))
        put(schedule.end_m[leg], turn_z(vec(footholds.aim_odom_m[leg]) - com_odom_m, -yaw_rad))


@kernel
def commanded_velocity(steering: Steering, estimate: Estimate, stepping: bool) -> Vec:
    return turn_z(vec(steering.velocity_odom_mps), -estimate.rpy_rad[YAW]) if stepping else ZERO


@kernel
def foot_at(schedule: Schedule, leg: int, time_s: float) -> tuple[Vec, bool]:
    """Where the foot will be, if it takes a straight line through the air, and whether it will be down."""
    start, end = vec(schedule.start_m[leg]), vec(schedule.end_m[leg])
    lift_s, land_s = schedule.lift_s[leg], schedule.land_s[leg]
    if time_s > land_s:
        start, end = end, end + vec(schedule.stride_m)
        land_s += schedule.cycle_s
        lift_s = land_s - schedule.swing_s
    share = (time_s - lift_s) / (land_s - lift_s)
    return start + (end - start) * clamp(share, 0.0, 1.0), not 0.0 <= share <= 1.0


@kernel
def place_feet(schedule: Schedule, time_s: float) -> None:
    """Put into `schedule.feet_m` where all four feet will be."""
    for leg in range(4):
        put(schedule.feet_m[leg], foot_at(schedule, leg, time_s)[0])


@kernel
def step_length_s(schedule: Schedule, time_s: float, usual_s: float) -> float:
    """A length near `usual_s` for the step that starts then, such that steps end as feet lift or land."""
    gap_s = NEVER_S
    for leg in range(4):
        again_s = schedule.land_s[leg] + schedule.cycle_s
        for switch_s in (schedule.lift_s[leg], schedule.land_s[leg], again_s - schedule.swing_s, again_s):
            if switch_s > time_s + SAME_INSTANT_S:
                gap_s = min(gap_s, switch_s - time_s)
    steps = max(math.floor(gap_s / usual_s + 0.5), 1)
    return max(gap_s / steps, CONTROL_PERIOD_S)
