"""Real-time episodes of `visloco-runtime --backend hw` against `visloco emulate`, one at a time.

    python benchmarks/emulator.py [--episodes 10] [--first-seed 1000000] [--cable clean bad] [--json]

CPU and memory are those of all the daemon's processes while it walks, without the emulator's.
"""

import argparse
import json
import select
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median

from visloco.client import Client
from visloco.hw_backend.link_report import LATCHES
from visloco.runtime.errors import VislocoError
from visloco.sim_backend.courses import make_course

CABLES = {"clean": [], "bad": ["--loss", 0.02, "--corruption", 0.01], "slow": ["--delay", 0.002]}
SPEED_MPS = 0.375


@contextmanager
def started(module, *arguments):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def cpu_s(pids):
    threads = (thread for pid in pids for thread in Path(f"/proc/{pid}/task").iterdir())
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def pss_mb(pids):
    return (
        sum(int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) for pid in pids)
        / 1024
    )


def retry(action, timeout_s):
    deadline_s = time.monotonic() + timeout_s
    while time.monotonic() < deadline_s:
        with suppress(VislocoError):
            return action()
        time.sleep(0.2)
    return action()


def walk(client, emulator, pids, limit_s):
    """Until the judge has spoken, or the benchmark's time is up."""
    retry(lambda: client.start_walk(SPEED_MPS), 5)  # the cameras may still be starting
    start_s, start_cpu_s = time.monotonic(), cpu_s(pids)
    while time.monotonic() - start_s < limit_s and not select.select([emulator.stderr], [], [], 0.1)[0]:
        client.steer(SPEED_MPS)
    cpu_share = (cpu_s(pids) - start_cpu_s) / (time.monotonic() - start_s)
    time.sleep(0.2)  # for the counters
    status = client.status()
    faults = status.faults + [name for name in LATCHES if status.backend_status["link"][name]]
    client.estop()
    return {"cpu_share": round(cpu_share, 3), "pss_mb": round(pss_mb(pids)), "faults": faults}


def episode(terrain, seed, cable, policy, folder):
    report, run_dir = folder / "report.json", folder / "run"
    limit_s = 1.5 * make_course(terrain, seed).finish_x / SPEED_MPS + 3
    with ExitStack() as stack:
        options = ["--terrain", terrain, "--seed", seed, "--report", report, *cable]
        emulator = stack.enter_context(started("visloco.cli", "emulate", *options))
        config = emulator.stdout.readline().split()[-1]
        options = ["--backend", "hw", "--config", config, "--run-dir", run_dir, "--policy", policy]
        daemon = stack.enter_context(started("visloco.cli.runtime", *options))
        client = stack.enter_context(Client(run_dir))
        retry(client.stand, 120)
        figures = walk(client, emulator, {daemon.pid, *client.status().processes.values()}, limit_s)
    judged = json.loads(report.read_text())
    in_time = judged["duration_s"] < limit_s - 0.5 or judged["outcome"] == "finished"
    outcome = judged["outcome"] if in_time else "timeout"
    figures["emulator_stall_ms"] = round(1000 * judged["board"]["longest_stall_s"])
    return {"seed": seed, "outcome": outcome, "distance_m": round(judged["distance_m"], 2), **figures}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--episodes", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1_000_000)
    parser.add_argument("--terrain", default="gaps")
    parser.add_argument("--policy", default="stock")
    parser.add_argument("--cable", nargs="+", choices=CABLES, default=["clean", "bad"])
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    results = {}
    for name in options.cable:
        episodes = []
        for seed in range(options.first_seed, options.first_seed + options.episodes):
            with tempfile.TemporaryDirectory() as folder:
                episodes.append(episode(options.terrain, seed, CABLES[name], options.policy, Path(folder)))
            print(name, episodes[-1], file=sys.stderr)
        finished = sum(each["outcome"] == "finished" for each in episodes)
        cpu, pss = (median(each[key] for each in episodes) for key in ("cpu_share", "pss_mb"))
        results[name] = {"finished": finished, "cpu_share": cpu, "pss_mb": pss, "episodes": episodes}
        if not options.json:
            print(f"{name}: {finished} of {len(episodes)} finished, {cpu:.0%} of a core, {pss:.0f} MB")
    if options.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
