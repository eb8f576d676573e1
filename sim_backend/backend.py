"""The `sim` backend. The simulator runs in a process of its own, apart from the daemon as a robot is."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from visloco.runtime.backend import DepthCamera, RobotLink
from visloco.runtime.bus import wire
from visloco.runtime.bus.shared import Shared
from visloco.runtime.child import Child
from visloco.runtime.plan import Plan
from visloco.runtime.record_types import blank
from visloco.runtime.records import Verb
from visloco.runtime.toml_schema import Section
from visloco.sim_backend.link import WAIT_S, FramesTaken, Link, SimDepthCamera, SimRobot
from visloco.sim_backend.simulation import Simulation


class SimOptions(Section):
    terrain: str = "stones"
    course: Path | None = None
    seed: int = 0
    physics: str = "pybullet"
    conditions: str = "paper"
    mesh: bool = False
    gui: bool = False


class SimBackend:
    def __init__(self, plan: Plan, shared: Shared) -> None:
        self._plan, self._options = plan, SimOptions(**plan.options)
        self._link = Link(shared)
        self._cameras: list[SimDepthCamera] = []
        self._frames_taken = blank(FramesTaken)

    def check(self) -> None:
        if self._options.gui:
            from visloco.sim_backend.physics.bullet.window import check_display

            check_display()

    def processes(self) -> Mapping[str, Callable[[Child], None]]:
        return {"simulator": self._simulate}

    def refusal(self, verb: Verb) -> str | None:
        return None

    def outcome(self) -> str | None:
        outcome: str | None = self.status().get("outcome")
        return outcome

    def status(self) -> dict[str, Any]:
        verdict = self._link.verdicts.read_newest()
        return wire.unpack(verdict) if verdict else {}

    def report(self) -> dict[str, Any]:
        verdict = {name: value for name, value in self.status().items() if name != "outcome"}
        account: dict[str, Any] = json.loads(self._link.accounts.read_newest() or b"{}")
        touchdowns, _ = self._link.touchdowns.since(0)
        return verdict | account | {"seed": self._options.seed, "touchdowns": touchdowns.tolist()}

    def open_robot(self) -> RobotLink:
        return SimRobot(self._link)

    def open_camera(self, index: int) -> DepthCamera:
        self._cameras.append(SimDepthCamera(self._link, index))
        return self._cameras[-1]

    def await_frames(self) -> None:
        if self._plan.lockstep:
            self._frames_taken.total = sum(camera.taken for camera in self._cameras)
            self._link.frames_taken.put(self._frames_taken)
            self._link.wake_simulator.notify()
        self._link.wake_camera.wait(WAIT_S)

    def _simulate(self, child: Child) -> None:
        """Only this process loads the terrain's kernels and the physics. A bad course is refused first."""
        from visloco.sim_backend.terrain.course_file import load_course
        from visloco.sim_backend.terrain.generators import make_course

        options, length_scale = self._options, float(self._plan.settings.robot.record().length_scale)
        if options.course:
            course = load_course(options.course, options.seed)
        else:
            course = make_course(options.terrain, options.seed, length_scale)
        child.beat()  # The supervisor may now show its progress.

        from visloco.sim_backend.simulator import simulate

        simulation = Simulation(options.physics, options.conditions, options.mesh)
        simulate(child, self._link, simulation, course, options.seed, options.gui)
