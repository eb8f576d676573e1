"""The whole locomotion benchmark through `visloco eval`: the table and the chart of docs/results.md."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

LOADED = "--config benchmarks/loaded.toml"

# Each row is a terrain with its options.
PAPER_ROWS = (
    *("stones", "piles", "stairs", "uneven", "gaps", "step", "stairs-down", "mixed", "moving", "impassable"),
    "stones --gait pace",
    "piles --gait walk",
    "stones --speed 0.75",
    f"stones {LOADED}",
    f"stairs {LOADED}",
    "stones --robot mesh",
)
STATIC = ("stones", "piles", "stairs", "uneven")
FIELD = ("slope", "rough", "rubble", "thresholds", "pallet", "building")
PARTS = {
    "paper": PAPER_ROWS,
    "mujoco": tuple(f"{terrain} --physics mujoco" for terrain in STATIC),
    "field": tuple(f"{terrain} --conditions field" for terrain in (*STATIC, "stairs-down", *FIELD)),
    "go2": tuple(f"{terrain} --conditions field --robot go2" for terrain in (*STATIC, "stairs-down", *FIELD)),
}
HEADINGS = ("`visloco eval --terrain`", "Success", "95% interval", "m/s", "Failures")


def evaluate(row: str, options: list[str]) -> dict[str, Any]:
    command = [sys.executable, "-m", "visloco.cli", "eval", "--json", "--terrain", *row.split(), *options]
    done = subprocess.run(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[1])
    if done.returncode:
        sys.exit(done.returncode)
    report = json.loads(done.stdout)
    has_script = any(len(episode["commands"]) > 1 for episode in report["episodes"])
    return report["courses"][0] | {"has_script": has_script}


def line(row: str, score: dict[str, Any]) -> str:
    low, high = score["interval"]
    legs = (
        f" ({score['crossings']}/{score['possible_crossings']} legs)" if score["possible_crossings"] else ""
    )
    # A script's commands lead anywhere, so the speed along x means nothing.
    speed = "" if score["has_script"] else f"{score['mean_speed_mps']:.3f}"
    failures = ", ".join(f"{count} {outcome}" for outcome, count in score["failures"].items())
    return (
        f"| `{row}` | {score['successes']}/{score['episodes']}{legs} | {100 * low:.0f}-{high:.0%} "
        f"| {speed} | {failures} |"
    )


def draw(scores: dict[str, dict[str, Any]], path: Path) -> None:
    figure = Figure(figsize=(7.5, 1 + 0.25 * len(scores)), layout="constrained")
    axes, names = figure.subplots(), [row.replace(LOADED, "loaded") for row in scores]
    for name, score in zip(names, scores.values(), strict=True):
        axes.barh(name, 100 * score["success_rate"], 0.7, color="#8fb8de")
        axes.plot([100 * end for end in score["interval"]], [name, name], "k", linewidth=1)
    axes.set(xlim=(0, 101), xlabel="Successful episodes (%), with 95% intervals")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `visloco eval`.")
    parser.add_argument("--chart", type=Path, help="a picture to write")
    parser.add_argument("--part", choices=PARTS, action="append", help="only these rows; it may be repeated")
    arguments, options = parser.parse_known_args()
    print(f"| {' | '.join(HEADINGS)} |\n" + "|---" * len(HEADINGS) + "|")
    scores = {}
    for row in (row for part in arguments.part or PARTS for row in PARTS[part]):
        scores[row] = evaluate(row, options)
        print(line(row, scores[row]), flush=True)
    if arguments.chart:
        draw(scores, arguments.chart)


if __name__ == "__main__":
    main()
