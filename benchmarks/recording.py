"""Measures recordings: their size, replay, an hour's plot, the cost to control, and what a kill loses."""

import argparse
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

import numpy as np
from daemon import backend_options, background, daemon, tick_figures, usage, watch_a_walk

from visloco.client import State
from visloco.runtime.bus import places
from visloco.runtime.recording.reader import Recording
from visloco.runtime.recording.writer import RecordingWriter
from visloco.runtime.records import CONTROL_PERIOD_S

TERRAINS = ("flat", "stones", "piles", "stairs", "mixed")
HOUR_TICKS = round(3600 / CONTROL_PERIOD_S)
KILLS = 5
# Eight clients that count the states they miss, and one that never reads. We are the tenth.
LISTENERS = """
import signal, sys, msgpack, zmq
context, poller = zmq.Context(), zmq.Poller()
stalled, *sockets = [context.socket(zmq.SUB) for _ in range(9)]
stalled.rcvhwm = 1
ticks = {socket: [] for socket in sockets}
for socket in (stalled, *sockets):
    socket.subscribe(b"")
    socket.connect(sys.argv[1])
    poller.register(socket, zmq.POLLIN * (socket is not stalled))
signal.signal(signal.SIGTERM, signal.default_int_handler)
try:
    while True:
        for socket, _ in poller.poll():
            topic, packed = socket.recv_multipart()
            if topic == b"state":
                ticks[socket].append(msgpack.unpackb(packed)["tick"])
except KeyboardInterrupt:
    print(sum(own[-1] - own[0] + 1 - len(own) for own in ticks.values()))
"""


def command(*arguments):
    """Its output, its seconds from start to exit, and its peak memory in MB."""
    began_s = time.monotonic()
    with subprocess.Popen(
        [sys.executable, "-m", *map(str, arguments)], stdout=subprocess.PIPE, text=True
    ) as process:
        output, (_, _, used) = process.stdout.read(), os.wait4(process.pid, 0)
    return output, time.monotonic() - began_s, used.ru_maxrss / 1000


def last_tick(path):
    return max(int(batch.records["tick"]["tick"][-1]) for batch in Recording(path).batches("tick"))


def size_and_replay(path):
    length_s = (last_tick(path) + 1) * CONTROL_PERIOD_S
    output, took_s, _ = min(
        (command("visloco.cli", "replay", path) for _ in range(3)), key=lambda run: run[1]
    )
    return {
        "length_s": length_s,
        "mb_a_minute": path.stat().st_size / 1e6 / (length_s / 60),
        "identical": "bit for bit" in output and "not replayed" not in output,
        "replay_factor": int(re.search(r"at (\d+) ×", output)[1]),
        "replay_factor_with_start": length_s / took_s,
    }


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
                    for name in {"position_odom_m", "foot_odom_m", "foothold_odom_m", "corner_odom_m"} & {
                        *part.dtype.names
                    }:
                        part[name][..., 0] += advance_m
                for status in batch.statuses:
                    status["tick"] += length


def plot_an_hour(source, folder):
    write_hour(source, hour := folder / "hour.mcap")
    output, took_s, peak_mb = command("visloco.cli", "plot", hour, "--out", folder / "hour.png")
    assert output.startswith("wrote")
    return {"file_mb": hour.stat().st_size / 1e6, "plot_s": took_s, "peak_mb": peak_mb}


def stand(client):
    time.sleep(2)  # for the cameras to start
    client.stand()


def alone(options, duration_s):
    with backend_options("hw") as backend, daemon([*backend, *options]) as (client, _, _):
        stand(client)
        return tick_figures(watch_a_walk(client, duration_s))


def crowded(options, duration_s, path):
    """With --record, the flight recorder, and ten clients on every topic."""
    with (
        backend_options("hw") as backend,
        mock.patch.dict(os.environ, STATE_DIRECTORY=str(path.parent)),
        daemon([*backend, *options, "--record", path]) as (client, supervisor, _),
    ):
        processes = client.status().processes
        pids, recorder = [supervisor, *processes.values()], [processes["recorder"]]
        with background("-c", LISTENERS, f"ipc://{client.endpoint.run_dir / places.TELEMETRY}") as listeners:
            stand(client)
            time.sleep(12)  # until the stalled client's queue and the rings are full
            began_s, before_mb, (before_s, _) = time.monotonic(), usage(pids)[1], usage(recorder)
            figures = tick_figures(watch_a_walk(client, duration_s, [""]))
            after_s, figures["recorder_mb"] = usage(recorder)
            figures["recorder_core_percent"] = 100 * (after_s - before_s) / (time.monotonic() - began_s)
            figures["daemon_mb"] = usage(pids)[1]
            figures["growth_mb"] = figures["daemon_mb"] - before_mb
            listeners.terminate()
            figures["ticks_lost"] += int(listeners.stdout.readline())
    return figures


def lost_to_a_kill_s(options, path, after_s):
    with daemon(["--backend", "sim", "--idle", *options, "--record", path]) as (client, supervisor, _):
        pids = client.status().processes
        time.sleep(after_s)
        tick = client.latest(State).tick
        for pid in (pids["recorder"], supervisor):
            os.kill(pid, signal.SIGKILL)
    return (tick - last_tick(path)) * CONTROL_PERIOD_S


def measure(folder, arguments):
    options, results = ["--policy", arguments.policy], {}
    for terrain in TERRAINS:
        path = folder / f"{terrain}.mcap"
        run = [
            "--backend",
            "sim",
            "--terrain",
            terrain,
            "--lockstep",
            "--record",
            path,
            "--run-dir",
            folder / "run",
        ]
        subprocess.run([sys.executable, "-m", "visloco.cli.runtime", *run, *options], capture_output=True)
        results[terrain] = size_and_replay(path)
    pairs = [
        (
            alone(options, arguments.seconds),
            crowded(options, arguments.seconds, folder / f"real-{count}.mcap"),
        )
        for count in range(arguments.pairs)
    ]
    for name, runs in zip(("one_client", "ten_clients_recording"), zip(*pairs, strict=True), strict=True):
        results[name] = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
        results[name]["ticks_lost"] = sum(run["ticks_lost"] for run in runs)
    results["real_time_emulator"] = size_and_replay(folder / "real-0.mcap")
    waits_s = np.linspace(1.0, 1.4, KILLS, endpoint=False)
    losses_s = [
        lost_to_a_kill_s(options, folder / f"killed-{n}.mcap", wait_s) for n, wait_s in enumerate(waits_s)
    ]
    results["kill"] = {"worst_loss_s": max(losses_s)}
    results["hour"] = plot_an_hour(folder / "mixed.mcap", folder)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policy", default="stock")
    parser.add_argument("--seconds", type=float, default=40, help="of each real-time walk")
    parser.add_argument("--pairs", type=int, default=3, help="of walks, without and with the load")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:  # needs 1.3 GB
        results = measure(Path(folder), arguments)
    if arguments.json:
        print(json.dumps(results))
        return
    for name, figures in results.items():
        print(f"{name:<22}", ", ".join(f"{key} {value:.4g}" for key, value in figures.items()))


if __name__ == "__main__":
    main()
