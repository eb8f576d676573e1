"""The whole locomotion benchmark through `visloco eval`: the table and the chart of docs/results.md."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

LOADED = "--config benchmarks/loaded.toml"

# Each row is a terrain with its options, and the successes in 100 that we aim for.
PAPER_ROWS = {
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
MUJOCO_ROWS = {f"{terrain} --physics mujoco": 95 for terrain in ("stones", "piles", "stairs", "uneven")}
FIELD_ROWS = {
    **{
        f"{terrain} --conditions field": 95
        for terrain in ("slope", "rough", "rubble", "thresholds", "pallet", "building")
    },
    "wild": 97,
    "wild --conditions field": 94,
    "wild-floor": 100,
}
PARTS = {"paper": PAPER_ROWS, "mujoco": MUJOCO_ROWS, "field": FIELD_ROWS}
ROWS = PAPER_ROWS | MUJOCO_ROWS | FIELD_ROWS
HEADINGS = ("`visloco eval --terrain`", "Success", "95% interval", "Target", "m/s", "Carried out", "Failures")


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
    speed, shares = f"{score['mean_speed_mps']:.3f}", ""
    if score["has_script"]:  # Its commands lead anywhere, so the speed along x means nothing.
        done = {"distance": score["distance_share"], "turn": score["turn_share"]}
        speed, shares = (
            "",
            ", ".join(f"{share:.0%} of the {name}" for name, share in done.items() if share is not None),
        )
    failures = ", ".join(f"{count} {outcome}" for outcome, count in score["failures"].items())
    return (
        f"| `{row}` | {score['successes']}/{score['episodes']}{legs} | {100 * low:.0f}-{high:.0%} "
        f"| {ROWS[row]}% | {speed} | {shares} | {failures} |"
    )


def draw(scores: dict[str, dict[str, Any]], path: Path) -> None:
    figure = Figure(figsize=(7.5, 1 + 0.25 * len(scores)), layout="constrained")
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
