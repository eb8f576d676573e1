"""A simulated daemon that a campaign starts, drives as an operator would, and harms."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from visloco.client import Client, NoDaemonError, Status
from visloco.runtime.errors import InputError, VislocoError
from visloco.sim_backend.injection.fault_requests import FILE_NAME

START_S = 600.0  # This leaves time to compile with no cache on a loaded computer.
POLL_S = 0.05
TOPPLED_COSINE = 0.7  # This is of the trunk's tilt. Lying on the steepest stairs gives 0.8.


class DaemonUnderTest:
    def __init__(self, folder: Path, options: Sequence[object]) -> None:
        self.seen_faults: set[str] = set()
        self.steering: dict[str, float] | None = None  # While this is set, the walk is kept alive.
        self._run_dir, self._report_path, self._log = folder / "run", folder / "report.json", folder / "log"
        self._report_path.unlink(missing_ok=True)
        files = ["--run-dir", self._run_dir, "--report", self._report_path]
        command = [sys.executable, "-m", "visloco.cli.runtime", "--backend", "sim", "--idle"]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [str(word) for word in (*command, *files, *options)], stdout=log, stderr=log
            )
        self.client = Client(self._run_dir, timeout_s=10.0)
        self.status: Status

    def __enter__(self) -> "DaemonUnderTest":
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()
        self.process.kill()  # Its children go with it.
        self.process.wait()

    def await_start(self) -> None:
        deadline_s = time.monotonic() + START_S
        while self.process.poll() is None and time.monotonic() < deadline_s:
            with suppress(NoDaemonError):
                if self.poll().mode != "starting":
                    return
            time.sleep(4 * POLL_S)
        reason = (self._log.read_text().splitlines() or ["the daemon did not start"])[-1].removeprefix(
            "error: "
        )
        raise (InputError if self.process.returncode == InputError.exit_status else VislocoError)(reason)

    def poll(self) -> Status:
        if self.steering is not None and not self.client.steer(**self.steering):
            self.steering = None
        self.status = self.client.status()
        self.seen_faults.update(self.status.faults)
        return self.status

    def until(self, condition: Callable[[Status], object], within_s: float) -> bool:
        """Wait for the condition and say whether it came. The walk is kept alive meanwhile."""
        deadline_s = time.monotonic() + within_s
        while not condition(self.poll()):
            if time.monotonic() > deadline_s:
                return False
            time.sleep(POLL_S)
        return True

    def walk(self) -> None:
        self.client.start_walk()
        self.steering = {}
        self.until(lambda status: status.mode != "standing", 1.0)
        self.seen_faults.clear()

    def request_fault(self, name: str, number: int = 0) -> None:
        (self._run_dir / FILE_NAME).write_text(f"{name} {number}")

    def send_signal(self, process: str, number: int) -> None:
        pid = self.process.pid if process == "supervisor" else self.status.processes[process]
        assert pid
        os.kill(pid, number)

    def await_end(self, within_s: float) -> bool:
        """Say whether every one of its processes has gone in time."""
        deadline_s = time.monotonic() + within_s
        while self.process.poll() is None or any(map(_is_running, self.status.processes.values())):
            if time.monotonic() > deadline_s:
                return False
            time.sleep(POLL_S)
        return True

    @property
    def report(self) -> dict[str, Any]:
        """The judge's newest findings, with the daemon's faults."""
        if self.process.poll() is not None and self._report_path.exists():
            report: dict[str, Any] = json.loads(self._report_path.read_text())
            return report
        return self.status.backend_status | {"faults": self.status.faults}

    @property
    def misstep(self) -> str | None:
        outcomes = self.report.get("outcomes", ())
        return next((outcome for outcome in outcomes if outcome in ("edge", "fell", "joint_limit")), None)

    @property
    def toppled(self) -> bool:
        return self.report.get("upright", 1.0) < TOPPLED_COSINE or "tilt" in self.report["faults"]


def _is_running(pid: int | None) -> bool:
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False
