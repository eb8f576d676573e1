"""Watches the robot as a whole: tilt, stillness, support, heat, power and the rate of its ticks."""

from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, layout
from visloco.runtime.records import CONTROL_PERIOD_S, Mode
from visloco.runtime.robot.laikago import GRAVITY_MPS2
from visloco.runtime.vectors import norm, vec

MAX_TILT_RAD, UPRIGHT_RAD = (0.7, 1.1), (0.5, 0.9)  # roll and pitch
MAX_SOLVER_FAILURES = 10
COOLED_BY_C = 5.0
LONGEST_PERIOD_S = 1 / 200
SLOW_SHARE = CONTROL_PERIOD_S / 1.0  # of each tick in an average over a second
QUICK_SHARE = 0.25
STILL_RADPS, STILL_JOINT_RADPS, STILL_MPS2 = 0.6, 2.0, 3.0
SETTLING_S = 0.15
LIFTED_N, LANDED_N = 60.0, 100.0
LIFTED_TICKS, LANDED_TICKS = 12, 4
COLLAPSED_M, COLLAPSED_S = 0.15, 0.5

WATCH = layout(
    hot_motor_c=float,
    max_power_w=float,
    hot=int,  # fault bits
    power_w=float,
    lateness_s=float,  # the mean period, less the nominal one
    unrest=float,  # over 1 when the robot moves
    settling_s=float,
    low_s=float,
    lifted=bool,
    doubt_ticks=int,  # for which the feet have contradicted `lifted`
)


@kernel
def _watch_motors(watch: AnyRecord, sensors: AnyRecord) -> int:
    power_w = 0.0
    for leg in range(4):
        bit, hottest_c = Fault.HOT_MOTOR.value << leg, 0.0
        for joint in range(3):
            hottest_c = max(hottest_c, sensors.motor_temperature_c[leg, joint])
            power_w += abs(sensors.joint_torque_nm[leg, joint] * sensors.joint_radps[leg, joint])
        if hottest_c >= watch.hot_motor_c:
            watch.hot |= bit
        elif hottest_c < watch.hot_motor_c - COOLED_BY_C:
            watch.hot &= ~bit
    watch.power_w += SLOW_SHARE * (power_w - watch.power_w)
    return int(watch.hot | (watch.power_w > watch.max_power_w) * Fault.POWER.value)


@kernel
def _watch_stillness(watch: AnyRecord, sensors: AnyRecord) -> None:
    unrest = abs(norm(vec(sensors.accel_body_mps2)) - GRAVITY_MPS2) / STILL_MPS2
    unrest = max(unrest, norm(vec(sensors.gyro_body_radps)) / STILL_RADPS)
    for leg in range(4):
        unrest = max(unrest, norm(vec(sensors.joint_radps[leg])) / STILL_JOINT_RADPS)
    watch.unrest += QUICK_SHARE * (unrest - watch.unrest)
    watch.settling_s = SETTLING_S if watch.unrest > 1 else max(watch.settling_s - CONTROL_PERIOD_S, 0.0)


@kernel
def _watch_support(watch: AnyRecord, sensors: AnyRecord, driving: bool) -> None:
    """In a leap or a fall the feet are free too, but then the accelerometer reads nothing."""
    load_n = 0.0
    for leg in range(4):
        load_n += sensors.foot_force_n[leg]
    held_up = load_n < LIFTED_N and sensors.accel_body_mps2[2] > GRAVITY_MPS2 / 2
    contradicted = load_n > LANDED_N if watch.lifted else held_up
    watch.doubt_ticks = watch.doubt_ticks + 1 if contradicted else max(watch.doubt_ticks - 2, 0)
    if watch.doubt_ticks >= (LANDED_TICKS if watch.lifted else LIFTED_TICKS):
        watch.lifted, watch.doubt_ticks = not watch.lifted, 0
    watch.lifted &= driving


@kernel
def _has_collapsed(watch: AnyRecord, state: AnyRecord) -> bool:
    height_m = state.position_odom_m[2]
    for leg in range(4):
        height_m -= state.foot_odom_m[leg, 2] / 4
    up = state.mode == Mode.STANDING or state.mode == Mode.WALKING
    watch.low_s = watch.low_s + CONTROL_PERIOD_S if up and height_m < COLLAPSED_M else 0.0
    return bool(watch.low_s > COLLAPSED_S)


@kernel
def watch_robot(watch: AnyRecord, sensors: AnyRecord, state: AnyRecord, step_s: float, driving: bool) -> int:
    """`state` is that of the tick before, and `step_s` the time between its reading and this one."""
    # A lost packet makes one step short and the next long, so only ticks that were missed move the mean.
    watch.lateness_s += SLOW_SHARE * ((step_s - CONTROL_PERIOD_S) * driving - watch.lateness_s)
    _watch_support(watch, sensors, driving)
    _watch_stillness(watch, sensors)
    roll_rad, pitch_rad = MAX_TILT_RAD if driving else UPRIGHT_RAD
    upright = abs(state.rpy_rad[0]) < roll_rad and abs(state.rpy_rad[1]) < pitch_rad
    return int(
        _watch_motors(watch, sensors)
        | (not upright) * Fault.TILT.value
        | _has_collapsed(watch, state) * Fault.COLLAPSED.value
        | (state.solver_failures >= MAX_SOLVER_FAILURES) * Fault.SOLVER.value
        | (CONTROL_PERIOD_S + watch.lateness_s > LONGEST_PERIOD_S) * Fault.LATE_TICKS.value
        | watch.lifted * Fault.LIFTED.value
        | (watch.settling_s > 0 and not driving) * Fault.NOT_STILL.value
    )
