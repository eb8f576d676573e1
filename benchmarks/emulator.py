"""Real-time episodes of `visloco-runtime --backend hw` against `visloco emulate`, one at a time.

python benchmarks/emulator.py [--robot go2] [--episodes 10] [--first-seed N] [--cable clean bad] [--json]
"""

import argparse
import json
import select
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from processes import VISLOCO, background, daemon, emulator, finish, private_network

from visloco.hw_backend.link.report import LATCHES
from visloco.runtime.errors import VislocoError
from visloco.runtime.robot.description import load_robot
from visloco.sim_backend.terrain.generators import make_course

CABLES = {"clean": [], "bad": ["--loss", 0.02, "--corruption", 0.01], "slow": ["--delay", 0.002]}
SPEED_MPS = 0.375


def retry(action, timeout_s):
    deadline_s = time.monotonic() + timeout_s
    while time.monotonic() < deadline_s:
        with suppress(VislocoError):
            return action()
        time.sleep(0.2)
    return action()


def walk(client, board, limit_s):
    """Walk until the judge has spoken, or the benchmark's time is up."""
    retry(lambda: client.start_walk(SPEED_MPS), 5)  # The cameras may still be starting.
    start_s = time.monotonic()
    while time.monotonic() - start_s < limit_s and not select.select([board.stderr], [], [], 0.1)[0]:
        client.steer(SPEED_MPS)
    time.sleep(0.2)  # The counters are reported ten times a second.
    status = client.status()
    faults = status.faults + [name for name in LATCHES if status.backend_status["link"][name]]
    client.estop()
    return {"faults": faults}


def episode(robot, terrain, seed, cable, policy, folder):
    report, length_scale = folder / "report.json", float(load_robot(robot).record().length_scale)
    limit_s = 1.5 * make_course(terrain, seed, length_scale).finish_x / SPEED_MPS + 3
    with ExitStack() as stack:
        if robot == "go2":
            stack.enter_context(private_network())
        board, backend = stack.enter_context(
            emulator("--robot", robot, "--terrain", terrain, "--seed", seed, "--report", report, *cable)
        )
        if robot == "go2":
            stack.enter_context(background(*VISLOCO, "watchdog", *backend[-2:]))
            finish(*VISLOCO, "take-over", *backend[-2:])
        running = stack.enter_context(daemon(*backend, "--policy", policy))
        retry(running.client.stand, 120)
        figures = walk(running.client, board, limit_s)
    judged = json.loads(report.read_text())
    in_time = judged["duration_s"] < limit_s - 0.5 or judged["outcome"] == "finished"
    outcome = judged["outcome"] if in_time else "timeout"
    figures["emulator_stall_ms"] = round(1000 * judged["board"]["longest_stall_s"])
    return {"seed": seed, "outcome": outcome, "distance_m": round(judged["distance_m"], 2), **figures}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--robot", choices=["laikago", "go2"], default="laikago")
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
                episodes.append(
                    episode(options.robot, options.terrain, seed, CABLES[name], options.policy, Path(folder))
                )
            print(name, episodes[-1], file=sys.stderr)
        finished = sum(each["outcome"] == "finished" for each in episodes)
        results[name] = {"finished": finished, "episodes": episodes}
        if not options.json:
            print(f"{name}: {finished} of {len(episodes)} finished")
    if options.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
