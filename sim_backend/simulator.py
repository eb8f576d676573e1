"""The simulator's process: physics, rendering and the judge.

It follows the wall clock, but waits for a late tick, so that a loaded computer slows the robot's time
and does not topple it. In lockstep it never sleeps, and waits for every stage without limit.
"""

import math
import time
from collections.abc import Callable

import numpy as np

from visloco.runtime.bus import wire
from visloco.runtime.bus.rings import Rings, pack_frame
from visloco.runtime.child import Child
from visloco.runtime.daemon import linux
from visloco.runtime.daemon.pacer import Pacer
from visloco.runtime.legacy_records import blank
from visloco.runtime.record_types import Floats
from visloco.runtime.records import CONTROL_PERIOD_S, Mode
from visloco.runtime.robot.laikago import TORQUE_LIMIT_NM
from visloco.sim_backend.evaluation.paper_judge import Judge
from visloco.sim_backend.injection.fault_requests import Inbox
from visloco.sim_backend.link import READING, TOUCHDOWN, WAIT_S, Link
from visloco.sim_backend.sensors.camera_rig import Eyes
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.world import NO_TORQUE_NM, World

LATE_TICK_S = 0.25  # after this the motors brake, as on a board that hears nothing
VERDICT_TICKS = 25
INBOX_TICKS = 7
SETTLING_S = 2.0
MISSTEPS = ("edge", "fell", "joint_limit")  # the only outcomes that count when an operator drives


def simulate(child: Child, link: Link, course: Course, seed: int, robot: str, gui: bool) -> None:
    _warm_up(child, course, seed, robot)
    with World(course, seed, child.plan.settings, mesh=robot == "mesh", gui=gui) as world:
        simulator = Simulator(child, link, world, seed)
        if not gui:
            linux.enter_realtime(child.plan, linux.CONTROL_PRIORITY - 1)
        simulator.run()


def _warm_up(child: Child, course: Course, seed: int, robot: str) -> None:
    """Compile on a world that is thrown away, so that the real one starts as in `visloco eval`."""
    with World(course, seed, child.plan.settings, mesh=robot == "mesh") as world:
        world.step(NO_TORQUE_NM)
        Judge(course, 0.0).update(world.truth, world.terrain, Mode.PASSIVE)
        Eyes(child.plan.settings, seed).cameras[0].render(world.truth, world.terrain)


class Simulator:
    def __init__(self, child: Child, link: Link, world: World, seed: int) -> None:
        self._child, self._plan, self._link, self._world = child, child.plan, link, world
        self._ticks = Rings(child.shared).ticks
        self._eyes = Eyes(child.plan.settings, seed)
        self._judge = Judge(world.course, child.plan.speed_mps if child.plan.unattended else 0.0)
        self._inbox = Inbox(child.plan.run_dir, world, child.plan.settings.camera.front)
        self._pacer = Pacer(CONTROL_PERIOD_S)
        self._reading = blank(READING)
        self._outcome: str | None = None
        self._outcomes: dict[str, float] = {}  # when each was first met
        self._control_absent = False
        self._late_ticks = self._bad_torques = 0
        self._waited_s = 0.0

    def run(self) -> None:
        self._await(lambda: self._link.responses.count > 0)
        while self._child.running():
            self._tick()
            # Time stops at the outcome, so the report holds nothing later. A halt may precede a sit.
            if self._plan.unattended and self._outcome and (self._plan.lockstep or self._outcome != "halted"):
                self._await(lambda: False)
        if not self._plan.unattended:
            self._settle()

    def _settle(self) -> None:
        """A robot may yet topple after the daemon has let go of it, and the report must show that."""
        for _ in range(round(SETTLING_S / CONTROL_PERIOD_S)):
            self._world.step(None)
        self._give_verdict()

    def _tick(self) -> None:
        link, reading = self._link, self._reading
        self._show_frames(int(reading["number"]) * CONTROL_PERIOD_S)
        late_s = -math.inf if self._plan.lockstep else self._pacer.wait()
        reading["number"] += 1
        reading["due_monotonic_s"], reading["sensors"] = time.monotonic() - late_s, self._inbox.sensors()
        link.readings.put(reading)
        link.control_bell.notify()
        torque_nm = self._await_torque()
        self._pass_judgement()
        self._inbox.step(torque_nm)
        if reading["number"] % INBOX_TICKS == 0:
            self._inbox.look()

    def _show_frames(self, time_s: float) -> None:
        link = self._link
        self._eyes.expose(time_s, self._world.truth, self._world.terrain)
        frames = self._eyes.frames(time_s)
        for camera, frame in enumerate(frames):
            if frame:
                link.frames[camera].write(pack_frame(self._inbox.frame(camera, frame)))
        if any(frames):
            link.camera_bell.notify()
            if self._plan.lockstep:
                self._await(self._frames_taken)

    def _frames_taken(self) -> bool:
        taken = self._link.frames_taken.newest()
        return taken is not None and bool(taken["count"] == sum(ring.count for ring in self._link.frames))

    def _await_torque(self) -> Floats | None:
        responses, asked_s = self._link.responses, time.monotonic()
        response = None

        def answered() -> bool:
            nonlocal response
            response = responses.newest()
            return response is not None and bool(response["number"] == self._reading["number"])

        patience_s = CONTROL_PERIOD_S / 2 if self._control_absent else LATE_TICK_S
        self._control_absent = not self._await(answered, math.inf if self._plan.lockstep else patience_s)
        waited_s = time.monotonic() - asked_s
        if waited_s > CONTROL_PERIOD_S and not self._plan.lockstep:
            self._late_ticks += 1
            self._waited_s += waited_s
        if self._control_absent or response is None or response["brake"]:
            return None
        torque_nm: Floats = response["torque_nm"]
        self._bad_torques += not (abs(torque_nm) <= TORQUE_LIMIT_NM).all()
        return torque_nm

    def _await(self, condition: Callable[[], bool], timeout_s: float = math.inf) -> bool:
        deadline_s = time.monotonic() + timeout_s
        while not condition():
            if (left_s := deadline_s - time.monotonic()) <= 0 or not self._child.running():
                return False
            self._link.simulator_bell.wait(min(left_s, WAIT_S))
        return True

    def _pass_judgement(self) -> None:
        world, judge, tick = self._world, self._judge, self._ticks.newest()
        outcome = judge.update(
            world.truth, world.terrain, Mode.PASSIVE if tick is None else tick["state"]["mode"]
        )
        while judge.touchdowns:
            self._link.touchdowns.put(np.array(judge.touchdowns.pop(0), TOUCHDOWN))
        news = outcome is not None and outcome not in self._outcomes
        if outcome and news:
            self._outcomes[outcome] = round(float(world.truth["time_s"]), 3)
            if self._outcome in (None, "halted") and (self._plan.unattended or outcome in MISSTEPS):
                self._outcome = outcome
        if news or self._reading["number"] % VERDICT_TICKS == 1:
            self._give_verdict()

    def _give_verdict(self) -> None:
        verdict = {
            "outcome": self._outcome,
            "outcomes": self._outcomes,
            "distance_m": self._judge.distance_m,
            "upright": float(self._world.truth["rotation"][2, 2]),  # the cosine of the trunk's tilt
            "bad_torques": self._bad_torques,
            "simulator": {"late_ticks": self._late_ticks, "waited_s": round(self._waited_s, 3)},
        }
        self._link.verdicts.write(wire.pack(verdict))
