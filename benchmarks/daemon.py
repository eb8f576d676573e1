"""The running daemon, timed from outside: on the hardware backend, walking the emulator's robot."""

import os
import signal
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import zmq
from figures import SEED, Figure
from processes import RUNTIME, VISLOCO, background, cpu_s, daemon, emulator, median_run, own_mb, pss_mb
from recording import size_and_replay

from visloco.runtime import addresses
from visloco.runtime.bus import wire

SPEED_MPS, TURN_RADPS = 0.375, 0.1  # a circle, which stays on the course however long it lasts
TOPICS = ("timing", "footholds")
CAMERAS_START_S = 2.0
QUEUE_FILLS_S = 10.0  # the stalled client's, and the buffers before it
FIRST_PUBLISHED_SEED, CROSSINGS = 1_000_000, 10


class Walk(NamedTuple):
    """A value for each tick or each policy step, in ms."""

    tick: np.ndarray
    late: np.ndarray
    to_client: np.ndarray
    policy: np.ndarray
    to_torque: np.ndarray
    ticks_lost: int


def p99(name, values_ms, **target):
    return Figure(
        f"{name}, p99",
        np.percentile(values_ms, 99),
        "ms",
        (Figure("p50", np.median(values_ms), "ms"),),
        **target,
    )


def telemetry_address(client):
    return f"ipc://{client.endpoint.run_dir / addresses.TELEMETRY}"


def walk(client, duration_s):
    client.walk(SPEED_MPS, duration_s, turn_radps=TURN_RADPS)


def watch_a_walk(client, duration_s, topics=TOPICS):
    heard = defaultdict(list)
    with zmq.Context() as context, context.socket(zmq.SUB) as socket, ThreadPoolExecutor(1) as walker:
        for topic in topics:
            socket.subscribe(topic)
        socket.connect(telemetry_address(client))
        walking = walker.submit(walk, client, duration_s)
        while not walking.done():
            if socket.poll(100):
                topic, packed = socket.recv_multipart()
                heard[topic.decode()].append((time.monotonic(), packed))
    walking.result()
    ticks, actions = ([wire.unpack(packed) | {"heard_s": at_s} for at_s, packed in heard[t]] for t in TOPICS)
    first_torque_s = {tick["action_number"]: tick["monotonic_s"] + tick["step_s"] for tick in reversed(ticks)}
    used = [action for action in actions[1:] if action["number"] in first_torque_s]
    return Walk(
        tick=1e3 * np.array([tick["step_s"] for tick in ticks]),
        late=1e3 * np.array([tick["late_s"] for tick in ticks]),
        to_client=1e3 * np.array([tick["heard_s"] - tick["monotonic_s"] for tick in ticks]),
        policy=1e3 * np.array([action["step_s"] for action in actions]),
        to_torque=1e3 * np.array([first_torque_s[each["number"]] - each["monotonic_s"] for each in used]),
        ticks_lost=ticks[-1]["tick"] - ticks[0]["tick"] + 1 - len(ticks),
    )


@contextmanager
def standing_daemon(options, *arguments, **environment):
    with (
        emulator("--seed", SEED) as (_, backend),
        daemon(*backend, "--policy", options.policy, *arguments, **environment) as running,
    ):
        time.sleep(CAMERAS_START_S)
        running.client.stand()
        yield running


def with_cores_loaded(client, duration_s):
    with ExitStack() as hogs:
        for _ in range(os.cpu_count()):
            hogs.enter_context(background("-c", "while True: pass"))
        loaded = watch_a_walk(client, duration_s)
    priority = "real-time" if client.status().realtime else "normal"
    yield Figure(
        f"Ticks that start within 1 ms, every core loaded, {priority} priority",
        100 * np.mean(loaded.late <= 1),
        "%",
        (Figure("latest", loaded.late.max(), "ms"), Figure("tick p99", np.percentile(loaded.tick, 99), "ms")),
        at_least=99.9,
    )


def seconds(action):
    began_s = time.monotonic()
    action()
    return time.monotonic() - began_s


def recovery_s(client, name, signal_number):
    before, began_s = client.status(), time.monotonic()
    os.kill(before.processes[name], signal_number)
    while (now := client.status()).restarts == before.restarts or now.problems or now.faults:
        if time.monotonic() > began_s + client.timeout_s:
            raise RuntimeError(f"no recovery from the loss of {name}: {now.faults} {now.problems}")
        time.sleep(0.02)
    return time.monotonic() - began_s


def responses(client):
    for name in ("camera", "policy"):
        killed_s, hung_s = (recovery_s(client, name, fate) for fate in (signal.SIGKILL, signal.SIGSTOP))
        yield Figure(
            f"A killed {name} process is back in", killed_s, "s", (Figure("hung", hung_s, "s"),), at_most=3
        )
    status = median_run(7, *VISLOCO, "status", "--run-dir", client.endpoint.run_dir)
    yield Figure("`visloco status`, start to exit", status.took_s, "s", at_most=0.3)
    client.sit()
    estop_s = [(seconds(client.estop), client.reset())[0] for _ in range(20)]
    yield Figure("Emergency stop, to its answer, worst of 20", 1e3 * max(estop_s), "ms")


def load(running, duration_s):
    pids, recorder = running.pids, [running.client.status().processes["recorder"]]
    before_s = np.array([cpu_s(pids), cpu_s(recorder)])
    took_s = seconds(lambda: walk(running.client, duration_s))
    whole, own = 100 * (np.array([cpu_s(pids), cpu_s(recorder)]) - before_s) / took_s
    yield Figure(
        "Share of one core, both recorders on", whole, "%", (Figure("recorder", own, "%"),), at_most=25
    )
    beside = (Figure("recorder", pss_mb(recorder), "MB"),)
    yield Figure("Proportional set size, both recorders on", pss_mb(pids), "MB", beside, at_most=600)


def with_ten_clients(running, duration_s, alone):
    client, pids = running.client, running.pids
    with background(Path(__file__).with_name("listeners.py"), telemetry_address(client)) as listeners:
        time.sleep(QUEUE_FILLS_S)
        before_mb, crowded = own_mb(pids), watch_a_walk(client, duration_s, [""])
        growth_mb = own_mb(pids) - before_mb
        listeners.terminate()
        lost = crowded.ticks_lost + int(listeners.stdout.readline())
    before_ms, after_ms = (np.percentile(each.tick, 99) for each in (alone, crowded))
    rise, beside = 100 * (after_ms / before_ms - 1), (Figure("p99", after_ms, "ms"),)
    yield Figure("Ten clients and both recorders: ticks that the nine lose", lost, at_most=0)
    yield Figure("Ten clients and both recorders: rise in the tick's p99", rise, "%", beside, at_most=25)
    yield Figure("Ten clients and both recorders: growth in memory", growth_mb, "MB", at_most=5)
    yield p99("Ten clients and both recorders: tick to client", crowded.to_client)


def real_time(options):
    with standing_daemon(options) as (client, _, _):
        alone = watch_a_walk(client, options.walk_s)
        yield p99("Tick", alone.tick, at_most=0.4)
        yield p99("Policy step", alone.policy, at_most=1)
        yield p99("Start of a policy step to its first torque", alone.to_torque, at_most=6)
        yield p99("Tick to a local client", alone.to_client, at_most=5)
        yield from with_cores_loaded(client, options.walk_s)
        yield from responses(client)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.mcap")
        with standing_daemon(options, "--record", path, STATE_DIRECTORY=folder) as running:
            yield from load(running, options.walk_s)
            yield from with_ten_clients(running, options.walk_s, alone)
        yield from size_and_replay("that real-time run", path)


def start(options):
    def ready_s(*arguments, **environment):
        with daemon(*arguments, "--policy", options.policy, **environment) as running:
            return running.ready_s

    with emulator() as (_, hardware), tempfile.TemporaryDirectory() as empty:
        for name, backend in {"hardware": hardware, "simulator": ["--backend", "sim", "--idle"]}.items():
            warm_s = np.median([ready_s(*backend) for _ in range(3)])
            yield Figure(f"Until commands are accepted, {name}, warm cache", warm_s, "s", at_most=3)
        cold_s = ready_s(*hardware, CACHE_DIRECTORY=empty)
        yield Figure("Until commands are accepted, hardware, no cache", cold_s, "s", at_most=60)


def crossings(options):
    finished = 0
    for seed in range(FIRST_PUBLISHED_SEED, FIRST_PUBLISHED_SEED + CROSSINGS):
        with tempfile.TemporaryDirectory() as folder:
            run = "--backend", "sim", "--policy", options.policy, "--seed", seed, "--run-dir", folder
            with background(*RUNTIME, *run) as process:
                finished += process.wait() == 0
    yield Figure(f"Real-time runs on `stones` that finish, of {CROSSINGS}", finished, at_least=8)
