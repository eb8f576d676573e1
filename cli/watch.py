"""`visloco status` and `visloco echo`."""

import json
import math
import os
import sys
from itertools import islice
from typing import Annotated, Any

import typer

from visloco.cli.connection import with_client
from visloco.client import TOPICS, Client, Status


@with_client
def status(
    client: Client, as_json: Annotated[bool, typer.Option("--json", help="One object.")] = False
) -> None:
    """Show the mode, faults and processes."""
    now = client.status()
    print(_json_line(now) if as_json else "\n".join(f"{name:<11}{text}" for name, text in _rows(now, client)))


@with_client
def echo(
    client: Client,
    topic: Annotated[str, typer.Argument(help=f"One of {', '.join(TOPICS)}.")],
    count: Annotated[int | None, typer.Option("--count", "-n", min=1, help="Exit after this many.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Keep waiting when the daemon stops.")] = False,
) -> None:
    """Print a topic as JSON lines."""
    client.status()  # A daemon that answers may still be slow to start a topic.
    client.timeout_s = math.inf
    try:
        for message in islice(client.stream(topic, wait=wait), count):
            print(_json_line(message), flush=True)
    except BrokenPipeError:  # The reader has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _json_line(message: Any) -> str:
    """JSON has no NaN or infinity, so they become null."""
    try:
        return json.dumps(message._asdict(), allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(message._asdict()), parse_constant=lambda _: None))


def _rows(now: Status, client: Client) -> list[tuple[str, str]]:
    rows = [
        ("mode", now.mode + (f", driven by {now.holder}" if now.holder else "")),
        ("faults", ", ".join(now.faults) or "none"),
        *(("", explanation) for explanation in now.explanations if explanation not in now.next),
        *(("guard", sentence) for sentence in now.guard.values()),
        ("next", now.next),
        ("robot", now.robot),
        ("daemon", f"{now.backend} backend in {client.endpoint}, up {now.uptime_s:.0f} s, {now.release}"),
        ("priority", "real-time" if now.realtime else "normal"),
    ]
    if now.delay_s:
        rows.append(("delay", f"{1000 * now.delay_s:.0f} ms from a reading to its torque"))
    if now.heading_jumps:
        rows.append(("heading", f"the robot keeps its own; jumps of the IMU's: {now.heading_jumps}"))
    for name, pid in now.processes.items():
        parts = [f"pid {pid}" if pid else "down"]
        if stage := now.stages.get(name):
            parts.append(f"{stage['rate_hz']:.1f} Hz, {stage['step_us']['p99']:.0f} µs at p99")
            parts.append(f"{stage['late_steps']} of {stage['steps']} steps late")
        parts += [f"restarts: {now.restarts[name]}"] if now.restarts[name] else []
        parts += [now.problems[name]] if name in now.problems else []
        rows.append((name, ", ".join(parts)))
    for name, counters in now.backend_status.items():
        if isinstance(counters, dict) and counters and name not in now.processes:
            rows.append((name, ", ".join(f"{key} {value}" for key, value in counters.items())))
    return rows
