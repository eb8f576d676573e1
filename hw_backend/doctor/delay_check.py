"""The doctor's measurement of the delay from a reading to the torque that answers it."""

import math
import statistics

import numpy as np

from visloco.hw_backend.doctor.findings import Finding
from visloco.hw_backend.doctor.robot_under_test import RobotUnderTest
from visloco.hw_backend.link.supervision import SEND_PERIOD_S
from visloco.runtime.daemon.pacer import Pacer
from visloco.runtime.faults import MAX_DELAY_S
from visloco.runtime.records import LEGS
from visloco.runtime.robot.model import THIGH

PROBED_JOINT = LEGS.index("FR"), THIGH
PROBE_NM = 1.0  # This is for a robot of the reference size.
REVERSALS, HOLD_S = 20, 0.04


def check_delay(robot: RobotUnderTest) -> Finding:
    """Reverse a small torque on one thigh again and again, and watch the motor's own estimate follow."""
    pacer = Pacer(SEND_PERIOD_S)
    probe_nm = PROBE_NM * robot.model.torque_scale
    robot.run(0.02)
    delays_s = [_time_reversal(robot, pacer, probe_nm * (-1) ** count) for count in range(1 + REVERSALS)]
    robot.run(0.02)
    delay_s = statistics.median(delays_s[1:])  # The first torque reverses none.
    if math.isinf(delay_s):
        advice = "the board is not in its low-level mode, that motor is dead, or the link is very slow"
        return Finding("delay", False, f"FR thigh reported no torque within {1000 * HOLD_S:g} ms; {advice}")
    text = f"{1000 * delay_s:.0f} ms from a reading to its torque"
    if delay_s <= MAX_DELAY_S:
        return Finding("delay", True, text)
    advice = "use a direct Ethernet cable, with no switch, USB adapter or Wi-Fi"
    return Finding("delay", False, f"{text}, where walking tolerates {1000 * MAX_DELAY_S:g}; {advice}")


def _time_reversal(robot: RobotUnderTest, pacer: Pacer, probe_nm: float) -> float:
    """Time from the reading that the new torque answers to the first reading that shows it.

    Both readings take the same time to reach us, so their difference is the delay as the robot feels it.
    The torque came somewhere between two readings, and the middle is taken.
    """
    sensors, torque_nm = robot.sensors, np.zeros((4, 3))
    torque_nm[PROBED_JOINT] = probe_nm
    times_s, followed = [], []
    for _ in range(round(HOLD_S / SEND_PERIOD_S)):
        pacer.wait()
        robot.exchange(lambda _: torque_nm)
        times_s.append(float(sensors.time_s))
        followed.append(sensors.joint_torque_nm[PROBED_JOINT] * probe_nm > 0)
    if followed[0] or not any(followed):
        return math.inf
    first = followed.index(True)
    return (times_s[first - 1] + times_s[first]) / 2 - times_s[0]
