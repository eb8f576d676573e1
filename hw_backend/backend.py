"""The `hw` backend: a Laikago over UDP and two D435s."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from visloco.hw_backend.laikago import confirmation
from visloco.hw_backend.laikago.link_report import COUNTERS, LinkReport
from visloco.hw_backend.realsense import d435
from visloco.runtime.backend import DepthCamera, RobotLink
from visloco.runtime.bus.shared import Shared
from visloco.runtime.child import Child
from visloco.runtime.config import Settings
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.errors import InputError
from visloco.runtime.legacy_records import CAMERAS
from visloco.runtime.plan import Plan
from visloco.runtime.records import Verb


class HardwareBackend:
    def __init__(self, plan: Plan, shared: Shared) -> None:
        self._plan = plan
        self._reports = shared.ring("link", LinkReport, 4)
        self._frame_arrived = threading.Event()

    def check(self) -> None:
        robot_settings(self._plan.settings)
        if self._plan.unattended or self._plan.lockstep:
            raise InputError("a real robot runs in real time, and moves only when told to")
        d435.check_cameras(self._plan.settings)

    def processes(self) -> Mapping[str, Callable[[Child], None]]:
        return {}

    def refusal(self, verb: Verb) -> str | None:
        settings, report = self._plan.settings, self._reports.newest()
        laikago = robot_settings(settings)
        if report is not None and report["problem"]:
            return str(report["problem"].decode())
        if report is None or not report["states"]:
            return "the robot has not answered yet; try again"
        emulated = bool(report["emulated"])
        for role, camera in zip(CAMERAS, settings.camera.mounted().values(), strict=True):
            if verb == Verb.WALK and camera.stand_in and not emulated:
                return f"camera.{role} is a recording or a feed, and a real robot walks only by real cameras"
        return confirmation.why_unconfirmed(laikago, confirmation.identify(laikago, emulated))

    def outcome(self) -> str | None:
        return None

    def status(self) -> dict[str, Any]:
        report = self._reports.newest()
        return {} if report is None else {"link": {name: int(report[name]) for name in COUNTERS}}

    def report(self) -> dict[str, Any]:
        return self.status()

    def open_robot(self) -> RobotLink:
        from visloco.hw_backend.laikago.link import Link  # only the control process needs Numba

        return Link(robot_settings(self._plan.settings), self._reports.put)

    def open_camera(self, index: int) -> DepthCamera:
        return d435.open_camera(self._plan.settings, CAMERAS[index], self._frame_arrived)

    def await_frames(self) -> None:
        self._frame_arrived.wait(0.1)
        self._frame_arrived.clear()


def robot_settings(settings: Settings) -> Laikago:
    if settings.laikago is None:
        raise InputError(
            "laikago.address is required, and has no default; give --config a file that sets it, "
            "or try `visloco emulate`"
        )
    return settings.laikago
