"""Walks a simulated robot in real time while clients come and go, and watches for faults and growth.

python benchmarks/soak.py [--minutes 30] [--policy stock]
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from visloco.client import Client
from visloco.sim_backend.campaign.daemon_under_test import DaemonUnderTest

TURN_RADPS = 0.05  # a circle of 15 m, which stays on the course
VISIT_S, WARM_UP_S = 5.0, 60.0
MOST_GROWTH_MB = 5.0
TOPICS = ("state", "depth", "footholds", "torques", "contacts", "timing")


def resident_mb(pids):
    """Pages that are private to each process. Those of files come and go with the system's cache."""
    fields = {name: Path(f"/proc/{pid}/status").read_text().split() for name, pid in pids.items()}
    return {name: int(words[words.index("RssAnon:") + 1]) / 1024 for name, words in fields.items()}


def visit(run_dir, number):
    """A client that reads a few messages and leaves, or one that reads none until it is killed."""
    topic = TOPICS[number % len(TOPICS)]
    if number % 5:
        with Client(run_dir) as client:
            list(itertools.islice(client.stream(topic), 3))
        return None
    command = [sys.executable, "-m", "visloco.cli", "echo", topic, "--run-dir", run_dir]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def dismiss(visitor):
    if visitor:
        visitor.kill()
        visitor.communicate()


def soak(daemon, run_dir, duration_s):
    daemon.await_start()
    daemon.client.stand()
    daemon.walk()
    daemon.steering = {"turn_radps": TURN_RADPS}
    pids = daemon.status.processes | {"supervisor": daemon.process.pid}
    began_s, samples_mb, visits = time.monotonic(), [], 0
    while time.monotonic() < began_s + duration_s and daemon.status.mode == "walking":
        if time.monotonic() > began_s + WARM_UP_S:
            samples_mb.append(resident_mb(pids))
        visitor, visits = visit(run_dir, visits), visits + 1
        try:
            daemon.until(lambda status: status.mode != "walking", VISIT_S)
        finally:
            dismiss(visitor)
    growth_mb = {name: max(s[name] - samples_mb[0][name] for s in samples_mb) for name in pids if samples_mb}
    return {
        "walked_s": round(time.monotonic() - began_s, 1),
        "mode": daemon.status.mode,
        "faults": sorted(daemon.seen_faults),
        "misstep": daemon.misstep,
        "restarts": sum(daemon.status.restarts.values()),
        "visits": visits,
        "hottest_motor_c": round(max(map(max, daemon.client.latest("torques").motor_temperature_c)), 1),
        "growth_mb": {name: round(value, 2) for name, value in growth_mb.items()},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=30.0)
    parser.add_argument("--policy", default="stock")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="visloco-") as folder,
        DaemonUnderTest(Path(folder), ["--terrain", "flat", "--policy", options.policy]) as daemon,
    ):
        result = soak(daemon, Path(folder, "run"), 60 * options.minutes)
    print(json.dumps(result))
    troubled = result["faults"] or result["misstep"] or result["restarts"] or result["mode"] != "walking"
    sys.exit(1 if troubled or sum(result["growth_mb"].values()) > MOST_GROWTH_MB else 0)


if __name__ == "__main__":
    main()
