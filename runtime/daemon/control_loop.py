"""The control process. Outside lockstep it never waits for another process, and it logs nothing."""

import gc
import signal
import socket
import time
from contextlib import closing

from visloco.runtime import addresses
from visloco.runtime.backend import RobotLink, open_backend
from visloco.runtime.bus import run_dir, sockets
from visloco.runtime.bus.rings import SNAPSHOT_PERIOD_S, Rings, Tick, write_snapshot
from visloco.runtime.child import Child
from visloco.runtime.control.controller import Controller, warm_up
from visloco.runtime.control.step_timer import slow_computer
from visloco.runtime.daemon import linux
from visloco.runtime.daemon.command_arbiter import Orders, relayed_estops
from visloco.runtime.daemon.pacer import policy_slot
from visloco.runtime.legacy_records import ACTION, SENSORS, STATE, blank
from visloco.runtime.records import CONTROL_PERIOD_S, Mode

SNAPSHOT_TICKS = round(SNAPSHOT_PERIOD_S / CONTROL_PERIOD_S)
PROBLEM_TICKS = round(0.1 / CONTROL_PERIOD_S)
OPEN_ROBOT_S = 60.0  # a backend may have kernels of its own to compile


def run(child: Child) -> None:
    warm_up()
    loop = ControlLoop(child)
    backend = open_backend(child.plan, child.shared)
    # The other children are killed with the supervisor. This one is only woken, to brake and tidy up.
    linux.on_parent_death(signal.SIGCONT)
    try:
        while not loop.rings.start.wait(0.05):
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
        self._orders = Orders(child.plan, self.rings, estop_socket, relayed_estops(child.shared))
        self._tick = blank(Tick.layout)
        self._sensors, self._action, self._state = blank(SENSORS), blank(ACTION), blank(STATE)

    def run(self, robot: RobotLink, announcer: sockets.Socket) -> None:
        write_snapshot(self.rings.control_snapshots, 0, self._controller.memory)
        try:
            while self._child.running():
                if (late_s := robot.wait()) is not None:
                    index = self.rings.ticks.count
                    self._step(robot, index, late_s)
                    self._announce(announcer, index)
                    if index % PROBLEM_TICKS == 0:
                        self._child.problem = robot.problem() or self._too_slow
                    if (index + 1) % SNAPSHOT_TICKS == 0:
                        write_snapshot(self.rings.control_snapshots, index + 1, self._controller.memory)
        finally:
            robot.brake()

    def _step(self, robot: RobotLink, index: int, late_s: float) -> None:
        sensors, orders, tick = self._sensors, self._orders, self._tick
        began_s = time.monotonic()
        robot.read(sensors)
        if self.rings.policy_steps.count > tick["action_number"]:
            self._take_action()
        orders.before_tick(sensors["time_s"], began_s, self._state)
        self._state = state = self._controller.step(sensors, self._action, orders.command)
        step_s = time.monotonic() - began_s
        if state["brake"]:
            robot.brake()
        else:
            robot.drive(state)
        walked_ticks = tick["walked_ticks"] + (state["mode"] == Mode.WALKING)
        tick["index"], tick["ticket"], tick["walked_ticks"] = index, orders.ticket, walked_ticks
        tick["sensors"], tick["command"], tick["state"] = sensors, orders.command, state
        tick["timing"] = began_s, late_s, step_s
        self.rings.ticks.put(tick)
        orders.after_tick(state)

    def _take_action(self) -> None:
        if (step := self.rings.policy_steps.newest()) is not None:
            self._action = step["action"]
            self._tick["action_number"] = self._action["number"]

    def _announce(self, announcer: sockets.Socket, index: int) -> None:
        announcer.send(sockets.TICKED)
        if policy_slot(index) != policy_slot(index - 1):
            announcer.send(sockets.POLICY_DUE)
            while self._child.plan.lockstep and not self._answered(index) and self._child.running():
                self.rings.answered.wait(0.1)
            while self._child.plan.lockstep and self._outruns_recorder(index) and self._child.running():
                time.sleep(0.01)

    def _outruns_recorder(self, index: int) -> bool:
        recorded = self.rings.recorded.newest()
        behind = index - (0 if recorded is None else int(recorded["next_tick"]))
        return self._child.plan.recording and behind > self.rings.ticks.capacity // 2

    def _answered(self, index: int) -> bool:
        step = self.rings.policy_steps.newest()
        return step is not None and bool(step["last_tick"] == index)
