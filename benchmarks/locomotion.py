"""The whole locomotion benchmark through `visloco eval`: the table and the chart of docs/results.md."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

LOADED = "--config benchmarks/loaded.toml"

# A terrain with its options, and the successes in 100 that we aim for.
ROWS = {
    "stones": 95,
    "piles": 95,
    "stairs": 95,
    "uneven": 95,
    "gaps": 98,
    "step": 98,
    "stairs-down": 90,
    "mixed": 85,
    "moving": 70,
    "impassable": 98,
    "stones --gait pace": 90,
    "piles --gait walk": 90,
    "stones --speed 0.75": 90,
    f"stones {LOADED}": 90,
    f"stairs {LOADED}": 90,
    "stones --robot mesh": 85,
}


def evaluate(row: str, options: list[str]) -> dict[str, Any]:
    command = [sys.executable, "-m", "visloco.cli", "eval", "--json", "--terrain", *row.split(), *options]
    done = subprocess.run(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[1])
    if done.returncode:
        sys.exit(done.returncode)
    return json.loads(done.stdout)["courses"][0]


def line(row: str, score: dict[str, Any]) -> str:
    low, high = score["interval"]
    legs = f" ({score['crossings']}/{score['possible_crossings']} legs)" * bool(score["possible_crossings"])
    failures = ", ".join(f"{count} {outcome}" for outcome, count in score["failures"].items())
    return (
        f"| `{row}` | {score['successes']}/{score['episodes']}{legs} | {100 * low:.0f}-{high:.0%} "
        f"| {ROWS[row]}% | {score['mean_speed_mps']:.3f} | {failures} |"
    )


def draw(scores: dict[str, dict[str, Any]], path: Path) -> None:
    figure = Figure(figsize=(7.5, 5), layout="constrained")
    axes, names = figure.subplots(), [row.replace(LOADED, "loaded") for row in scores]
    for name, score in zip(names, scores.values(), strict=True):
        axes.barh(name, 100 * score["success_rate"], 0.7, color="#8fb8de")
        axes.plot([100 * end for end in score["interval"]], [name, name], "k", linewidth=1)
    axes.plot([ROWS[row] for row in scores], names, "|", color="#c0392b", ms=13, mew=2, label="Target")
    axes.set(xlim=(0, 101), xlabel="Successful episodes (%), with 95% intervals")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower left", frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `visloco eval`.")
    parser.add_argument("--chart", type=Path, help="a picture to write")
    arguments, options = parser.parse_known_args()
    print(
        "| `visloco eval --terrain` | Success | 95% interval | Target | m/s | Failures |\n" + "|---" * 6 + "|"
    )
    scores = {}
    for row in ROWS:
        scores[row] = evaluate(row, options)
        print(line(row, scores[row]), flush=True)
    if arguments.chart:
        draw(scores, arguments.chart)


if __name__ == "__main__":
    main()
