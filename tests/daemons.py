"""Runs the real daemon and the real commands, each run in a folder of its own."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from visloco.client import Client, NoDaemonError

START_S = 240  # with a cold cache on a loaded machine
PATIENCE_S = 20


def visloco(*arguments, **options):
    command = [sys.executable, "-m", "visloco.cli", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def until(condition, timeout_s=PATIENCE_S):
    """Poll for a true value, and return it."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.02)
    return value


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@contextmanager
def frozen(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)


class Daemon:
    """`with Daemon("--idle").ready() as daemon:` leaves nothing behind. The backend is `sim` unless given."""

    has_been_ready = False  # Then the kernels' cache is warm.

    def __init__(self, *options, run_dir=None, env=None):
        self._temporary = tempfile.TemporaryDirectory(prefix="visloco-", ignore_cleanup_errors=True)
        self.folder = Path(self._temporary.name)
        self.run_dir = run_dir or self.folder / "run"
        usual = {"--backend": "sim", "--run-dir": self.run_dir, "--report": self.folder / "report.json"}
        for name, value in usual.items():
            if name not in options:
                options += name, value
        arguments = map(str, options)
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "visloco.cli.runtime", *arguments],
                stdout=output,
                stderr=output,
                env=os.environ | (env or {}),
            )
        self.client = Client(self.run_dir, timeout_s=PATIENCE_S)

    def ready(self):
        def started():
            assert self.process.poll() is None, self.output
            with suppress(NoDaemonError):
                return "ready after" in self.output and self.client.status().mode != "starting"

        try:
            until(started, START_S)
        except BaseException:
            self.close()
            raise
        Daemon.has_been_ready |= "sim" in self.process.args
        return self

    def command(self, *arguments):
        return visloco(*arguments, "--run-dir", self.run_dir)

    def await_mode(self, mode):
        until(lambda: self.client.status().mode == mode)

    def finish(self, signal_number=None):
        """Its exit status, once it has ended by itself or on this signal."""
        if signal_number:
            self.process.send_signal(signal_number)
        return self.process.wait(START_S)

    @property
    def pids(self):
        return self.client.status().processes

    @property
    def output(self):
        return (self.folder / "output").read_text()

    @property
    def report(self):
        return json.loads((self.folder / "report.json").read_text())

    def close(self):
        self.client.close()
        self.process.kill()
        self.process.wait()
        print(self.output)  # pytest shows it when a test fails
        self._temporary.cleanup()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def fill_cache():
    """For a test whose time limits leave no room for the compiler."""
    if not Daemon.has_been_ready:
        Daemon("--idle").ready().close()
