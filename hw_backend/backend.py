"""The `hw` backend, which runs a real robot and its D435s."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from visloco.hw_backend.laikago.identity import identify
from visloco.hw_backend.link import confirmation
from visloco.hw_backend.link.report import LinkReports
from visloco.hw_backend.network import await_address
from visloco.hw_backend.priority import realtime_cure
from visloco.hw_backend.realsense import d435
from visloco.hw_backend.robots import link_settings
from visloco.runtime.backend import DepthCamera, RobotLink
from visloco.runtime.bus.shared import Shared
from visloco.runtime.child import Child
from visloco.runtime.config.go2 import Go2
from visloco.runtime.daemon.linux import CONTROL_PRIORITY
from visloco.runtime.errors import InputError
from visloco.runtime.plan import Plan
from visloco.runtime.records import Verb


class HardwareBackend:
    def __init__(self, plan: Plan, shared: Shared) -> None:
        self._plan, self._link = plan, link_settings(plan.settings)
        self._reports = LinkReports(shared)
        self._frame_arrived = threading.Event()

    def check(self) -> None:
        if self._plan.unattended or self._plan.lockstep:
            raise InputError("a real robot runs in real time, and moves only when told to")
        d435.check_cameras(self._plan.settings)
        if tcp := self._plan.settings.daemon.tcp:
            await_address(tcp.address)

    def processes(self) -> Mapping[str, Callable[[Child], None]]:
        return {}

    def refusal(self, verb: Verb) -> str | None:
        settings, report = self._plan.settings, self._reports.newest()
        if report is not None and report.problem:
            return report.problem
        if report is None or not report.counters["states"]:
            return "the robot has not answered yet; try again"
        if report.blocker:
            return report.blocker
        if settings.daemon.realtime and not report.realtime:
            return f"control was refused real-time priority, and may stall; {realtime_cure()}"
        for name, camera in settings.camera.mounted().items():
            if verb == Verb.WALK and camera.stand_in and not report.emulated:
                return f"camera.{name} is a recording or a feed, and a real robot walks only by real cameras"
        identity = (
            str(report.identity) if isinstance(self._link, Go2) else identify(self._link, report.emulated)
        )
        return confirmation.why_unconfirmed(self._link, identity)

    def outcome(self) -> str | None:
        return None

    def status(self) -> dict[str, Any]:
        report = self._reports.newest()
        return {} if report is None else {"link": report.counters} | report.details

    def report(self) -> dict[str, Any]:
        return self.status()

    def open_robot(self) -> RobotLink:
        """Only the control process imports a link, since that loads Numba and DDS."""
        settings = self._plan.settings
        if isinstance(self._link, Go2):
            from visloco.hw_backend.go2.link import Go2Link

            priority = CONTROL_PRIORITY if settings.daemon.realtime else None
            return Go2Link(self._link, settings.robot.record(), self._reports.put, priority)
        from visloco.hw_backend.laikago.link import LaikagoLink

        return LaikagoLink(self._link, settings.robot.record(), self._reports.put)

    def open_camera(self, index: int) -> DepthCamera:
        name = list(self._plan.settings.camera.mounted())[index]
        return d435.open_camera(self._plan.settings, name, self._frame_arrived)

    def await_frames(self) -> None:
        self._frame_arrived.wait(0.1)
        self._frame_arrived.clear()
