"""The supervisor's handle on a child: start it, notice its death or silence, start it again."""

import json
import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

from visloco.runtime.bus.shared import Shared
from visloco.runtime.child import Heartbeat, heartbeats
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.plan import Plan

log = logging.getLogger(__name__)


class Role(NamedTuple):
    module: str = ""  # This module has `run(child)`.
    restarts: bool = False  # Otherwise the run ends when the process does.
    optional: bool = False  # Once it has been ready, the daemon starts even if it then fails.
    silence_s: float = 10.0  # Without a heartbeat for this long, it is killed.
    niceness: int = 0
    exit_s: float = 1.0  # The time from SIGTERM to SIGKILL.


ROLES = {
    # The board or the watchdog brakes 30 ms into control's silence, so killing it is not urgent.
    "control": Role("visloco.runtime.daemon.control_loop", silence_s=3.0),
    "policy": Role("visloco.runtime.daemon.policy_loop", restarts=True, silence_s=1.0),
    "camera": Role(
        "visloco.runtime.daemon.camera_loop", restarts=True, optional=True, silence_s=1.0, exit_s=2.5
    ),
    "telemetry": Role("visloco.runtime.daemon.telemetry_loop", restarts=True, silence_s=3.0),
    "recorder": Role("visloco.runtime.recording.recorder", restarts=True, niceness=5, exit_s=2.5),
}

ANOTHER_VERSION = 78  # A child exits with this if the code has been upgraded under the daemon.
START_S = 900.0  # A slow computer with no cache needs this long to compile.
RESTART_S = 60.0
BACKOFF_S = (0.0, 0.25, 0.5, 1.0, 2.0, 5.0)
HEALTHY_S = 10.0  # Running for this long clears the backoff.
_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"}


class Process:
    def __init__(self, name: str, plan: Plan, shared: Shared, release: str) -> None:
        self.name = name
        self.role = ROLES.get(name, Role())
        self.restarts = 0
        self.problem: str | None = None
        self.ready = False  # It stays true across restarts.
        self.pid: int | None = None  # That of its latest start.
        self._plan, self._shared, self._release = plan, shared, release
        self._heartbeats = heartbeats(shared, name)
        self._popen: subprocess.Popen[bytes] | None = None
        self._started_s = self._restart_s = 0.0
        self._failures = 0
        self._hung = False

    @property
    def alive(self) -> bool:
        return self._popen is not None

    @property
    def has_reported(self) -> bool:
        return self._heartbeat() is not None

    def start(self) -> None:
        # A session of its own keeps the terminal's Ctrl-C from it: the robot must sit down first.
        self._popen = subprocess.Popen(
            [sys.executable, "-m", "visloco.runtime.daemon", self.name],
            stdin=subprocess.PIPE,
            pass_fds=list(self._shared.descriptors.values()),
            env={key: value for key, value in os.environ.items() if key != "NOTIFY_SOCKET"} | _ENVIRONMENT,
            start_new_session=True,
        )
        self.pid, self._started_s, self._hung = self._popen.pid, time.monotonic(), False
        launch = {
            "release": self._release,
            "supervisor": os.getpid(),
            "plan": self._plan.model_dump(mode="json"),
            "descriptors": self._shared.descriptors,
        }
        assert self._popen.stdin
        with suppress(BrokenPipeError), self._popen.stdin as pipe:
            pipe.write(json.dumps(launch).encode())

    def monitor(self, awake_since_s: float, started: bool) -> None:
        """Restart the process if it has ended or hung, and raise if it has ended for good.

        Silence from before `awake_since_s` does not count, since the supervisor itself was stalled.
        """
        now_s = time.monotonic()
        if self._popen is None:
            if now_s >= self._restart_s:
                self._restart(now_s)
            return
        status = self._popen.poll()
        heartbeat = self._heartbeat()
        if heartbeat is not None and heartbeat.ready:
            self.ready = True
        if status is not None:
            self._handle_exit(status, heartbeat, may_restart=started or (self.role.optional and self.ready))
        elif heartbeat is not None and heartbeat.ready:
            self._note(heartbeat.problem.decode(errors="replace") or None)
            due_s = max(heartbeat.monotonic_s + heartbeat.grace_s, awake_since_s)
            self._kill_if(now_s > due_s + self.role.silence_s)
        else:
            limit_s = RESTART_S if self.restarts else START_S
            self._kill_if(now_s > max(self._started_s, awake_since_s) + limit_s)

    def terminate(self) -> None:
        if self._popen:
            self._popen.terminate()
            self._popen.send_signal(signal.SIGCONT)

    def reap(self, asked_s: float) -> None:
        if self._popen:
            with suppress(subprocess.TimeoutExpired):
                self._popen.wait(asked_s + self.role.exit_s - time.monotonic())
            self._popen.kill()
            with suppress(subprocess.TimeoutExpired):  # One that is stuck in a driver cannot be killed.
                self._popen.wait(0.5)
            self._popen = None

    def _restart(self, now_s: float) -> None:
        try:
            self.start()
            self.restarts += 1
        except OSError as error:  # Ending the run for this would drop a standing robot.
            self._restart_s = now_s + BACKOFF_S[-1]
            self._note(f"the {self.name} process cannot be started: {error.strerror}")

    def _heartbeat(self) -> Heartbeat | None:
        heartbeat = self._heartbeats.newest()
        return heartbeat if heartbeat is not None and heartbeat.pid == self.pid else None

    def _kill_if(self, hung: bool) -> None:
        if hung and self._popen:
            self._hung = True
            self._popen.kill()

    def _handle_exit(self, status: int, heartbeat: Heartbeat | None, may_restart: bool) -> None:
        self._popen = None
        reported = heartbeat.problem.decode(errors="replace") if heartbeat is not None else ""
        cause = reported if status in (1, 2) and reported else self._cause(status)
        if not (may_restart and self.role.restarts):
            raise (InputError if status == InputError.exit_status else VislocoError)(cause)
        now_s = time.monotonic()
        self._failures = 0 if now_s - self._started_s > HEALTHY_S else self._failures
        self._restart_s = now_s + BACKOFF_S[min(self._failures, len(BACKOFF_S) - 1)]
        self._failures += 1
        self._note(cause)

    def _cause(self, status: int) -> str:
        if self._hung:
            return f"the {self.name} process hung and was killed"
        if status == ANOTHER_VERSION:
            return f"the {self.name} process is refused: another version is installed now; restart the daemon"
        how = f"died: {signal.strsignal(-status)}" if status < 0 else f"ended with status {status}"
        return f"the {self.name} process {how}"

    def _note(self, problem: str | None) -> None:
        if problem != self.problem:
            log.warning("%s", problem or f"{self.name}: working again")
        self.problem = problem
