"""Times all that users wait for, prints one table and writes it as JSON.

Each section runs in a new process, so that none counts the memory or the libraries of another.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import platform
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path

from figures import Figure, Options, markdown, rows_of
from published import publish

from visloco.runtime.recording.header import machine

ROOT = Path(__file__).resolve().parents[1]
# The module and the function that yield each section's figures.
SECTIONS = {
    "mpc": "mpc.solves",
    "tick": "stages.control",
    "camera": "camera.frames",
    "ground": "ground.queries",
    "policy": "stages.policy",
    "link": "link.packet_pair",
    "go2": "go2_link.packet_pair",
    "start": "daemon.start",
    "daemon": "daemon.real_time",
    "recording": "recording.recordings",
    "export": "interfaces.exports",
    "ros": "interfaces.bridge",
    "evaluation": "evaluation.courses",
    "training": "commands.training",
    "environment": "environment.steps",
    "commands": "commands.starts",
    "crossings": "daemon.crossings",
}
ON_REQUEST = {"crossings"}


def run_section(name, options):
    """A section that breaks keeps the figures that it has, and ends with one that says why."""
    module, function = SECTIONS[name].split(".")
    figures = []
    try:
        for figure in getattr(importlib.import_module(module), function)(options):
            figures.append(figure)
    except Exception as error:
        reason = f"{type(error).__name__}: {error}".strip().splitlines()[-1]
        figures.append(Figure(f"Cut short: {reason}", 1, "failure", at_most=0))
    return figures


def computer():
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    return f"{names[0]}, {os.cpu_count()} cores, Python {platform.python_version()}, {machine()}"


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; else all but the last")
    parser.add_argument("--json", type=Path, default=ROOT / "build/benchmarks.json", metavar="FILE")
    parser.add_argument("--publish", action="store_true", help="update the table in docs/performance.md")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data", metavar="DIR")
    parser.add_argument("--policy", default="stock")
    parser.add_argument(
        "--walk", type=float, default=30, metavar="S", help="the length of each real-time walk"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"unknown section {unknown.pop()}; choose from {', '.join(SECTIONS)}")
    return arguments


def main():
    arguments, results = parse(), {}
    options = Options(arguments.data, arguments.policy, arguments.walk)
    arguments.json.parent.mkdir(parents=True, exist_ok=True)
    for name in arguments.sections or [name for name in SECTIONS if name not in ON_REQUEST]:
        began_s = time.monotonic()
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            results[name] = process.submit(run_section, name, options).result()
        print(f"{name} took {time.monotonic() - began_s:.0f} s", file=sys.stderr)
        sections = {name: [asdict(f) | {"met": f.met} for f in figures] for name, figures in results.items()}
        arguments.json.write_text(
            json.dumps({"version": 1, "computer": computer(), "sections": sections}, default=float)
        )
    print(f"{computer()}.\n\n{markdown(rows_of(results))}", end="")
    if arguments.publish:
        publish(ROOT / "docs/performance.md", computer(), results)


if __name__ == "__main__":
    main()
