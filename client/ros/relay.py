"""The bridge's way out: the daemon's telemetry as ROS 2 messages."""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import zmq

from visloco.client import TOPICS, Client, Robot, State
from visloco.client.ros.body import BodyMessages, Motion
from visloco.client.ros.diagnostics import Level, Report, diagnostics, odometry_report, robot_reports
from visloco.client.ros.maps import map_points, occupancy_grid
from visloco.client.ros.topics import Message
from visloco.runtime import addresses
from visloco.runtime.bus import wire
from visloco.runtime.robot.description import RobotDescription
from visloco.runtime.toml_file import validate

TICK_TOPICS = ("state", "torques", "imu")  # The daemon sends them in this order for each tick.
MAPS: dict[str, Callable[[int, Any], Message]] = {"ground": map_points, "traversability": occupancy_grid}
DIAGNOSTICS_PERIOD_S = 1.0
CLOCK_SAMPLES = 50


class Relay:
    """It outlives restarts of the daemon. `own_report` says what the bridge does about commands."""

    def __init__(self, client: Client, own_report: Callable[[], Report]) -> None:
        self._endpoint, self._own_report = client.endpoint, own_report
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.SUB)
        for topic in (*TICK_TOPICS, *MAPS, "status", "health", "robot"):
            self._socket.subscribe(topic)
        client.endpoint.connect(self._socket, addresses.TELEMETRY)
        self._packed: dict[str, bytes] = {}  # The newest message of each topic.
        self._description: RobotDescription | None = None
        self._body: BodyMessages | None = None
        self._robot_packed = b""
        self._delays_s: deque[float] = deque(maxlen=CLOCK_SAMPLES)
        self._status_s, self._diagnosed_s = time.monotonic(), -math.inf
        self._condition: tuple[Any, ...] = ()

    def take(self) -> list[Message]:
        """The messages for the newest of what has come since the last call. It does not wait."""
        fresh, tick = self._drain()
        messages = self._describe() if "robot" in fresh else []
        if tick and self._body:
            messages += self._move(self._body, [wire.unpack(packed) for packed in tick])
        messages += [MAPS[topic](time.time_ns(), self._message(topic)) for topic in fresh & MAPS.keys()]
        return messages + self._diagnose("status" in fresh)

    def close(self) -> None:
        self._context.destroy(linger=0)

    def _drain(self) -> tuple[set[str], list[bytes]]:
        """The topics that have come, and the newest whole tick. Most messages are never unpacked."""
        fresh, tick = set(), []
        with suppress(zmq.Again):
            while True:
                topic = self._socket.recv(zmq.NOBLOCK).decode()
                self._packed[topic] = self._socket.recv()
                fresh.add(topic)
                if topic == TICK_TOPICS[-1]:
                    tick = [self._packed[name] for name in TICK_TOPICS if name in self._packed]
        return fresh, tick

    def _message(self, topic: str) -> Any:
        kind, fields = TOPICS[topic].message, wire.unpack(self._packed[topic])
        return kind(**{name: fields[name] for name in kind._fields if name in fields})

    def _describe(self) -> list[Message]:
        """A daemon that has been restarted may drive another robot."""
        if self._packed["robot"] == self._robot_packed:
            return []
        self._robot_packed = self._packed["robot"]
        robot: Robot = self._message("robot")
        self._description = validate(robot.description, RobotDescription)
        self._body = BodyMessages(self._description)
        return self._body.fixed(time.time_ns())

    def _move(self, body: BodyMessages, parts: list[dict[str, Any]]) -> list[Message]:
        if len(parts) < len(TICK_TOPICS) or len({part["tick"] for part in parts}) > 1:
            return []  # We subscribed in the middle of this tick, or lost a part of it.
        fields = {name: value for part in parts for name, value in part.items()}
        motion = Motion(*(np.array([fields[name]]) for name in Motion._fields))
        return body.moving(np.array([self._unix_ns(fields["monotonic_s"])]), motion)

    def _unix_ns(self, daemon_s: float) -> int:
        """The daemon may be on another computer. The quickest recent message relates its clock to ours."""
        self._delays_s.append(delay_s := time.monotonic() - daemon_s)
        return time.time_ns() - round((delay_s - min(self._delays_s)) * 1e9)

    def _diagnose(self, has_status: bool) -> list[Message]:
        """Once a second, and whenever a report's message changes."""
        now_s = time.monotonic()
        if has_status:
            self._status_s = now_s
            health = self._message("health") if "health" in self._packed else None
            reports = robot_reports(wire.unpack(self._packed["status"]), health)
            if "state" in self._packed:
                state: State = self._message("state")
                reports.append(odometry_report(state.odometry_lost, state.odometry_resets))
        elif now_s - self._status_s > DIAGNOSTICS_PERIOD_S:
            self._delays_s.clear()
            reports = [Report("robot", Level.STALE, f"the daemon at {self._endpoint} does not answer")]
        else:
            return []
        reports.append(self._own_report())
        condition = tuple(report.message for report in reports)
        if condition == self._condition and now_s - self._diagnosed_s < DIAGNOSTICS_PERIOD_S:
            return []
        self._condition, self._diagnosed_s = condition, now_s
        return [diagnostics(time.time_ns(), self._description.name if self._description else "", reports)]
