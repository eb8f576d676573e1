"""The doctor's checks of a Go2 that need nothing of the operator. They send damping at most."""

import time
from collections.abc import Iterator

from visloco.hw_backend.doctor.findings import Finding, joint_names
from visloco.hw_backend.doctor.robot_under_test import RobotUnderTest
from visloco.hw_backend.go2.link import Go2Link
from visloco.hw_backend.go2.states import DROPS

DISCOVERY_S, MEASURING_S = 4.0, 0.8
MIN_FRESH_SHARE = 0.75  # This is of the control ticks. Unitree's simulator sends only 200 states a second.
MAX_DROPPED_SHARE = 0.05


def check_link(robot: RobotUnderTest, link: Go2Link) -> Iterator[Finding]:
    port = link.port
    for _ in robot.ticks(DISCOVERY_S):
        if port.session is None or port.session.others.built_in is not None:
            break
    before = dict(port.counters)
    ticks = len(list(robot.ticks(MEASURING_S)))
    if (problem := link.problem()) or port.session is None:
        yield Finding("link", False, problem or "")
        return
    yield _judge_stream(link, {name: count - before[name] for name, count in port.counters.items()}, ticks)
    yield _judge_battery(robot)
    yield _judge_motors(robot)
    blocker = port.session.others.blocker(time.monotonic())
    yield Finding("other controllers", blocker is None, blocker or "none has the motors")
    blocker = link.watchdog_blocker()
    yield Finding("watchdog", blocker is None, blocker or "it answers")


def _judge_stream(link: Go2Link, counts: dict[str, int], ticks: int) -> Finding:
    worst, crc = max(DROPS, key=counts.__getitem__), "with" if link.port.states.has_crc else "without"
    text = f"{counts['states']} of {ticks} control ticks had a new state, {crc} a CRC"
    if counts[worst] > MAX_DROPPED_SHARE * ticks:
        return Finding("link", False, f"{text}; the robot often {DROPS[worst]}")
    if counts["states"] < MIN_FRESH_SHARE * ticks:
        return Finding("link", False, f"{text}; use a direct Ethernet cable")
    return Finding("link", True, text)


def _judge_battery(robot: RobotUnderTest) -> Finding:
    sensors = robot.sensors
    if not 0 < sensors.battery_percent <= 100:
        text = "the robot reports no charge from 1 to 100%, so a low battery will not make it sit"
        return Finding("battery", False, text)
    return Finding("battery", True, f"{sensors.battery_percent:.0f}%, at {sensors.battery_v:.1f} V")


def _judge_motors(robot: RobotUnderTest) -> Finding:
    fault_bits = robot.sensors.motor_fault
    if fault_bits.any():
        text = f"fault bits {int(fault_bits.max()):#x} in {joint_names(fault_bits != 0)}"
        return Finding("motors", False, f"{text}; Unitree's app names the cause")
    return Finding("motors", True, f"no fault, and {robot.sensors.motor_temperature_c.max():.0f} °C at most")
