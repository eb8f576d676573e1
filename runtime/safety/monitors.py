"""Monitors the robot as a whole: tilt, stillness, support, heat, battery, power and the rate of its ticks."""

from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Record
from visloco.runtime.records import CONTROL_PERIOD_S, Sensors, State
from visloco.runtime.robot.model import GRAVITY_MPS2, Robot
from visloco.runtime.safety.modes import is_up
from visloco.runtime.vectors import PITCH, ROLL, Z, norm, vec

MAX_ROLL_RAD, MAX_PITCH_RAD = 0.7, 1.1
MAX_ROLL_TO_STAND_RAD, MAX_PITCH_TO_STAND_RAD = 0.5, 0.9
COLLAPSED_M, COLLAPSED_S = 0.15, 0.5
MAX_SOLVER_FAILURES = 10
COOLED_BY_C = 5.0
CHARGED_BY_PERCENT = 5.0
LONGEST_PERIOD_S = 1 / 200
SHARE_OF_SECOND = CONTROL_PERIOD_S / 1.0  # This is the weight of one tick in an average over a second.

STILL_RADPS, STILL_JOINT_RADPS, STILL_MPS2 = 0.6, 2.0, 3.0
MOVEMENT_SMOOTHING = 0.25
SETTLING_S = 0.15

LIFTED_N, LANDED_N = 60.0, 100.0
LIFTED_TICKS, LANDED_TICKS = 30, 4


class Monitor(Record):
    hot_motor_c: float
    max_power_w: float
    low_battery_percent: float
    battery_low: bool
    hot: int  # The fault bits of the legs that have a hot motor.
    power_w: float
    lateness_s: float  # The mean period of the ticks, less the nominal one.
    movement: float  # This is over 1 while the robot moves.
    settling_s: float  # The robot counts as still once this has run out.
    low_s: float  # For how long the trunk has been down on its feet's level.
    lifted: bool
    doubt_ticks: int  # For how long the feet have contradicted `lifted`.


@kernel
def monitor_robot(
    monitor: Monitor,
    sensors: Sensors,
    state: State,
    support_n: float,
    step_s: float,
    driving: bool,
    robot: Robot,
) -> int:
    """Returns the faults. `state` is that of the tick before, and `step_s` the time since its reading.

    `support_n` is the weight that the legs bear, by their torques.
    """
    faults = _hot_motors(monitor, sensors)
    if _battery_is_low(monitor, sensors):
        faults |= Fault.LOW_BATTERY.value
    if _draws_too_much_power(monitor, sensors):
        faults |= Fault.POWER.value
    if not _is_upright(state, driving):
        faults |= Fault.TILT.value
    if _has_collapsed(monitor, state, robot):
        faults |= Fault.COLLAPSED.value
    if state.solver_failures >= MAX_SOLVER_FAILURES:
        faults |= Fault.SOLVER.value
    if _ticks_are_late(monitor, step_s, driving):
        faults |= Fault.LATE_TICKS.value
    if _is_lifted(monitor, sensors, support_n, driving, robot):
        faults |= Fault.LIFTED.value
    if _has_just_moved(monitor, sensors) and not driving:
        faults |= Fault.NOT_STILL.value
    return faults


@kernel
def _hot_motors(monitor: Monitor, sensors: Sensors) -> int:
    for leg in range(4):
        fault, hottest_c = Fault.HOT_MOTOR.value << leg, 0.0
        for joint in range(3):
            hottest_c = max(hottest_c, sensors.motor_temperature_c[leg, joint])
        if hottest_c >= monitor.hot_motor_c:
            monitor.hot |= fault
        elif hottest_c < monitor.hot_motor_c - COOLED_BY_C:
            monitor.hot &= ~fault
    return monitor.hot


@kernel
def _battery_is_low(monitor: Monitor, sensors: Sensors) -> bool:
    """A charge of zero means that the robot reports none."""
    if 0 < sensors.battery_percent <= monitor.low_battery_percent:
        monitor.battery_low = True
    elif sensors.battery_percent >= monitor.low_battery_percent + CHARGED_BY_PERCENT:
        monitor.battery_low = False
    return monitor.battery_low


@kernel
def _draws_too_much_power(monitor: Monitor, sensors: Sensors) -> bool:
    power_w = 0.0
    for leg in range(4):
        for joint in range(3):
            power_w += abs(sensors.joint_torque_nm[leg, joint] * sensors.joint_radps[leg, joint])
    monitor.power_w += SHARE_OF_SECOND * (power_w - monitor.power_w)
    return monitor.power_w > monitor.max_power_w


@kernel
def _is_upright(state: State, driving: bool) -> bool:
    roll_rad, pitch_rad = abs(float(state.rpy_rad[ROLL])), abs(float(state.rpy_rad[PITCH]))
    if driving:
        return roll_rad < MAX_ROLL_RAD and pitch_rad < MAX_PITCH_RAD
    return roll_rad < MAX_ROLL_TO_STAND_RAD and pitch_rad < MAX_PITCH_TO_STAND_RAD


@kernel
def _has_collapsed(monitor: Monitor, state: State, robot: Robot) -> bool:
    height_m = state.position_odom_m[Z]
    for leg in range(4):
        height_m -= state.foot_odom_m[leg, Z] / 4
    if is_up(state.mode) and height_m < COLLAPSED_M * robot.length_scale:
        monitor.low_s += CONTROL_PERIOD_S
    else:
        monitor.low_s = 0.0
    return monitor.low_s > COLLAPSED_S


@kernel
def _ticks_are_late(monitor: Monitor, step_s: float, driving: bool) -> bool:
    """A lost packet makes one step short and the next long, so only ticks that were missed move the mean."""
    lateness_s = step_s - CONTROL_PERIOD_S if driving else 0.0
    monitor.lateness_s += SHARE_OF_SECOND * (lateness_s - monitor.lateness_s)
    return CONTROL_PERIOD_S + monitor.lateness_s > LONGEST_PERIOD_S


@kernel
def _is_lifted(monitor: Monitor, sensors: Sensors, support_n: float, driving: bool, robot: Robot) -> bool:
    """In a leap or a fall the feet are free too, but then the accelerometer reads nothing.

    In a stumble the robot may come down on its calves or knees, but then the legs' torques show the load.
    """
    load_n = 0.0
    for leg in range(4):
        load_n += sensors.foot_force_n[leg]
    if monitor.lifted:
        contradicted, enough_ticks = load_n > LANDED_N * robot.weight_scale, LANDED_TICKS
    else:
        falling = sensors.accel_body_mps2[Z] <= GRAVITY_MPS2 / 2
        free = max(load_n, support_n) < LIFTED_N * robot.weight_scale
        contradicted, enough_ticks = free and not falling, LIFTED_TICKS
    # Doubt fades twice as fast as it grows.
    monitor.doubt_ticks = monitor.doubt_ticks + 1 if contradicted else max(monitor.doubt_ticks - 2, 0)
    if monitor.doubt_ticks >= enough_ticks:
        monitor.lifted, monitor.doubt_ticks = not monitor.lifted, 0
    if not driving:
        monitor.lifted = False
    return monitor.lifted


@kernel
def _has_just_moved(monitor: Monitor, sensors: Sensors) -> bool:
    movement = abs(norm(vec(sensors.accel_body_mps2)) - GRAVITY_MPS2) / STILL_MPS2
    movement = max(movement, norm(vec(sensors.gyro_body_radps)) / STILL_RADPS)
    for leg in range(4):
        movement = max(movement, norm(vec(sensors.joint_radps[leg])) / STILL_JOINT_RADPS)
    monitor.movement += MOVEMENT_SMOOTHING * (movement - monitor.movement)
    if monitor.movement > 1:
        monitor.settling_s = SETTLING_S
    else:
        monitor.settling_s = max(monitor.settling_s - CONTROL_PERIOD_S, 0.0)
    return monitor.settling_s > 0
