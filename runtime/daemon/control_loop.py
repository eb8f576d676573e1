"""The control process. Outside lockstep it never waits for another process, and it logs nothing."""

import gc
import signal
import socket
import time
from contextlib import closing

from visloco.runtime import addresses
from visloco.runtime.backend import RobotLink, open_backend
from visloco.runtime.bus import run_dir, sockets
from visloco.runtime.bus.rings import Rings
from visloco.runtime.child import Child
from visloco.runtime.control.controller import Controller, warm_up
from visloco.runtime.control.step_timer import slow_computer
from visloco.runtime.daemon import linux
from visloco.runtime.daemon.command_arbiter import CommandArbiter
from visloco.runtime.daemon.pacer import policy_slot
from visloco.runtime.daemon.tick_log import TickLog
from visloco.runtime.record_types import blank
from visloco.runtime.records import CONTROL_PERIOD_S, Action, Sensors, Verb

PROBLEM_TICKS = round(0.1 / CONTROL_PERIOD_S)
OPEN_ROBOT_S = 60.0  # A backend may have kernels of its own to compile.
START_POLL_S, POLICY_POLL_S, RECORDER_POLL_S = 0.05, 0.1, 0.01


def run(child: Child) -> None:
    warm_up()
    loop = ControlLoop(child)
    backend = open_backend(child.plan, child.shared)
    # The other children are killed with the supervisor. This one is only woken, to brake and tidy up.
    linux.on_parent_death(signal.SIGCONT)
    try:
        while not loop.rings.start.wait(START_POLL_S):
            if not child.running():
                return
        child.beat(OPEN_ROBOT_S)
        with closing(backend.open_robot()) as robot:
            linux.enter_realtime(child.plan, linux.CONTROL_PRIORITY)
            gc.disable()
            with sockets.serve(addresses.ANNOUNCE, child.plan.run_dir, child.shared) as announcer:
                loop.run(robot, announcer)
    finally:
        if child.orphaned():
            run_dir.remove_sockets(child.plan.run_dir)


class ControlLoop:
    def __init__(self, child: Child) -> None:
        self.rings = Rings(child.shared)
        self._child = child
        self._controller = Controller(child.plan.settings)
        self._too_slow = slow_computer(child.plan.settings)
        estop_socket = socket.socket(fileno=child.shared.descriptors[addresses.ESTOP])
        estop_socket.setblocking(False)
        self._arbiter = CommandArbiter(child.shared, self.rings, estop_socket)
        self._log = TickLog(self.rings, self._controller.memory)
        self._timing = self._log.tick.timing
        self._sensors, self._action = blank(Sensors), blank(Action)
        self._command_number = 0

    def run(self, robot: RobotLink, announcer: sockets.Socket) -> None:
        self._log.snapshot_if_due()
        try:
            while self._child.running():
                if (late_s := robot.wait()) is not None:
                    index = self.rings.ticks.count
                    self._step(robot, late_s)
                    self._announce(announcer, index)
                    if index % PROBLEM_TICKS == 0:
                        self._child.problem = robot.problem() or self._too_slow
                    self._log.snapshot_if_due()
        finally:
            robot.brake()

    def _step(self, robot: RobotLink, late_s: float) -> None:
        sensors, arbiter, timing = self._sensors, self._arbiter, self._timing
        began_s = time.monotonic()
        robot.read(sensors)
        if self.rings.policy_steps.count > self._action.number:
            self._take_action()
        arbiter.before_tick(sensors.time_s, sensors.time_s if self._child.plan.stepped else began_s)
        state = self._controller.step(sensors, self._action, arbiter.command)
        step_s = time.monotonic() - began_s
        if state.brake:
            robot.brake()
        else:
            robot.drive(state)
        timing.monotonic_s, timing.late_s, timing.step_s = began_s, late_s, step_s
        self._log.tick.ticket = arbiter.ticket
        self._log.put(sensors, self._action, arbiter.command, state)
        if state.command_number != self._command_number:
            self._command_number = state.command_number
            if arbiter.command.verb == Verb.RESET and not state.refusal:
                robot.reset()
        arbiter.after_tick(state)

    def _take_action(self) -> None:
        if (step := self.rings.policy_steps.newest()) is not None:
            self._action = step.action

    def _announce(self, announcer: sockets.Socket, index: int) -> None:
        announcer.send(sockets.TICKED)
        if policy_slot(index) == policy_slot(index - 1):
            return
        announcer.send(sockets.POLICY_DUE)
        if self._child.plan.lockstep:
            while not self._is_answered(index) and self._child.running():
                self.rings.answered.wait(POLICY_POLL_S)
            while self._outruns_recorder(index) and self._child.running():
                time.sleep(RECORDER_POLL_S)

    def _outruns_recorder(self, index: int) -> bool:
        recorded = self.rings.recorded.newest()
        behind = index - (0 if recorded is None else int(recorded.next_tick))
        return self._child.plan.recording and behind > self.rings.ticks.capacity // 2

    def _is_answered(self, index: int) -> bool:
        """The scores are the last thing that a policy step publishes."""
        scores = self.rings.scores.newest()
        return scores is not None and bool(scores.tick == index)
