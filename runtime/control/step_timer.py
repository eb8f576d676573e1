"""Times the control step before the robot may be armed."""

import statistics
import time
from collections.abc import Callable

from visloco.runtime.config import Settings
from visloco.runtime.control.controller import Controller
from visloco.runtime.legacy_records import ACTION, COMMAND, SENSORS, blank
from visloco.runtime.records import CONTROL_PERIOD_S, Verb
from visloco.runtime.robot.laikago import GRAVITY_MPS2, MASS_KG

SLOWEST_STEP_S = 0.75 * CONTROL_PERIOD_S  # the link and the rings need the rest
TIMED_TICKS, MOST_TICKS = 25, 400
CROUCHING_RAD = (0.0, 1.0, -2.0)


def step_time_s(settings: Settings, clock: Callable[[], float] = time.thread_time) -> float:
    """The median of a tick that solves the MPC, for an imagined robot. Other work does not count."""
    controller, sensors, action, command = Controller(settings), blank(SENSORS), blank(ACTION), blank(COMMAND)
    sensors["quaternion"][0], sensors["accel_body_mps2"][2] = 1.0, GRAVITY_MPS2
    sensors["joint_rad"], sensors["foot_force_n"] = CROUCHING_RAD, MASS_KG * GRAVITY_MPS2 / 4
    command["number"], command["verb"] = 1, Verb.STAND
    times_s = []
    for tick in range(MOST_TICKS):
        sensors["time_s"], sensors["gyro_body_radps"][0] = tick * CONTROL_PERIOD_S, 1e-3 * (-1) ** tick
        began_s = clock()
        state = controller.step(sensors, action, command)
        step_s = clock() - began_s
        sensors["joint_torque_nm"] = state["torque_nm"]
        if state["ground_force_odom_n"].any():
            times_s.append(step_s)
        if len(times_s) == TIMED_TICKS:
            break
    return statistics.median(times_s)


def slow_computer(settings: Settings, clock: Callable[[], float] = time.thread_time) -> str | None:
    """Why this computer may not control the robot, if it may not."""
    step_s = step_time_s(settings, clock)
    if step_s <= SLOWEST_STEP_S:
        return None
    return (
        f"this computer is too slow: a control step takes {step_s * 1e3:.1f} ms, "
        f"and may take {SLOWEST_STEP_S * 1e3:g} ms"
    )
