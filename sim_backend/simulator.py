"""The simulator's process: physics, cameras, and the scenario with its judge.

It follows the wall clock, but waits for a late tick, so that a loaded computer slows the robot's time
and does not topple it. In lockstep it never sleeps, and waits for every stage without limit.
"""

import math
import time
from collections.abc import Callable

from visloco.runtime.bus import wire
from visloco.runtime.bus.rings import Rings, Tick, pack_frame
from visloco.runtime.child import Child
from visloco.runtime.daemon import linux
from visloco.runtime.daemon.pacer import Pacer
from visloco.runtime.daemon.stepping import SteppedClock
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.faults import REFUSALS
from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.record_types import Floats, blank
from visloco.runtime.records import CONTROL_PERIOD_S, GAITS, Mode, Verb
from visloco.sim_backend.evaluation.player import Player
from visloco.sim_backend.evaluation.scenario import Scenario
from visloco.sim_backend.injection.fault_requests import FaultInjector
from visloco.sim_backend.link import WAIT_S, Link, Reading
from visloco.sim_backend.sensors.camera_rig import CameraRig
from visloco.sim_backend.simulation import Simulation
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.verdict import PROVISIONAL, Verdict
from visloco.sim_backend.world import NO_TORQUE_NM, World

LATE_TICK_S = 0.25  # After this the motors brake, as on a board that hears nothing.
VERDICT_TICKS = 25
FAULT_POLL_TICKS = 7
SETTLING_S = 2.0


def simulate(child: Child, link: Link, simulation: Simulation, course: Course, seed: int, gui: bool) -> None:
    settings = child.plan.settings
    with simulation.world(course, seed, settings) as world:
        _warm_up(child, world, seed)
    with simulation.world(course, seed, settings, gui=gui) as world:
        simulator = Simulator(child, link, world, seed)
        if not gui:
            linux.enter_realtime(child.plan, linux.CONTROL_PRIORITY - 1)
        simulator.run()


def _warm_up(child: Child, world: World, seed: int) -> None:
    """Compile on a world that is thrown away, so that the real one starts as in `visloco eval`."""
    world.step(NO_TORQUE_NM)
    scenario, tick = Scenario(world, seed, None, 0.0), blank(Tick)
    scenario.step(Mode.PASSIVE, tick.state, tick.command)
    scenario.events.warm_up()
    CameraRig(child.plan.settings, seed, world.conditions).cameras[0].render(world.truth, world.terrain)


class Simulator:
    def __init__(self, child: Child, link: Link, world: World, seed: int) -> None:
        plan = child.plan
        self._child, self._plan, self._link, self._world = child, plan, link, world
        self._rings = Rings(child.shared)
        player = Player(
            world.course.commands, plan.speed_mps, plan.gait, duration_s=plan.duration_s or math.inf
        )
        self._scenario = Scenario(world, seed, player if plan.unattended else None, plan.speed_mps)
        self._verdict = Verdict(link, world, self._scenario)
        # The spare rig renders the frames that the policy skips in lockstep, which `Episode` never renders.
        # So the first rig draws the same noise as the one in `Episode`.
        self._rig, self._spare_rig = (
            CameraRig(plan.settings, seed, world.conditions, distort=self._scenario.events.distort)
            for _ in range(2)
        )
        self._faults = FaultInjector(plan.run_dir, world, plan.settings)
        self._pacer = Pacer(CONTROL_PERIOD_S)
        self._reading, self._last_tick = blank(Reading), blank(Tick)
        self._control_absent = False
        self._clock = SteppedClock(child.shared) if plan.stepped else None

    def run(self) -> None:
        if self._await(lambda: self._link.responses.count > 0) and self._plan.unattended:
            self._check_gaits()
        while self._child.running() and not self._is_over():
            if self._clock and self._scenario.ticks >= self._clock.allowed_ticks:
                self._clock.pause(self._verdict.truth())
                self._clock.allowed.wait(WAIT_S)
            else:
                self._tick()
        self._verdict.publish_account()
        self._await(lambda: False)
        if not self._plan.unattended:
            self._settle()

    def _is_over(self) -> bool:
        """Time stops at the outcome, so the report holds nothing later. But a sit may follow a halt."""
        outcome = self._verdict.outcome
        if outcome is None or not self._plan.unattended:
            return False
        return self._plan.lockstep or outcome not in PROVISIONAL

    def _check_gaits(self) -> None:
        policy = wire.unpack(self._rings.policy_identity.read_newest() or b"")
        for command in self._world.course.commands:
            if command.gait in GAITS and command.gait not in policy["gaits"]:
                raise InputError(f"{policy['path']}: not trained for the course's {command.gait} gait")

    def _settle(self) -> None:
        """A robot may yet topple after the daemon has let go of it, and the report must show that."""
        for _ in range(round(SETTLING_S / CONTROL_PERIOD_S)):
            self._world.step(None)
        self._verdict.publish()

    def _tick(self) -> None:
        link, reading, player = self._link, self._reading, self._scenario.player
        time_s = self._scenario.ticks * CONTROL_PERIOD_S
        self._show_frames(time_s)
        if player and player.command.tobytes() != link.commands.read_newest():
            link.commands.put(player.command)
        late_s = -math.inf if self._plan.lockstep else self._pacer.wait()
        reading.number += 1
        reading.due_monotonic_s, reading.sensors = time.monotonic() - late_s, self._faults.sensors()
        link.readings.put(reading)
        link.wake_control.notify()
        torque_nm = self._await_torque()
        self._step_scenario(time_s)
        self._faults.step(torque_nm)
        if reading.number % FAULT_POLL_TICKS == 0:
            self._faults.poll()
        if reading.number % VERDICT_TICKS == 1:
            self._verdict.publish()

    def _step_scenario(self, time_s: float) -> None:
        if (newest := self._rings.ticks.newest()) is not None:
            self._last_tick = newest
        tick, player = self._last_tick, self._scenario.player
        if player and (tick.ticket or tick.command.verb == Verb.ESTOP):
            player.dismiss(time_s)
        if player and player.has_failed_to_start(time_s):
            raise VislocoError(f"the robot would not set off: {REFUSALS[tick.state.refusal]}")
        self._verdict.note(self._scenario.step(tick.state.mode, tick.state, tick.command))

    def _show_frames(self, time_s: float) -> None:
        """In lockstep, frames wait for the policy's next step. Only then is it known which one it uses."""
        self._rig.expose(time_s, self._world.truth, self._world.terrain)
        if self._plan.lockstep and not self._scenario.policy_due:
            return
        for *skipped, newest in self._rig.arrivals(time_s):
            if frame := self._rig.render(newest):
                for exposure in skipped:
                    self._send_frame(exposure.camera, self._spare_rig.render(exposure))
                self._send_frame(newest.camera, frame)

    def _send_frame(self, camera: int, frame: DepthFrame | None) -> None:
        if frame:
            self._link.frames[camera].write(pack_frame(self._faults.frame(camera, frame)))
            self._link.wake_camera.notify()
            if self._plan.lockstep:
                self._await(self._frames_taken)

    def _frames_taken(self) -> bool:
        taken = self._link.frames_taken.newest()
        return taken is not None and bool(taken.total == sum(ring.count for ring in self._link.frames))

    def _await_torque(self) -> Floats | None:
        responses, asked_s = self._link.responses, time.monotonic()
        response = None

        def answered() -> bool:
            nonlocal response
            response = responses.newest()
            return response is not None and bool(response.number == self._reading.number)

        patience_s = CONTROL_PERIOD_S / 2 if self._control_absent else LATE_TICK_S
        self._control_absent = not self._await(answered, math.inf if self._plan.lockstep else patience_s)
        waited_s = time.monotonic() - asked_s
        if waited_s > CONTROL_PERIOD_S and not self._plan.lockstep:
            self._verdict.late_ticks += 1
            self._verdict.waited_s += waited_s
        if self._control_absent or response is None or response.brake:
            return None
        if not (abs(response.torque_nm) <= self._world.robot.torque_limit_nm).all():
            self._verdict.bad_torques += 1
        return response.torque_nm

    def _await(self, condition: Callable[[], bool], timeout_s: float = math.inf) -> bool:
        deadline_s = time.monotonic() + timeout_s
        while not condition():
            if (left_s := deadline_s - time.monotonic()) <= 0 or not self._child.running():
                return False
            self._link.wake_simulator.wait(min(left_s, WAIT_S))
        return True
