"""The daemon's status as ROS 2 diagnostics."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from visloco.client.ros import topics
from visloco.client.ros.cdr import encode, header, new
from visloco.client.ros.topics import Message
from visloco.runtime.bus.topics import Health
from visloco.runtime.records import Sensors


class Level(IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2
    STALE = 3


class Report(NamedTuple):
    name: str
    level: Level
    message: str
    values: Mapping[str, object] = {}


def robot_reports(status: Mapping[str, Any], health: Health | Sensors | None) -> list[Report]:
    """`status` is a message of that topic."""
    faults, problems = status["faults"], status["problems"]
    level = Level.ERROR if status["mode"] == "fault" else Level.WARN if faults else Level.OK
    values = {"mode": status["mode"], "faults": " ".join(faults), "next": status["next"]}
    if health is not None:
        values["hottest_motor_c"] = f"{np.max(health.motor_temperature_c):.0f}"
        if health.battery_percent:
            values["battery_percent"] = f"{health.battery_percent:.0f}"
    trouble = "; ".join(f"{process}: {problem}" for process, problem in problems.items())
    restarts = {f"{process}_restarts": count for process, count in status["restarts"].items()}
    return [
        Report("robot", level, ". ".join(status["explanations"]) or status["mode"], values),
        Report("processes", Level.WARN if problems else Level.OK, trouble or "running", restarts),
    ]


def odometry_report(lost: bool, resets: int) -> Report:
    """The frame `odom` never jumps. But after each loss, places that were noted in it no longer hold."""
    message = "lost, since the robot is being lifted or moved" if lost else "tracking"
    return Report("odometry", Level.WARN if lost else Level.OK, message, {"resets": resets})


def diagnostics(time_ns: int, robot_name: str, reports: Iterable[Report]) -> Message:
    statuses = [
        new(
            "diagnostic_msgs/DiagnosticStatus",
            level=level,
            name=f"visloco: {name}",
            message=message,
            hardware_id=robot_name,
            values=[new("diagnostic_msgs/KeyValue", key=key, value=str(values[key])) for key in values],
        )
        for name, level, message, values in reports
    ]
    array = new(topics.DIAGNOSTICS.kind, header=header(time_ns, ""), status=statuses)
    return Message(time_ns, topics.DIAGNOSTICS, encode(array))
