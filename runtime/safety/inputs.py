"""The gate to the controller: it works from the last sound reading and the last sound action.

Every check is written as `low < value < high`, which NaN fails.
"""

import math

from visloco.runtime.action_ranges import BODY_HIGH, BODY_LOW, BODY_SIZE
from visloco.runtime.faults import Fault, Response, bits_with
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import ACTION, SENSORS, AnyRecord, layout
from visloco.runtime.records import GAITS
from visloco.runtime.robot.laikago import JOINT_MAX_RAD, JOINT_MIN_RAD
from visloco.runtime.vectors import norm, vec

MAX_SILENT_TICKS = 8
MAX_ACTION_AGE_S = 0.3
BEYOND_RANGE_RAD = 0.35
FARTHEST_FOOTHOLD_M = 1.0  # from Raibert's point, which moves on while an action is on its way
FASTEST_COMMAND = 3.0  # m/s or rad/s
GAIT_COUNT = len(GAITS)
HALTING = bits_with(Response.HALT)

INPUTS = layout(
    sensors=SENSORS,
    action=ACTION,
    fresh=bool,  # `sensors` came on this tick
    readings=int,
    silent_ticks=int,
    fingerprint=float,
    first_s=float,
)


@kernel
def _plausible(sensors: AnyRecord) -> bool:
    """The bounds lie far beyond any fall or impact. A reading of all zeros fails too."""
    length = math.hypot(sensors.quaternion[0], norm(vec(sensors.quaternion[1:])))
    sound = math.isfinite(sensors.time_s) & (0.9 < length < 1.1)
    sound &= (norm(vec(sensors.gyro_body_radps)) < 50.0) & (norm(vec(sensors.accel_body_mps2)) < 2e3)
    for leg in range(4):
        sound &= abs(sensors.foot_force_n[leg]) < 5e4
        for joint in range(3):
            angle_rad = sensors.joint_rad[leg, joint]
            sound &= angle_rad > JOINT_MIN_RAD[leg, joint] - BEYOND_RANGE_RAD
            sound &= angle_rad < JOINT_MAX_RAD[leg, joint] + BEYOND_RANGE_RAD
            sound &= abs(sensors.joint_radps[leg, joint]) < 200.0
            sound &= abs(sensors.joint_torque_nm[leg, joint]) < 200.0
            sound &= abs(sensors.motor_temperature_c[leg, joint]) < 200.0
    return bool(sound)


@kernel
def admit_reading(inputs: AnyRecord, sensors: AnyRecord, driving: bool) -> int:
    """One bad reading is ridden out like a lost one. So is one whose values have frozen under a new stamp."""
    stamped = sensors.time_s != inputs.sensors.time_s
    sound = _plausible(sensors)
    fingerprint = sensors.gyro_body_radps[0] + sensors.accel_body_mps2[2] + sensors.joint_radps[0, 2]
    inputs.fresh = sound and (stamped or inputs.readings == 0)
    inputs.silent_ticks += 1
    if inputs.fresh:
        if fingerprint != inputs.fingerprint or not driving:
            inputs.silent_ticks = 0
        if inputs.readings == 0:
            inputs.first_s = sensors.time_s
        inputs.sensors, inputs.fingerprint, inputs.readings = sensors, fingerprint, inputs.readings + 1
    if inputs.silent_ticks < MAX_SILENT_TICKS and inputs.readings > 0:
        return 0
    return Fault.STATE_IMPLAUSIBLE.value if stamped and not sound else Fault.STATE_STALE.value


@kernel
def _in_range(action: AnyRecord, state: AnyRecord) -> bool:
    body = (
        action.height_m,
        action.roll_rad,
        action.pitch_offset_rad,
        action.velocity_offset_heading_mps[0],
        action.velocity_offset_heading_mps[1],
        action.yaw_rate_offset_radps,
        action.swing_scale,
        action.dwell_scale,
    )
    sound = True
    for i in range(BODY_SIZE):
        sound &= BODY_LOW[i] - 1e-6 < body[i] < BODY_HIGH[i] + 1e-6  # a decision is float32
    for leg in range(4):
        away_m = norm(vec(action.foothold_odom_m[leg]) - vec(state.neutral_odom_m[leg]))
        sound &= action.step_number[leg] != state.step_number[leg] or away_m < FARTHEST_FOOTHOLD_M
        sound &= action.step_number[leg] <= state.step_number[leg]
    return sound


@kernel
def admit_action(inputs: AnyRecord, action: AnyRecord, state: AnyRecord) -> int:
    """The faults of the policy, and those that its guard reports. `state` is that of the tick before."""
    age_s = inputs.sensors.time_s - (action.time_s if action.number > 0 else inputs.first_s)
    faults = int(action.faults & HALTING)
    if not abs(age_s) < MAX_ACTION_AGE_S:
        return faults & Fault.POLICY_OUTPUT.value or Fault.POLICY_STALE.value
    if action.number > 0:
        if not _in_range(action, state):
            return Fault.POLICY_OUTPUT.value
        inputs.action = action
    return faults


@kernel
def check_command(command: AnyRecord) -> int:
    velocity = command.velocity_heading_mps
    size = abs(velocity[0]) + abs(velocity[1]) + abs(command.yaw_rate_radps)
    sound = size < FASTEST_COMMAND and 0 <= command.gait < GAIT_COUNT
    return 0 if sound else Fault.BAD_COMMAND.value
