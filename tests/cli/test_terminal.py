"""`top`, `teleop` and the live `view`, against the real daemon."""

import os
import pty
import select
import signal
import subprocess
import sys
import termios
from contextlib import contextmanager, suppress

import pytest
from daemons import PATIENCE_S, Daemon, until
from recordings import entities, seeing_policy

from visloco.client import State


@pytest.fixture(scope="module")
def daemon():
    with Daemon("--idle", "--terrain", "flat", "--policy", seeing_policy()).ready() as daemon:
        yield daemon


class Terminal:
    def __init__(self, descriptor):
        self.descriptor, self.text = descriptor, b""

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def shows(self, text):
        with suppress(OSError):
            while select.select([self.descriptor], [], [], 0)[0]:
                self.text += os.read(self.descriptor, 1 << 16)
        return text.encode() in self.text


@contextmanager
def in_terminal(daemon, name):
    """It must leave with status 0, and the terminal as it found it."""
    ours, theirs = pty.openpty()
    before, terminal = termios.tcgetattr(theirs), Terminal(ours)
    command = [sys.executable, "-m", "visloco.cli", name, "--run-dir", daemon.run_dir]
    env = os.environ | {"TERM": "xterm", "COLUMNS": "80", "LINES": "24"}
    terminal.process = process = subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, env=env
    )
    try:
        yield terminal
        until(lambda: terminal.shows("") and process.poll() is not None)
        assert (process.returncode, termios.tcgetattr(theirs)) == (0, before), terminal.text[-2000:]
    finally:
        process.kill()
        process.wait(PATIENCE_S)
        os.close(ours)
        os.close(theirs)


def test_teleop_walks_while_a_key_is_held(daemon):
    def holding_until(condition):
        until(lambda: (terminal.type("w"), terminal.shows(""), condition(daemon.client.latest(State)))[-1])

    with in_terminal(daemon, "teleop") as terminal:
        until(lambda: terminal.shows("PASSIVE"))
        terminal.type("u")
        until(lambda: terminal.shows("STANDING"))
        holding_until(lambda state: state.position_odom_m[0] > 0.25)
        daemon.await_mode("standing")
        holding_until(lambda state: state.mode == "walking")
        terminal.type(" ")
        until(lambda: terminal.shows("estop: emergency stop"))
        terminal.process.send_signal(signal.SIGTERM)
    daemon.client.reset()


def test_top_in_a_pipe_prints_one_screen_that_fits(daemon):
    result = daemon.command("top")
    lines = result.stdout.splitlines()
    assert (result.returncode, len(lines) <= 24, max(map(len, lines)) <= 80) == (0, True, True)
    for text in ("PASSIVE", "next:", "control", "p99", "▆▆▆", "°C", "ms old"):
        assert text in result.stdout


def test_teleop_in_a_pipe_is_refused(daemon):
    result = daemon.command("teleop")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)


def test_a_live_view_is_saved_with_no_display(daemon, tmp_path):
    pytest.importorskip("rerun")
    result = daemon.command("view", "--save", tmp_path / "live.rrd", "--duration", 1)
    assert result.returncode == 0, result.stderr
    assert {"/odom/robot/legs", "/odom/remembered", "/odom/scores", "/depth/rear"} <= entities(
        tmp_path / "live.rrd"
    )


def test_top_follows_a_fault_and_outlives_the_daemon(daemon):
    with in_terminal(daemon, "top") as terminal:
        until(lambda: terminal.shows("no faults"))
        daemon.client.estop()
        until(lambda: terminal.shows("estop: emergency stop"))
        daemon.finish(signal.SIGTERM)
        until(lambda: terminal.shows("no daemon is running"))
        terminal.type("q")
