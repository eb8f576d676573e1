"""Starts the real programs for the benchmarks, and reads what they cost."""

import os
import runpy
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from visloco.client import Client

VISLOCO, RUNTIME = ("-m", "visloco.cli"), ("-m", "visloco.cli.runtime")


class Finished(NamedTuple):
    took_s: float
    peak_mb: float
    output: str


class Running(NamedTuple):
    client: Client
    supervisor: int
    ready_s: float  # from its start until it accepted commands

    @property
    def pids(self):
        return {self.supervisor, *self.client.status().processes.values()}


def private_network():
    """DDS is opened only where there is nothing but loopback, as in the tests. It takes root."""
    return runpy.run_path(Path(__file__).parents[1] / "tests/private_network.py")["private_network"]()


@contextmanager
def background(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate()


def finish(*arguments, statuses=(0,)):
    """Runs a program from start to exit."""
    began_s = time.monotonic()
    with background(*arguments, stderr=subprocess.STDOUT) as process:
        output, (_, status, used) = process.stdout.read(), os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in statuses:
        raise RuntimeError(output)
    return Finished(time.monotonic() - began_s, used.ru_maxrss / 1024, output)


def median_run(repeats, *arguments, **options):
    return sorted(finish(*arguments, **options) for _ in range(repeats))[repeats // 2]


@contextmanager
def emulator(*options):
    """Its process, and the options of a daemon that drives it."""
    with background(*VISLOCO, "emulate", *options) as process:
        if not (heading := process.stdout.readline()):
            raise RuntimeError(process.stderr.read())
        yield process, ["--backend", "hw", "--config", heading.split()[-1]]


@contextmanager
def daemon(*options, **environment):
    with tempfile.TemporaryDirectory() as folder, Client(folder, timeout_s=30) as client:
        began_s, lines = time.monotonic(), []
        with background(*RUNTIME, "--run-dir", folder, *options, env=os.environ | environment) as process:
            while not (line := process.stderr.readline()).startswith("ready"):
                if not line:
                    raise RuntimeError("".join(lines))
                lines.append(line)
            yield Running(client, process.pid, time.monotonic() - began_s)


def cpu_s(pids):
    threads = (thread for pid in pids for thread in Path(f"/proc/{pid}/task").iterdir())
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def pss_mb(pids):
    return _total_mb(pids, "smaps_rollup", "Pss:")


def own_mb(pids):
    """Heap and rings. The proportional size also moves as other programs map the same libraries."""
    return _total_mb(pids, "status", "RssAnon:") + _total_mb(pids, "status", "RssShmem:")


def _total_mb(pids, file, key):
    files = (Path(f"/proc/{pid}/{file}").read_text().split() for pid in pids)
    return sum(int(words[words.index(key) + 1]) for words in files) / 1024
