"""What a link, in the control process, tells the supervisor."""

from typing import Any, NamedTuple

from visloco.runtime.bus import wire
from visloco.runtime.bus.shared import Shared

# These count why the brake was latched while driving. In order: we sent nothing, we heard nothing,
# the robot did not hear us, or a torque was not finite.
LATCHES = ("send_gaps", "state_gaps", "board_brakes", "bad_torques")
MAX_REPORT_BYTES = 4096

Details = dict[str, dict[str, Any]]  # Each group is a row of `visloco status`.


class LinkReport(NamedTuple):
    counters: dict[str, int]  # Every link counts `commands`, `send_errors`, `states` and the LATCHES.
    emulated: bool
    realtime: bool  # The control process has real-time priority.
    problem: str | None
    blocker: str | None = None  # The link is sound, but the robot may not stand for this reason.
    identity: str | None = None  # The robot has named itself so.
    details: Details = {}  # noqa: RUF012


class LinkReports:
    """Carries the newest report from one process to another."""

    def __init__(self, shared: Shared) -> None:
        self._ring = shared.byte_ring("link", MAX_REPORT_BYTES, 4)

    def put(self, report: LinkReport) -> None:
        self._ring.write(wire.pack(report._asdict()))

    def newest(self) -> LinkReport | None:
        packed = self._ring.read_newest()
        return LinkReport(**wire.unpack(packed)) if packed else None
