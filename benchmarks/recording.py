"""Recordings: their size, their replay, what a kill loses, and the plot of an hour."""

import os
import re
import signal
import tempfile
import time
from contextlib import closing
from pathlib import Path

from figures import SEED, Figure
from processes import RUNTIME, VISLOCO, daemon, finish

from visloco.client import State
from visloco.runtime.recording.reader import Recording
from visloco.runtime.recording.writer import RecordingWriter
from visloco.runtime.records import CONTROL_PERIOD_S

TERRAINS = ("piles", "mixed")
HOUR_TICKS = round(3600 / CONTROL_PERIOD_S)
KILL_AFTER_S = (1.0, 1.13, 1.27)  # across one period of the recorder's batches
PLACES = {"position_odom_m", "foot_odom_m", "foothold_odom_m", "corner_odom_m"}


def last_tick(path):
    return max(int(batch.records["tick"]["tick"][-1]) for batch in Recording(path).batches("tick"))


def size_and_replay(name, path):
    length_s = (last_tick(path) + 1) * CONTROL_PERIOD_S
    took_s, _, output = finish(*VISLOCO, "replay", path)  # it fails on any difference
    if "not replayed" in output:
        raise RuntimeError(output)
    yield Figure(
        f"A minute's recording of {name}", path.stat().st_size / 1e6 * 60 / length_s, "MB", at_most=20
    )
    factor = int(re.search(r"at (\d+) ×", output)[1])
    beside = Figure("recording", length_s, "s"), Figure("whole command", took_s, "s")
    yield Figure(f"Replay of {name}, bit for bit", factor, "× real time", beside, at_least=30)


def write_hour(source, path):
    """The same run again and again, each time further along x."""
    recording = Recording(source)
    batches, length = list(recording.batches(as_stored=True)), last_tick(source) + 1
    advance_m = batches[-1].records["tick"]["state"]["position_odom_m"][-1, 0]
    with closing(RecordingWriter(path, recording.header, recording.layouts, recording.policy)) as writer:
        for _ in range(-(-HOUR_TICKS // length)):
            for batch in batches:
                writer.write(batch)
                for topic, records in batch.records.items():
                    records["tick"] += length
                    part = records["state"] if topic == "tick" else records
                    for name in PLACES.intersection(part.dtype.names):
                        part[name][..., 0] += advance_m
                for status in batch.statuses:
                    status["tick"] += length


def plot_an_hour(source):
    write_hour(source, hour := source.with_name("hour.mcap"))
    took_s, peak_mb, _ = finish(*VISLOCO, "plot", hour, "--out", hour.with_suffix(".png"))
    beside = (Figure("file", hour.stat().st_size / 1e6, "MB"),)
    yield Figure("Plot of an hour: time", took_s, "s", beside, at_most=30)
    yield Figure("Plot of an hour: peak memory", peak_mb, "MB", at_most=500)


def lost_to_a_kill_s(policy, path, after_s):
    with daemon("--backend", "sim", "--idle", "--policy", policy, "--record", path) as (
        client,
        supervisor,
        _,
    ):
        recorder = client.status().processes["recorder"]
        time.sleep(after_s)
        tick = client.latest(State).tick
        for pid in (recorder, supervisor):
            os.kill(pid, signal.SIGKILL)
    return (tick - last_tick(path)) * CONTROL_PERIOD_S


def recordings(options):
    with tempfile.TemporaryDirectory() as folder:  # needs 1.3 GB
        for terrain in TERRAINS:
            path = Path(folder, f"{terrain}.mcap")
            run = "--backend", "sim", "--lockstep", "--terrain", terrain, "--seed", SEED, "--record", path
            finish(
                *RUNTIME, *run, "--policy", options.policy, "--run-dir", Path(folder, "run"), statuses=(0, 1)
            )
            yield from size_and_replay(f"`{terrain}`", path)
        losses_s = [lost_to_a_kill_s(options.policy, Path(folder, f"{s}.mcap"), s) for s in KILL_AFTER_S]
        yield Figure(f"Lost to a kill, worst of {len(losses_s)}", max(losses_s), "s", at_most=1)
        yield from plot_an_hour(path)
