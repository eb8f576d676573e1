"""Harms a daemon that drives an emulated Go2, and times the damping as a listener on DDS sees it.

python benchmarks/watchdog.py [--trials 50] [--policy stock]
"""

import argparse
import os
import random
import signal
import statistics
import time
from contextlib import ExitStack, closing, suppress

from processes import VISLOCO, background, daemon, emulator, private_network

from visloco.hw_backend.go2 import messages, packets
from visloco.hw_backend.go2.dds import Participant
from visloco.runtime.config.load import load_settings

HARMS = {
    "control killed": (signal.SIGKILL, False),
    "control frozen": (signal.SIGSTOP, False),
    "whole daemon killed": (signal.SIGKILL, True),
}
DRIVING_S = (0.3, 0.8)  # The harm comes this long after the robot has begun to rise.
WATCH_S, TARGET_MS, DEPTH = 0.3, 30, 4096


def drives(commands):
    return any(sample.cdr != packets.DAMPING_CDR for sample in commands.take()[-1:])


def start_driving(running, commands):
    """A stall of the computer can fault the daemon first, and then we begin again."""
    client = running.client
    while True:
        client.reset()
        with background(*VISLOCO, "stand", "--run-dir", client.endpoint) as stand:
            while stand.poll() is None and not drives(commands):
                time.sleep(0.02)
            stand.kill()  # A gentler end would make it ask the robot to stop.
        time.sleep(random.uniform(*DRIVING_S))
        if drives(commands):
            return


def trial(running, commands, number, whole):
    """Return the milliseconds from the last torque until damping, or None if the daemon faulted first."""
    control = running.client.status().processes["control"]
    pids = [control, *(running.pids - {control})] if whole else [control]
    start_driving(running, commands)
    harmed_s = time.time()
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
    time.sleep(WATCH_S)
    if number == signal.SIGSTOP:
        os.kill(control, signal.SIGCONT)  # It must not drive again.
        time.sleep(WATCH_S)
    samples = commands.take()
    driven_s = max((each.written_s for each in samples if each.cdr != packets.DAMPING_CDR), default=harmed_s)
    damped_s = min((each.written_s for each in samples if each.written_s > driven_s), default=float("inf"))
    return 1000 * (damped_s - min(driven_s, harmed_s)) if damped_s > harmed_s else None


def measure(options, backend, commands, number, whole):
    times_ms = []
    while len(times_ms) < options.trials:
        with daemon(*backend, "--policy", options.policy) as running:
            while len(times_ms) < options.trials:
                if (took_ms := trial(running, commands, number, whole)) is not None:
                    times_ms.append(took_ms)
                if number == signal.SIGKILL:
                    break
    return times_ms


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--policy", default="stock")
    options = parser.parse_args()
    with private_network(), ExitStack() as stack:
        _, backend = stack.enter_context(emulator("--robot", "go2", "--taken-over"))
        stack.enter_context(background(*VISLOCO, "watchdog", *backend[-2:]))
        participant = stack.enter_context(closing(Participant(load_settings(backend[-1]).go2)))
        commands = participant.reader(packets.COMMAND_TOPIC, messages.LowCmd, DEPTH)
        for name, harm in HARMS.items():
            times_ms = measure(options, backend, commands, *harm)
            print(
                f"{name}: {sum(each <= TARGET_MS for each in times_ms)} of {len(times_ms)} within "
                f"{TARGET_MS} ms; median {statistics.median(times_ms):.1f} ms, worst {max(times_ms):.1f} ms",
                flush=True,
            )


if __name__ == "__main__":
    main()
