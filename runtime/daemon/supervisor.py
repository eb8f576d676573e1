"""The supervisor: it starts the processes, keeps them alive, serves commands, and ends the run safely."""

import logging
import math
import secrets
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from visloco.runtime import addresses
from visloco.runtime.backend import open_backend
from visloco.runtime.bus import run_dir, sockets, wire
from visloco.runtime.bus.messages import condition
from visloco.runtime.bus.rings import Rings
from visloco.runtime.bus.shared import Shared
from visloco.runtime.daemon import linux
from visloco.runtime.daemon.command_server import CommandServer, walk_progress
from visloco.runtime.daemon.process import ROLES, Process
from visloco.runtime.daemon.timings import stage_timings
from visloco.runtime.daemon.version import release
from visloco.runtime.plan import Plan
from visloco.runtime.records import CONTROL_PERIOD_S, Mode, Verb

log = logging.getLogger(__name__)

POLL_PERIOD_S = 0.05
STATUS_PERIOD_S = 0.2
STALL_S = 0.5  # After a longer gap in the supervisor's own loop, a child's silence proves nothing.
SIT_S = 11.0  # Together with the children's time to exit, this stays within 15 s.
NO_TICKS_S = 2.0  # If control has not ticked for so long, the robot cannot sit.
NEXT_STEPS = {
    "starting": "wait for the kernels to load",
    "passive": "visloco stand",
    "rising": "wait until it stands",
    "standing": "visloco walk, or visloco sit",
    "walking": "visloco stop",
    "sitting": "wait until it lies",
    "fault": "remove the cause, then visloco reset",
}


class Supervisor:
    """`run` blocks until the run ends, and raises if it failed. `report` works either way."""

    def __init__(self, plan: Plan, progress: Callable[[list[str]], None] = lambda waiting: None) -> None:
        self.signalled = self.spawned = False
        self.ready_s: float | None = None
        self._plan, self._progress = plan, progress
        self._started_s = time.monotonic() - linux.process_age_s()
        self._run, self._release = secrets.token_hex(8), release()
        self._shared = Shared()
        self._rings = Rings(self._shared)
        self._backend = open_backend(plan, self._shared)
        self._backend.check()
        roles = [name for name in ROLES if name != "recorder" or plan.recording]
        names = [*roles, *self._backend.processes()]
        self._processes = {name: Process(name, plan, self._shared, self._release) for name in names}
        self._timings = stage_timings(self._rings, plan.settings.camera.mounted())
        self._told_of_heading_jump = False
        self._outcome = "fault"  # It stays so unless the run ends in an orderly way.
        self._closing = False
        self._awake_since_s = self._polled_s = self._ticked_s = time.monotonic()
        self._status_due_s = self._first_tick_s = 0.0
        self._seen_ticks = 0
        self._mode = condition(None)

    def run(self) -> None:
        plan = self._plan
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._on_signal)
        with ExitStack() as stack:
            stack.callback(self._shared.close)
            made_folder = not plan.run_dir.exists()
            run_dir.claim(plan.run_dir, self._shared)
            stack.callback(self._tidy_run_dir, made_folder)
            serving = sockets.serve(addresses.COMMAND, plan.run_dir, self._shared, plan.settings.daemon.tcp)
            self._server = CommandServer(
                stack.enter_context(serving), plan, self._shared, self._run, self._refusal
            )
            stack.callback(self._end_children)
            self._start()
            self._operate()

    def report(self) -> dict[str, Any]:
        tick = self._rings.ticks.newest()
        walked_s = 0.0 if tick is None else int(tick.walked_ticks) * CONTROL_PERIOD_S
        ticking_s = 0.0 if tick is None else float(tick.timing.monotonic_s) - self._first_tick_s
        ticking_s = self._rings.ticks.count * CONTROL_PERIOD_S if self._plan.lockstep else ticking_s
        report = {
            "version": 1,
            "robot": self._plan.settings.robot.name,
            "outcome": self._outcome,
            "faults": self._mode["faults"],
            "distance_m": 0.0 if tick is None else float(tick.state.position_odom_m[0]),
            "duration_s": round(walked_s, 3),
            "ready_s": self.ready_s,
        }
        for name, timings in self._timings.items():
            timings.gather(time.monotonic())
            process = self._processes[name]
            report[name] = {"pid": process.pid, "restarts": process.restarts, **timings.overall(ticking_s)}
        return report | self._backend.report()

    def _start(self) -> None:
        self.spawned = True
        for process in self._processes.values():
            process.start()
        while not self.signalled and (waiting := [p.name for p in self._processes.values() if not p.ready]):
            # A bad policy or course file must give one line and no more, so wait until both are read.
            backends = (self._processes[name] for name in self._backend.processes())
            if self._rings.policy_identity.count and all(process.has_reported for process in backends):
                self._progress(waiting)
            self._poll()
        self._progress([])
        if not self.signalled:
            self._rings.start.notify()
        while not self.signalled and self.ready_s is None:
            self._poll(0.005)
            if (tick := self._rings.ticks.newest()) is None or not tick.action_number:
                continue
            self._first_tick_s = float(tick.timing.monotonic_s - tick.index * CONTROL_PERIOD_S)
            self.ready_s = round(time.monotonic() - self._started_s, 3)
            log.info("ready after %.1f s, in %s", self.ready_s, self._plan.run_dir)
            self._follow_mode()
            self._publish_status()
            linux.notify("READY=1")

    def _operate(self) -> None:
        plan = self._plan
        end_s = time.monotonic() + (math.inf if plan.unattended else plan.duration_s or math.inf)
        while not (
            self.signalled or time.monotonic() > end_s or (plan.unattended and self._backend.outcome())
        ):
            self._poll()
        self._closing = True
        linux.notify("STOPPING=1")
        tick = self._rings.ticks.newest()
        if plan.unattended and not self.signalled and tick is not None:
            outcome = self._backend.outcome() or "stopped"
            self._outcome = "stopped" if outcome == "halted" and walk_progress(tick) == "done" else outcome
        else:
            if not plan.stepped:  # Its time stands still, so the run ends where the script left it.
                self._sit()
            outcome = self._backend.outcome() or "halted"
            self._outcome = "stopped" if outcome == "halted" else outcome
        self._follow_mode()

    def _sit(self) -> None:
        """Ask again and again, since a robot that is rising may refuse. Give up if time stands still."""
        began_s = time.monotonic()
        while (now_s := time.monotonic()) < min(began_s + SIT_S, self._ticked_s + NO_TICKS_S):
            tick = self._rings.ticks.newest()
            if tick is None:
                return
            sit_given = tick.command.verb == Verb.SHUTDOWN and not tick.state.refusal
            # A command that was on its way when the shutdown began could still make a braked robot rise.
            nothing_on_its_way = sit_given or now_s > began_s + 2 * POLL_PERIOD_S
            if tick.state.brake and nothing_on_its_way:
                return
            if not sit_given and tick.state.mode != Mode.SITTING:
                self._server.submit(Verb.SHUTDOWN)
            while time.monotonic() < now_s + POLL_PERIOD_S:
                self._poll()

    def _poll(self, timeout_s: float = POLL_PERIOD_S) -> None:
        self._server.serve(timeout_s)
        now_s = time.monotonic()
        if now_s < self._polled_s + timeout_s / 2:
            return
        if now_s > self._polled_s + STALL_S:
            self._awake_since_s = now_s
        self._polled_s = now_s
        for process in self._processes.values():
            process.monitor(self._awake_since_s, started=self.ready_s is not None)
        if self._follow_mode() or now_s >= self._status_due_s:
            self._publish_status()
        if self._rings.ticks.count > self._seen_ticks:
            self._seen_ticks, self._ticked_s = self._rings.ticks.count, now_s
            linux.notify("WATCHDOG=1")

    def _follow_mode(self) -> bool:
        """Log the mode and faults if they have changed."""
        if self.ready_s is None or (tick := self._rings.ticks.newest()) is None:
            return False
        mode = condition(tick)
        changed, self._mode = mode != self._mode, mode
        if changed:
            line = ": ".join(filter(None, (mode["mode"], ". ".join(mode["explanations"]))))
            log.info("%s", line)
            linux.notify(f"STATUS={line}")
        return changed

    def _refusal(self, verb: Verb) -> str | None:
        if self.ready_s is None or self._closing:
            return f"the daemon is {'shutting down' if self._closing else 'still starting'}"
        if verb == Verb.STAND:
            return self._backend.refusal(verb) or self._processes["control"].problem
        if verb == Verb.WALK:
            unready = (p.problem for name, p in self._processes.items() if name in ("camera", "policy"))
            return self._backend.refusal(verb) or next(filter(None, unready), None)
        return None

    def _publish_status(self) -> None:
        now_s, processes = time.monotonic(), self._processes.values()
        self._status_due_s = now_s + STATUS_PERIOD_S
        for timings in self._timings.values():
            timings.gather(now_s)
        mode, explanations = self._mode["mode"], self._mode["explanations"]
        blocker = self._refusal({"passive": Verb.STAND, "standing": Verb.WALK}.get(mode, Verb.NONE))
        if not blocker and mode == "standing":
            blocker = ". ".join(explanations)
        identity, tick = self._rings.policy_identity.read_newest(), self._rings.ticks.newest()
        heading_jumps = 0 if tick is None else int(tick.state.heading_jumps)
        if heading_jumps and not self._told_of_heading_jump:
            self._told_of_heading_jump = True
            log.warning("the IMU's heading jumped, unseen by its gyroscope; the robot keeps its own heading")
        status = self._mode | {
            "processes": {p.name: p.pid if p.alive else None for p in processes},
            "problems": {p.name: p.problem for p in processes if p.problem},
            "restarts": {p.name: p.restarts for p in processes},
            "stages": {name: timings.recent() for name, timings in self._timings.items()},
            "next": blocker or NEXT_STEPS[mode],
            "holder": self._server.holder(),
            "realtime": linux.has_realtime(self._processes["control"].pid or 0),
            "backend": self._plan.backend,
            "backend_status": self._backend.status(),
            "policy": wire.unpack(identity) if identity else {},
            "release": self._release,
            "run": self._run,
            "uptime_s": round(now_s - self._started_s, 3),
            "robot": self._plan.settings.robot.name,
            "delay_s": 0.0 if tick is None else round(float(tick.state.delay_s), 4),
            "heading_jumps": heading_jumps,
        }
        self._rings.status.write(wire.pack(status))

    def _end_children(self) -> None:
        """Control goes first: it brakes, and after it nothing more is written that a recorder could miss."""
        control, *others = self._processes.values()
        for group in ([control], others):
            asked_s = time.monotonic()
            for process in group:
                process.terminate()
            for process in group:
                process.reap(asked_s)

    def _tidy_run_dir(self, made_folder: bool) -> None:
        run_dir.remove_sockets(self._plan.run_dir)
        if made_folder:
            with suppress(OSError):
                self._plan.run_dir.rmdir()

    def _on_signal(self, *_: object) -> None:
        self.signalled = True
