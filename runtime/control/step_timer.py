"""Times the control step before the robot may be armed."""

import statistics
import time
from collections.abc import Callable

from visloco.runtime.config import Settings
from visloco.runtime.control.controller import Controller
from visloco.runtime.record_types import blank
from visloco.runtime.records import CONTROL_PERIOD_S, Action, Command, Sensors, Verb
from visloco.runtime.robot.kinematics import joint_angles
from visloco.runtime.robot.model import GRAVITY_MPS2, SIDE, Robot
from visloco.runtime.vectors import ROLL, Vec, vec

SLOWEST_STEP_S = 0.75 * CONTROL_PERIOD_S  # The link and the rings need the rest.
TIMED_TICKS, MOST_TICKS = 25, 400
CROUCHING_HEIGHT_M = 0.27
GYRO_NOISE_RADPS = 1e-3  # Readings that never change would be taken for a frozen link.


def step_time_s(settings: Settings, clock: Callable[[], float] = time.thread_time) -> float:
    """The median time of a tick that solves the MPC, for an imagined robot. Other work does not count."""
    controller, action, command = Controller(settings), blank(Action), blank(Command)
    sensors = _crouching(controller.memory.robot)
    command.number, command.verb = 1, Verb.STAND
    times_s = []
    for tick in range(MOST_TICKS):
        sensors.time_s = tick * CONTROL_PERIOD_S
        sensors.gyro_body_radps[ROLL] = GYRO_NOISE_RADPS * (-1) ** tick
        began_s = clock()
        state = controller.step(sensors, action, command)
        step_s = clock() - began_s
        sensors.joint_torque_nm = state.torque_nm
        if state.ground_force_odom_n.any():
            times_s.append(step_s)
        if len(times_s) == TIMED_TICKS:
            break
    return statistics.median(times_s)


def _crouching(robot: Robot) -> Sensors:
    sensors = blank(Sensors)
    sensors.quaternion[:] = 1.0, 0.0, 0.0, 0.0
    sensors.accel_body_mps2[:] = 0.0, 0.0, GRAVITY_MPS2
    sensors.foot_force_n[:] = robot.mass_kg * GRAVITY_MPS2 / 4
    for leg in range(4):
        from_hip_m = Vec(0.0, SIDE[leg] * robot.thigh_offset_m, -CROUCHING_HEIGHT_M * robot.length_scale)
        sensors.joint_rad[leg] = joint_angles(robot, leg, vec(robot.hip_body_m[leg]) + from_hip_m)
    return sensors


def slow_computer(settings: Settings, clock: Callable[[], float] = time.thread_time) -> str | None:
    """Why this computer may not control the robot, if it may not."""
    step_s = step_time_s(settings, clock)
    if step_s <= SLOWEST_STEP_S:
        return None
    return (
        f"this computer is too slow: a control step takes {step_s * 1e3:.1f} ms, "
        f"and may take {SLOWEST_STEP_S * 1e3:g} ms"
    )
