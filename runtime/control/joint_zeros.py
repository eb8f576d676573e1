"""Checks that each joint's reading has its true zero: against the stops, the floor and the joint's speed."""

import math
from typing import Annotated

from visloco.runtime.control.estimate import Estimate, position
from visloco.runtime.faults import MAX_ZERO_ERROR_RAD
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.records import CONTROL_PERIOD_S, Sensors
from visloco.runtime.robot.model import CALF, THIGH, Robot
from visloco.runtime.vectors import PITCH, YAW, ZERO, Vec, dot, level, norm, put, turn_z, vec

SMALLEST_JUMP_RAD = 0.04
LONGEST_STEP_S = 2.5 * CONTROL_PERIOD_S  # Over a longer gap, the speeds at its ends say too little.
LASTING_S = 0.1  # A jump that is undone sooner was one bad reading.
STOP_MARGIN_RAD = 0.12  # A robot's file may put a joint's range this far inside its stops.
STRETCH_M = 0.07  # The rise is judged in stretches of this height.
LEAST_STRETCHES = 2
MOVING_GROUND_MPS = 0.04


class JointZeros(Record):
    error_rad: Annotated[Floats, 4]  # The largest error that any check has found in each leg.
    wrong_s: float

    last_s: float
    last_rad: Annotated[Floats, 4, 3]
    last_radps: Annotated[Floats, 4, 3]
    jumped_rad: Annotated[Floats, 4, 3]  # The sum of each reading's jumps since the robot began to rise.
    past_stop_rad: Annotated[Floats, 4]

    stretches: int
    in_stretch: bool
    from_height_m: float
    from_odom_m: Annotated[Floats, 4, 3]  # Where each foot was when the stretch began.
    lean_rad: Annotated[Floats, 4, 3]  # How far each foot has seemed to slide for each metre of the rise.


@kernel
def undo_jumps(zeros: JointZeros, sensors: Sensors, driving: bool) -> None:
    """Take out of a new reading every change of angle that the joint's speed does not explain.

    The robot then halts on legs that are where it thinks. A braked robot takes its readings as they are.
    """
    step_s, zeros.last_s = sensors.time_s - zeros.last_s, sensors.time_s
    for leg in range(4):
        for joint in range(3):
            now_rad, now_radps = sensors.joint_rad[leg, joint], sensors.joint_radps[leg, joint]
            last_radps = zeros.last_radps[leg, joint]
            jump_rad = now_rad - zeros.last_rad[leg, joint] - (now_radps + last_radps) * step_s / 2
            # An impact may come at any time between two readings, and their stamps jitter.
            doubt_rad = (abs(now_radps - last_radps) + abs(now_radps)) * step_s / 2
            total_rad = zeros.jumped_rad[leg, joint] + jump_rad
            if not driving:
                zeros.jumped_rad[leg, joint] = 0.0
            elif 0 < step_s < LONGEST_STEP_S and abs(jump_rad) > SMALLEST_JUMP_RAD + doubt_rad:
                zeros.jumped_rad[leg, joint] = total_rad if abs(total_rad) > SMALLEST_JUMP_RAD else 0.0
            zeros.last_rad[leg, joint], zeros.last_radps[leg, joint] = now_rad, now_radps
            sensors.joint_rad[leg, joint] -= zeros.jumped_rad[leg, joint]


@kernel
def check_stops(zeros: JointZeros, sensors: Sensors, robot: Robot) -> None:
    """No joint can lie beyond its stop. Call this while the robot is braked, for it forgets the last rise."""
    zeros.stretches, zeros.in_stretch = 0, False
    for leg in range(4):
        past_rad = 0.0
        for joint in range(3):
            low_rad, high_rad = robot.joint_min_rad[leg, joint], robot.joint_max_rad[leg, joint]
            now_rad = sensors.joint_rad[leg, joint]
            past_rad = max(past_rad, low_rad - now_rad, now_rad - high_rad)
        zeros.past_stop_rad[leg] = past_rad if past_rad > STOP_MARGIN_RAD else 0.0


@kernel
def check_floor(zeros: JointZeros, estimate: Estimate, sensors: Sensors, robot: Robot) -> None:
    """Call while the trunk rises. A leg with a wrong zero leans, so its foot seems to slide as it stretches.

    That holds on ground of any shape. A foot that really slips does not do so evenly all the way up.
    """
    height_m, planted = position(estimate).z, estimate.ground_speed_mps < MOVING_GROUND_MPS
    for leg in range(4):
        planted = planted and estimate.contact[leg] != 0
    risen_m = height_m - zeros.from_height_m
    if planted and zeros.in_stretch:
        if risen_m < STRETCH_M * robot.length_scale:
            return
        _end_stretch(zeros, risen_m, estimate, sensors, robot)
    zeros.in_stretch, zeros.from_height_m = planted, height_m
    for leg in range(4):
        put(zeros.from_odom_m[leg], _unrolled_foot_m(leg, estimate, sensors, robot))


@kernel
def _end_stretch(
    zeros: JointZeros, risen_m: float, estimate: Estimate, sensors: Sensors, robot: Robot
) -> None:
    """Keep as much of each leg's lean as this stretch and all the earlier ones agree on."""
    mean_m = ZERO
    for leg in range(4):
        mean_m = (
            mean_m + (_unrolled_foot_m(leg, estimate, sensors, robot) - vec(zeros.from_odom_m[leg])) * 0.25
        )
    for leg in range(4):
        slid_m = _unrolled_foot_m(leg, estimate, sensors, robot) - vec(zeros.from_odom_m[leg])
        lean = level(slid_m - mean_m) * (4 / 3 / risen_m)  # This is against the mean of the other three.
        if zeros.stretches > 0:
            before = vec(zeros.lean_rad[leg])
            agreed = dot(lean, before) / dot(before, before) if norm(before) > 0 else 0.0
            lean = before * min(max(agreed, 0.0), 1.0)
        put(zeros.lean_rad[leg], lean)
    zeros.stretches += 1


@kernel
def _unrolled_foot_m(leg: int, estimate: Estimate, sensors: Sensors, robot: Robot) -> Vec:
    """Where the ball of the foot would be if it were rolled until the calf stood upright."""
    calf_rad = estimate.rpy_rad[PITCH] + sensors.joint_rad[leg, THIGH] + sensors.joint_rad[leg, CALF]
    rolled_m = turn_z(Vec(calf_rad * robot.foot_radius_m, 0.0, 0.0), estimate.rpy_rad[YAW])
    return vec(estimate.foot_odom_m[leg]) - rolled_m


@kernel
def has_wrong_zero(zeros: JointZeros, driving: bool) -> bool:
    """Sum up the checks. Call once a tick."""
    worst_rad = 0.0
    for leg in range(4):
        error_rad = max(norm(vec(zeros.jumped_rad[leg])), zeros.past_stop_rad[leg])
        if zeros.stretches >= LEAST_STRETCHES:
            error_rad = max(error_rad, math.atan(norm(vec(zeros.lean_rad[leg]))))
        zeros.error_rad[leg] = error_rad if driving else 0.0
        worst_rad = max(worst_rad, zeros.error_rad[leg])
    zeros.wrong_s = zeros.wrong_s + CONTROL_PERIOD_S if worst_rad > MAX_ZERO_ERROR_RAD else 0.0
    return zeros.wrong_s > LASTING_S
