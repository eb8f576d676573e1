"""The clock of a stepped simulation, whose time passes only when a client asks for it."""

from typing import Any

from visloco.runtime.bus import wire
from visloco.runtime.bus.shared import Shared
from visloco.runtime.record_types import Record, blank
from visloco.runtime.records import CONTROL_PERIOD_S

FIRST_TICKS = round(1.0 / CONTROL_PERIOD_S)  # In this time the robot settles, and the cameras start.
MAX_TRUTH_BYTES = 8192


class Allowance(Record):
    ticks: int  # The simulator may run until it has done this many.


class SteppedClock:
    """The command server allows ticks. The simulator runs them, and then reports the truth and waits."""

    def __init__(self, shared: Shared) -> None:
        self._allowances = shared.ring("stepping-allowances", Allowance, 4)
        self._pauses = shared.byte_ring("stepping-pauses", MAX_TRUTH_BYTES, 4)
        self.allowed = shared.wakeup("stepping-allowed")
        self.paused = shared.wakeup("stepping-paused")

    @property
    def allowed_ticks(self) -> int:
        allowance = self._allowances.newest()
        return FIRST_TICKS if allowance is None else int(allowance.ticks)

    @property
    def time_s(self) -> float:
        """The time of the next tick that is not yet allowed."""
        return self.allowed_ticks * CONTROL_PERIOD_S

    def allow(self, ticks: int) -> None:
        allowance = blank(Allowance)
        allowance.ticks = self.allowed_ticks + ticks
        self._allowances.put(allowance)
        self.allowed.notify()

    def pause(self, truth: dict[str, Any]) -> None:
        """`truth` has the fields of the message `Truth`."""
        self._pauses.write(wire.pack(truth))
        self.paused.notify()

    def truth(self) -> dict[str, Any] | None:
        """The truth at the pause, or None while the simulator still runs."""
        packed = self._pauses.read_newest()
        truth = wire.unpack(packed) if packed else None
        return truth if truth and truth["tick"] == self.allowed_ticks else None
