"""Times the running daemon from outside: its start, ticks, latencies, load, and recovery from a dead process.

The hardware backend runs against the emulator. Neither that nor the simulator's process counts towards the
processor and memory figures.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import zmq
from rich.console import Console
from rich.table import Table

from visloco.client import Client
from visloco.runtime.bus import places, wire

SPEED_MPS, TURN_RADPS = 0.375, 0.1  # a circle, which stays on the course however long it lasts
FIRST_SEED = 1_000_000
LISTENERS = """
import sys, zmq
context, poller = zmq.Context(), zmq.Poller()
sockets = [context.socket(zmq.SUB) for _ in range(9)]
sockets[0].rcvhwm = 1  # and it never reads
for socket in sockets:
    socket.subscribe(b"")
    socket.connect(sys.argv[1])
    poller.register(socket, zmq.POLLIN * (socket is not sockets[0]))
while True:
    for socket, _ in poller.poll():
        socket.recv_multipart()
"""


@contextmanager
def background(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate()


@contextmanager
def backend_options(backend):
    if backend == "sim":
        yield ["--backend", "sim", "--idle", "--terrain", "flat"]
        return
    with background("-m", "visloco.cli", "emulate", "--terrain", "flat") as emulator:
        heading = emulator.stdout.readline() or sys.exit(emulator.stderr.read())
        yield ["--backend", "hw", "--config", heading.split()[-1]]


@contextmanager
def daemon(options, cold=False):
    """The client, the supervisor's pid, and the seconds until commands are accepted."""
    with tempfile.TemporaryDirectory() as folder, Client(folder, timeout_s=30) as client:
        env = os.environ | ({"CACHE_DIRECTORY": f"{folder}/cache"} if cold else {})
        began_s = time.monotonic()
        command = ("-m", "visloco.cli.runtime", "--run-dir", folder, *options)
        with background(*command, env=env) as process:
            lines = []
            while not (line := process.stderr.readline()).startswith("ready"):
                lines.append(line or sys.exit("".join(lines)))
            yield client, process.pid, time.monotonic() - began_s


def start_s(options, cold=False):
    with daemon(options, cold) as (_, _, ready_s):
        return ready_s


def usage(pids):
    """Processor seconds, and proportional set size in MB."""
    ticks = sum(sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) for pid in pids)
    rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text().split() for pid in pids)
    return ticks / os.sysconf("SC_CLK_TCK"), sum(
        int(words[words.index("Pss:") + 1]) for words in rollups
    ) / 1024


def own_memory_mb(pids):
    """Heap and rings. The proportional size also moves as other programs map the same libraries."""
    statuses = [Path(f"/proc/{pid}/status").read_text().split() for pid in pids]
    return (
        sum(int(words[words.index(key) + 1]) for words in statuses for key in ("RssAnon:", "RssShmem:"))
        / 1024
    )


def walk(client, duration_s):
    client.walk(SPEED_MPS, duration_s, turn_radps=TURN_RADPS)


def watch_a_walk(client, duration_s, topics=("timing", "footholds")):
    """Each topic's messages during a walk, with the times that they arrived."""
    heard = defaultdict(list)
    walker = threading.Thread(target=walk, args=(client, duration_s))
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        for topic in topics:
            socket.subscribe(topic)
        socket.connect(f"ipc://{client.endpoint.run_dir / places.TELEMETRY}")
        walker.start()
        while walker.is_alive():
            if socket.poll(100):
                topic, packed = socket.recv_multipart()
                heard[topic.decode()].append((time.monotonic(), packed))
    return {
        topic: [wire.unpack(packed) | {"heard_s": heard_s} for heard_s, packed in heard[topic]]
        for topic in ("timing", "footholds")
    }


def p99_ms(values_s):
    return float(np.percentile(list(values_s), 99)) * 1e3


def tick_figures(heard):
    ticks, actions = heard["timing"], heard["footholds"]
    first_torque_s = {tick["action_number"]: tick["monotonic_s"] + tick["step_s"] for tick in reversed(ticks)}
    used = [action for action in actions[1:] if action["number"] in first_torque_s]
    return {
        "tick_p50_ms": statistics.median(tick["step_s"] for tick in ticks) * 1e3,
        "tick_p99_ms": p99_ms(tick["step_s"] for tick in ticks),
        "ticks_within_1_ms_percent": 100 * statistics.mean(tick["late_s"] < 1e-3 for tick in ticks),
        "ticks_lost": ticks[-1]["tick"] - ticks[0]["tick"] + 1 - len(ticks),
        "tick_to_client_p99_ms": p99_ms(tick["heard_s"] - tick["monotonic_s"] for tick in ticks),
        "policy_step_p99_ms": p99_ms(action["step_s"] for action in actions),
        "policy_to_torque_p99_ms": p99_ms(first_torque_s[a["number"]] - a["monotonic_s"] for a in used),
    }


def recovery_s(client, name, signal_number):
    before, began_s = client.status(), time.monotonic()
    os.kill(before.processes[name], signal_number)
    while (now := client.status()).restarts == before.restarts or now.problems or now.faults:
        time.sleep(0.02)
    return time.monotonic() - began_s


def seconds(action):
    began_s = time.monotonic()
    action()
    return time.monotonic() - began_s


def soak(client, pids, minutes):
    """Walk with clients coming and going, and give the growth in memory after the first minute."""
    sizes_mb = []
    for _ in range(minutes):
        client.start_walk(SPEED_MPS, turn_radps=TURN_RADPS)
        end_s = time.monotonic() + 60
        while time.monotonic() < end_s:
            if not client.steer(SPEED_MPS, turn_radps=TURN_RADPS):
                sys.exit(f"the walk ended: {client.status().faults}")
            with Client(client.endpoint.run_dir) as visitor:
                visitor.latest(("status", "state", "depth")[int(time.monotonic()) % 3])
            time.sleep(0.1)
        sizes_mb.append(own_memory_mb(pids))
    client.stop()
    return {"minutes": minutes, "growth_mb": max(sizes_mb) - sizes_mb[0]}


def cross_stones(count):
    """Whole real-time runs on the benchmark's first seeds."""
    finished = 0
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        with tempfile.TemporaryDirectory() as folder:
            options = ("--backend", "sim", "--seed", seed, "--run-dir", folder)
            with background("-m", "visloco.cli.runtime", *options) as run:
                finished += run.wait() == 0
    return {"runs": count, "finished": finished}


def measure(client, supervisor, arguments):
    status, duration_s, run_dir = client.status(), arguments.seconds, client.endpoint.run_dir
    pids = [supervisor, *(pid for name, pid in status.processes.items() if name != "simulator")]
    time.sleep(2)  # for the cameras to start
    client.stand()
    began_s, (before_s, _) = time.monotonic(), usage(pids)
    walk(client, duration_s)
    after_s, size_mb = usage(pids)
    load = {"core_percent": 100 * (after_s - before_s) / (time.monotonic() - began_s), "pss_mb": size_mb}
    results = {"load": load | {"realtime": status.realtime}}
    results["one_client"] = tick_figures(watch_a_walk(client, duration_s))
    with background("-c", LISTENERS, f"ipc://{run_dir / places.TELEMETRY}"):
        results["ten_clients"] = tick_figures(watch_a_walk(client, duration_s, [""]))
    with ExitStack() as hogs:
        for _ in range(os.cpu_count()):
            hogs.enter_context(background("-c", "while True: pass"))
        results["cores_loaded"] = tick_figures(watch_a_walk(client, duration_s))
    if arguments.soak:
        results["soak"] = soak(client, pids, arguments.soak)
    results["recovery"] = {
        f"{name}_{fate}_s": recovery_s(client, name, signal_number)
        for fate, signal_number in (("killed", signal.SIGKILL), ("hung", signal.SIGSTOP))
        for name in ("camera", "policy")
    }
    command = [sys.executable, "-m", "visloco.cli", "status", "--run-dir", run_dir]
    status_s = [seconds(lambda: subprocess.run(command, check=True, capture_output=True)) for _ in range(7)]
    client.sit()
    estop_s = [(seconds(client.estop), client.reset())[0] for _ in range(20)]
    results["commands"] = {"status_s": statistics.median(status_s), "estop_worst_ms": max(estop_s) * 1e3}
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=("hw", "sim"), default="hw")
    parser.add_argument("--seconds", type=float, default=20, help="of each of four walks")
    parser.add_argument("--cold", action="store_true", help="also start with no cache")
    parser.add_argument("--soak", type=int, default=0, metavar="MINUTES", help="also walk this long")
    parser.add_argument("--stones", type=int, default=0, metavar="RUNS", help="also cross stones this often")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    with backend_options(arguments.backend) as options:
        results = {"start": {"warm_s": statistics.median(start_s(options) for _ in range(3))}}
        if arguments.cold:
            results["start"]["cold_s"] = start_s(options, cold=True)
        with daemon(options) as (client, supervisor, _):
            results |= measure(client, supervisor, arguments)
    if arguments.stones:
        results["stones"] = cross_stones(arguments.stones)
    if arguments.json:
        print(json.dumps(results))
        return
    table = Table("case", "figure", "value", title="The daemon")
    for case, figures in results.items():
        for name, value in figures.items():
            table.add_row(case.replace("_", " "), name.replace("_", " "), f"{value:.4g}")
        table.add_section()
    Console().print(table)


if __name__ == "__main__":
    main()
