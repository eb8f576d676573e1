"""The export of an hour's recording, and what the ROS 2 bridge costs in time and in processor."""

import random
import resource
import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from figures import SEED, Figure
from processes import RUNTIME, VISLOCO, background, cpu_s, daemon, finish, private_network
from recording import write_hour

from visloco.runtime.recording.reader import Recording

COMMAND_PERIOD_S = 0.05


def exports(options):
    with tempfile.TemporaryDirectory() as folder:  # It needs 5 GB.
        walk, hour = Path(folder, "walk.mcap"), Path(folder, "hour.mcap")
        run = "--backend", "sim", "--lockstep", "--terrain", "piles", "--seed", SEED, "--record", walk
        finish(*RUNTIME, *run, "--policy", options.policy, "--run-dir", Path(folder, "run"), statuses=(0, 1))
        write_hour(walk, hour)
        for kind, name in ("CSV", "out.csv"), ("Parquet", "out.parquet"), ("a ROS 2 bag", "bag"):
            yield from export(hour, kind, Path(folder, "out", name))


def export(hour, kind, out):
    out.parent.mkdir()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    took_s, peak_mb, _ = finish(*VISLOCO, "export", hour, "--out", out)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    processor_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    size_mb = sum(path.stat().st_size for path in out.parent.rglob("*")) / 1e6
    shutil.rmtree(out.parent)
    beside = Figure("CPU", processor_s, "s"), Figure("memory", peak_mb, "MB"), Figure("file", size_mb, "MB")
    yield Figure(f"Export of an hour as {kind}", took_s, "s", beside, at_most=60)
    yield Figure(f"Export of an hour as {kind}: peak memory", peak_mb, "MB", at_most=500)


def bridge(options):
    """A peer hears every topic, and sends a slightly different `cmd_vel` 20 times a second."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from ros_peer import Peer

    with tempfile.TemporaryDirectory() as folder, private_network(), closing(Peer()) as peer:
        path = Path(folder, "run.mcap")
        run = "--backend", "sim", "--idle", "--terrain", "flat", "--policy", options.policy, "--record", path
        with daemon(*run) as (client, _, _):
            client.stand()
            command = "ros", "--run-dir", client.endpoint, "--domain", 0, "--allow-commands"
            with background(*VISLOCO, *command) as process:
                while "odom" not in peer.listen():
                    time.sleep(0.1)
                began_s, used_s = time.monotonic(), cpu_s([process.pid])
                sent_s = steer(peer, options.walk_s)
                share = (cpu_s([process.pid]) - used_s) / (time.monotonic() - began_s)
        delays_ms = 1e3 * np.array(list(delays_s(path, sent_s)))
    beside = (
        Figure("p50", np.median(delays_ms), "ms"),
        Figure("arrived", 100 * len(delays_ms) / len(sent_s), "%"),
    )
    yield Figure("`cmd_vel` to the control tick, p99", np.percentile(delays_ms, 99), "ms", beside, at_most=10)
    yield Figure("The ROS 2 bridge while walking", 100 * share, "% of a core", at_most=5)


def steer(peer, duration_s):
    """When each speed was sent. The moments are random, so that they meet every phase of the tick."""
    sent_s, moments = {}, random.Random(SEED)
    for number in range(round(duration_s / COMMAND_PERIOD_S)):
        time.sleep(COMMAND_PERIOD_S * moments.uniform(0.5, 1.5))
        speed_mps = 0.05 + number * 1e-6
        sent_s[speed_mps] = time.monotonic()
        peer.drive(speed_mps)
    return sent_s


def delays_s(path, sent_s):
    """From each command until the start of the first tick that had it."""
    waiting_s = dict(sent_s)
    for batch in Recording(path).batches("tick"):
        for tick in batch.ticks:
            if (began_s := waiting_s.pop(tick.command.velocity_heading_mps[0], None)) is not None:
                yield tick.timing.monotonic_s - began_s
