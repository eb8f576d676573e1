"""The part of a `RobotLink` that no protocol changes: commands at 500 Hz, and a brake that latches.

After a gap in the link the robot has sagged, and a torque meant for its old pose would throw it. So only
the brake is sent until the controller has itself asked for the brake. It then needs a new `stand`.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Protocol

from visloco.hw_backend.link.report import Details, LinkReport
from visloco.runtime.daemon import linux
from visloco.runtime.daemon.pacer import Pacer
from visloco.runtime.record_types import Flags
from visloco.runtime.records import CONTROL_PERIOD_S, Sensors, State

SEND_PERIOD_S = CONTROL_PERIOD_S / 2  # Each command goes out twice.
MAX_REPEAT_S = 0.010
REOPEN_PERIOD_S = 1.0
REPORT_PERIOD_S = 0.1
CLOSING_BRAKES = 3  # One or two of them may be lost.

Publish = Callable[[LinkReport], None]


class Connection(Protocol):
    """A robot's socket. It keeps the newest sound state, and counts all the rest."""

    counters: dict[str, int]
    state_s: float  # The newest sound state arrived at this time, on the monotonic clock.

    def drain(self) -> bool:
        """Take all that has arrived, and say whether a new state was among it."""

    def problem(self) -> str | None:
        """Say why no sound states come, in one line that names the fix."""

    def emulated(self) -> bool: ...

    def reopen(self) -> None: ...

    def close(self) -> None: ...


class SupervisedLink(ABC):
    """Latches the brake after `send_gap_s` without a command sent, or `state_gap_s` without a state."""

    def __init__(
        self, port: Connection, send_gap_s: float, state_gap_s: float, publish: Publish | None
    ) -> None:
        self.port, self._send_gap_s, self._state_gap_s = port, send_gap_s, state_gap_s
        self._publish, self._published_s = publish, 0.0
        self._pacer = Pacer(CONTROL_PERIOD_S)
        self._latched = True
        self._driving = False  # The controller last asked for torques, not for the brake.
        self._obeyed = False  # Since it began to, the motors have reported that they are not braked.
        self._tick_s = self._asked_s = self._sent_s = self._opened_s = time.monotonic()

    @abstractmethod
    def light(self, colours: Flags) -> None:
        """Set the red, green and blue of each foot's light."""

    @abstractmethod
    def _decode(self, sensors: Sensors) -> bool:
        """Fill `sensors` from the newest state, and say whether every motor reports its brake."""

    @abstractmethod
    def _encode(self, state: State) -> bool:
        """Prepare the command with these torques, and say whether all of them are finite."""

    @abstractmethod
    def _transmit(self, driving: bool) -> bool:
        """Send the prepared torques if `driving`, or else the brake. Say whether the command left."""

    def wait(self) -> float:
        if self._tick_s - self._published_s >= REPORT_PERIOD_S:
            self._published_s = self._tick_s
            self._report()
        until_repeat_s = self._tick_s + SEND_PERIOD_S - time.monotonic()
        if until_repeat_s > 0:
            time.sleep(until_repeat_s)
            if time.monotonic() - self._asked_s < MAX_REPEAT_S:
                self._send()
        late_s = self._pacer.wait()
        self._tick_s = time.monotonic()
        return late_s

    def read(self, sensors: Sensors) -> None:
        port, now_s = self.port, time.monotonic()
        if now_s - self._sent_s >= self._send_gap_s:
            self._latch("send_gaps")
        if port.drain():
            braked = self._decode(sensors)
            sensors.time_s = port.state_s
            if braked and self._obeyed:  # Our commands were lost on the way.
                self._latch("board_brakes")
            self._obeyed = self._driving and not braked
        if now_s - port.state_s >= self._state_gap_s:
            self._latch("state_gaps")
        if now_s - max(port.state_s, self._opened_s) > REOPEN_PERIOD_S:
            port.reopen()
            self._opened_s = now_s
        sensors.brake_latched = self._latched and self._driving

    def drive(self, state: State) -> None:
        self._driving, self._asked_s = True, time.monotonic()
        if not self._encode(state):
            self._latch("bad_torques")
        self._send()

    def brake(self) -> None:
        self._driving, self._obeyed, self._asked_s = False, False, time.monotonic()
        self._send()
        self._latched = False

    def reset(self) -> None:  # noqa: B027
        """Only a robot that has a watchdog needs this."""

    def problem(self) -> str | None:
        return self.port.problem()

    def blocker(self) -> str | None:
        """Say why the robot may not stand although its link is sound, in one line that names the fix."""
        return None

    def identity(self) -> str | None:
        return None

    def details(self) -> Details:
        return {}

    def close(self) -> None:
        for _ in range(CLOSING_BRAKES):
            self.brake()
        self.port.close()

    def _report(self) -> None:
        if self._publish:
            health = self.port.emulated(), linux.has_realtime(0), self.problem(), self.blocker()
            self._publish(LinkReport(self.port.counters.copy(), *health, self.identity(), self.details()))

    def _send(self) -> None:
        if time.monotonic() - self._sent_s >= self._send_gap_s:
            self._latch("send_gaps")
        driving = self._driving and not self._latched
        if not self._transmit(driving):
            return
        now_s = time.monotonic()
        # We may have been held up between the check and the send.
        if driving and now_s - self._sent_s >= self._send_gap_s:
            self._latch("send_gaps")
            self._transmit(driving=False)
        self._sent_s = now_s

    def _latch(self, cause: str) -> None:
        if self._driving and not self._latched:
            self.port.counters[cause] += 1
        self._latched = True
