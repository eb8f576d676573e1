"""Measures what happens to a hanging Go2 when commands stop: with the watchdog, and without it."""

import math
import time
from typing import NamedTuple

import numpy as np

from visloco.hw_backend.doctor.findings import Finding
from visloco.hw_backend.doctor.motor_checks import crouch, spring_torque_nm
from visloco.hw_backend.doctor.robot_under_test import RobotUnderTest
from visloco.hw_backend.go2.heartbeat import Duty
from visloco.hw_backend.go2.link import Go2Link
from visloco.hw_backend.go2.packets import COMMAND_TIMEOUT_FLAG
from visloco.runtime.daemon.pacer import Pacer

WATCH_PERIOD_S = 0.001
WATCHDOG_WATCH_S, ROBOT_WATCH_S = 0.2, 3.0
MAX_WATCHDOG_S = 0.030
MAX_ECHO_S = 0.008  # It may take this long for damping to act, and for a reading to show us.
RELEASED_SHARE = 0.5  # Motors that let go report less than this share of the torque that they held.
MAX_STRAY_RAD = 0.5  # A leg that has moved so far under a torque that stays is damped at once.


class Silence(NamedTuple):
    """These times count from the last command, and are infinite for what did not happen."""

    released_s: float
    flagged_s: float
    lasted_s: float


def check_watchdog(robot: RobotUnderTest, link: Go2Link) -> Finding:
    released_s = _fall_silent(robot, link, Duty.DAMP_AND_LATCH, WATCHDOG_WATCH_S).released_s
    if not link.heartbeat.tripped or math.isinf(released_s):
        return Finding("watchdog", False, "the motors kept their torque; keep the robot off the ground")
    link.reset()
    robot.run(0.1)
    text = f"the motors let go {1000 * released_s:.0f} ms after the last command"
    if released_s > MAX_WATCHDOG_S + MAX_ECHO_S:
        return Finding("watchdog", False, f"{text}; give it real-time priority, and stop other work")
    return Finding("watchdog", True, text)


def check_timeout(robot: RobotUnderTest, link: Go2Link) -> Finding:
    """This cannot fail, since we assume the worst. It tells the operator what a lost cable would do."""
    silence = _fall_silent(robot, link, Duty.NOTHING, ROBOT_WATCH_S)
    if math.isfinite(silence.released_s):
        text = f"the robot lets go by itself {1000 * silence.released_s:.0f} ms after the last command"
    else:
        text = f"the robot kept its last torque for all {silence.lasted_s:.1f} s, as with a lost cable"
    if math.isfinite(silence.flagged_s):
        text += f"; it flags the timeout after {1000 * silence.flagged_s:.0f} ms"
    return Finding("timeout", True, text)


def _fall_silent(robot: RobotUnderTest, link: Go2Link, duty: Duty, watch_s: float) -> Silence:
    """Hold the crouch against gravity, then send nothing, and watch the motors' own estimate."""
    crouch(robot)
    sensors, pacer = robot.sensors, Pacer(WATCH_PERIOD_S)
    held_nm = robot.mean(sensors.joint_torque_nm, 0.5, lambda _: spring_torque_nm(robot))
    start_rad, start_s = sensors.joint_rad.copy(), time.monotonic()
    link.heartbeat.beat(duty)
    released_s = flagged_s = math.inf
    while (elapsed_s := time.monotonic() - start_s) < watch_s and math.isinf(released_s):
        pacer.wait()
        link.read(sensors)
        since_s = max(sensors.time_s - start_s, 0.0)
        if link.port.states.newest.fields.bit_flag & COMMAND_TIMEOUT_FLAG:
            flagged_s = min(flagged_s, since_s)
        if np.sum(sensors.joint_torque_nm * held_nm) < RELEASED_SHARE * np.sum(held_nm**2):
            released_s = since_s
        if sensors.estop or np.abs(sensors.joint_rad - start_rad).max() > MAX_STRAY_RAD:
            break
    robot.run(0.1)
    return Silence(released_s, flagged_s, elapsed_s)
