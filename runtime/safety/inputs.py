"""The gate to the controller, which works from the last sound reading and the last sound action.

Every check asks whether a value is within its bounds, so that NaN fails it.
"""

import math

from visloco.runtime.action_ranges import BODY_HIGH, BODY_LOW, BODY_SIZE
from visloco.runtime.faults import Fault, Response, bits_with
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Record
from visloco.runtime.records import GAIT_CHOICES, Action, Command, Sensors, State
from visloco.runtime.robot.model import CALF, Robot
from visloco.runtime.vectors import X, Y, Z, norm, vec

MAX_SILENT_TICKS = 8

# These bounds lie far beyond any fall or impact.
SHORTEST_QUATERNION, LONGEST_QUATERNION = 0.9, 1.1
MAX_GYRO_RADPS = 50.0
MAX_ACCEL_MPS2 = 2e3
MAX_FOOT_FORCE_N = 5e4
MAX_BEYOND_RANGE_RAD = 0.35
MAX_JOINT_RADPS = 200.0
MAX_TORQUE_NM = 200.0
MAX_TEMPERATURE_C = 200.0

MAX_ACTION_AGE_S = 0.3
ACTION_ROUNDING = 1e-6  # A policy's decision has only 32 bits.
HIGHEST_LIFT_M = 0.3
FARTHEST_FOOTHOLD_M = 1.0  # From the neutral foothold, which moves on while an action is on its way.
HALTING = bits_with(Response.HALT)

FASTEST_COMMAND = 3.0  # This bounds the sum of the speeds in m/s and the yaw rate in rad/s.
GAIT_COUNT = len(GAIT_CHOICES)


class Inputs(Record):
    sensors: Sensors
    action: Action
    fresh: bool  # `sensors` came on this tick.
    readings: int
    silent_ticks: int
    fingerprint: float  # A sum of noisy values, which stays the same only if the readings have frozen.
    first_s: float  # The time of the first sound reading.


@kernel
def admit_reading(inputs: Inputs, sensors: Sensors, driving: bool, robot: Robot) -> int:
    """Keep the reading if it is new and sound, and return the faults of the link and the readings.

    One bad reading is ridden out like a lost one. So is one whose values have frozen under a new stamp.
    """
    stamped = sensors.time_s != inputs.sensors.time_s
    plausible = _is_plausible(sensors, robot)
    inputs.fresh = plausible and (stamped or inputs.readings == 0)
    inputs.silent_ticks += 1
    if inputs.fresh:
        _keep_reading(inputs, sensors, driving)

    faults = 0
    if sensors.estop:
        faults |= Fault.ESTOP.value
    if sensors.brake_latched:
        faults |= Fault.LINK_GAP.value
    if sensors.other_controller:
        faults |= Fault.OTHER_CONTROLLER.value
    if sensors.unguarded:
        faults |= Fault.WATCHDOG.value
    if inputs.silent_ticks >= MAX_SILENT_TICKS or inputs.readings == 0:
        faults |= Fault.STATE_IMPLAUSIBLE.value if stamped and not plausible else Fault.STATE_STALE.value
    return faults


@kernel
def _keep_reading(inputs: Inputs, sensors: Sensors, driving: bool) -> None:
    fingerprint = sensors.gyro_body_radps[X] + sensors.accel_body_mps2[Z] + sensors.joint_radps[0, CALF]
    frozen = driving and fingerprint == inputs.fingerprint
    if not frozen:
        inputs.silent_ticks = 0
    if inputs.readings == 0:
        inputs.first_s = sensors.time_s
    inputs.sensors, inputs.fingerprint = sensors, fingerprint
    inputs.readings += 1


@kernel
def _is_plausible(sensors: Sensors, robot: Robot) -> bool:
    """A reading of all zeros fails too, by its quaternion."""
    for leg in range(4):
        if not abs(sensors.foot_force_n[leg]) < MAX_FOOT_FORCE_N * robot.weight_scale:
            return False
        for joint in range(3):
            if not _is_plausible_joint(sensors, leg, joint, robot):
                return False
    quaternion_length = math.hypot(sensors.quaternion[0], norm(vec(sensors.quaternion[1:])))
    return (
        math.isfinite(sensors.time_s)
        and SHORTEST_QUATERNION < quaternion_length < LONGEST_QUATERNION
        and norm(vec(sensors.gyro_body_radps)) < MAX_GYRO_RADPS
        and norm(vec(sensors.accel_body_mps2)) < MAX_ACCEL_MPS2
        and math.isfinite(sensors.battery_percent + sensors.battery_v + sensors.battery_a)
    )


@kernel
def _is_plausible_joint(sensors: Sensors, leg: int, joint: int, robot: Robot) -> bool:
    low_rad = robot.joint_min_rad[leg, joint] - MAX_BEYOND_RANGE_RAD
    high_rad = robot.joint_max_rad[leg, joint] + MAX_BEYOND_RANGE_RAD
    most_nm = max(MAX_TORQUE_NM, 2 * robot.torque_limit_nm[joint])
    return bool(
        low_rad < sensors.joint_rad[leg, joint] < high_rad
        and abs(sensors.joint_radps[leg, joint]) < MAX_JOINT_RADPS
        and abs(sensors.joint_torque_nm[leg, joint]) < most_nm
        and abs(sensors.motor_temperature_c[leg, joint]) < MAX_TEMPERATURE_C
    )


@kernel
def admit_action(inputs: Inputs, action: Action, state: State, robot: Robot) -> int:
    """Keep the action if it is fresh and sound, and return the faults of the policy and of its guard.

    `state` is that of the tick before.
    """
    age_s = inputs.sensors.time_s - (action.time_s if action.number > 0 else inputs.first_s)
    if not abs(age_s) < MAX_ACTION_AGE_S:
        # A policy whose output is bad gives no new action either, and then that is the cause to report.
        if action.faults & Fault.POLICY_OUTPUT.value:
            return Fault.POLICY_OUTPUT.value
        return Fault.POLICY_STALE.value
    if action.number > 0:
        in_range = _body_in_range(action, robot) and _footholds_in_range(action, state, robot)
        if not (in_range and 0 <= action.slowdown <= 1):
            return Fault.POLICY_OUTPUT.value
        inputs.action = action
    return action.faults & HALTING


@kernel
def _body_in_range(action: Action, robot: Robot) -> bool:
    body = (
        action.height_m / robot.length_scale,
        action.roll_rad,
        action.pitch_offset_rad,
        action.velocity_offset_heading_mps[X],
        action.velocity_offset_heading_mps[Y],
        action.yaw_rate_offset_radps,
        action.swing_scale,
        action.dwell_scale,
    )
    for i in range(BODY_SIZE):
        if not BODY_LOW[i] - ACTION_ROUNDING < body[i] < BODY_HIGH[i] + ACTION_ROUNDING:
            return False
    return True


@kernel
def _footholds_in_range(action: Action, state: State, robot: Robot) -> bool:
    """A foothold for a step that is over is never used, so it may lie anywhere."""
    for leg in range(4):
        if action.step_number[leg] > state.step_number[leg]:
            return False
        if not 0 <= action.swing_lift_m[leg] < HIGHEST_LIFT_M * robot.length_scale:
            return False
        away_m = norm(vec(action.foothold_odom_m[leg]) - vec(state.neutral_odom_m[leg]))
        near = away_m < FARTHEST_FOOTHOLD_M * robot.length_scale
        if action.step_number[leg] == state.step_number[leg] and not near:
            return False
    return True


@kernel
def check_command(command: Command) -> int:
    velocity = command.velocity_heading_mps
    size = abs(velocity[X]) + abs(velocity[Y]) + abs(command.yaw_rate_radps)
    if size < FASTEST_COMMAND and 0 <= command.gait < GAIT_COUNT:
        return 0
    return Fault.BAD_COMMAND.value
