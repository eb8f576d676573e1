"""`visloco eval`: the locomotion benchmark."""

import importlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from visloco.cli.files import check_output
from visloco.cli.recordings import needs_view_extra
from visloco.runtime.config.d435 import MODES
from visloco.runtime.config.load import load_settings
from visloco.runtime.errors import InputError, VislocoError, check_name
from visloco.runtime.records import GAITS
from visloco.sim_backend.evaluation.episode import BENCHMARK_SPEED_MPS
from visloco.sim_backend.evaluation.scores import Result, Score, score
from visloco.sim_backend.evaluation.trial import Trial, run_trials, warm_up
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.terrain.course_file import load_course
from visloco.sim_backend.terrain.generators import TERRAINS

ROBOTS = ("unitree", "mesh")

PUBLISHED_FIRST_SEED = 1_000_000
MAX_EPISODES, MAX_JOBS, MAX_SEED = 10_000, 256, 2**63
SPEED_RANGE_MPS = (0.05, 1.0)
NATIVE_MODES = {mode.name: size for size, mode in MODES.items()}
PICTURE_TYPES = (".png", ".svg", ".pdf")
SEEDS_SHOWN = 5


def eval(
    terrain: Annotated[
        list[str] | None,
        typer.Option(help=f"{', '.join(TERRAINS)} or all. Repeat it, or use commas", show_default="stones"),
    ] = None,
    course: Annotated[list[Path] | None, typer.Option(help="A course file. May be repeated")] = None,
    config: Annotated[
        Path | None, typer.Option(help="Settings; the robot gets their payload and mounts")
    ] = None,
    policy: Annotated[str, typer.Option(help="A shipped name or an ONNX file")] = "stock",
    gait: Annotated[str, typer.Option(help=", ".join(GAITS))] = "trot",
    speed: Annotated[float, typer.Option(help="Forward, m/s")] = BENCHMARK_SPEED_MPS,
    robot: Annotated[str, typer.Option(help=", ".join(ROBOTS))] = "unitree",
    native: Annotated[
        str | None, typer.Option(help="Render every pixel of a D435 mode, such as 480x270")
    ] = None,
    episodes: Annotated[int, typer.Option(help="On each course")] = 100,
    first_seed: Annotated[int, typer.Option(help="Tune on seeds below the default")] = PUBLISHED_FIRST_SEED,
    jobs: Annotated[int | None, typer.Option(help="Processes", show_default="one for each core")] = None,
    min_success: Annotated[
        float, typer.Option(help="Exit with 1 if a course scores less, from 0 to 1")
    ] = 0.0,
    draw: Annotated[
        Path | None, typer.Option(help="Draw the first failed episode, or else the first, to this picture")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object, with every episode")
    ] = False,
) -> None:
    """Run the locomotion benchmark, and print how often the robot gets through."""
    jobs = len(os.sched_getaffinity(0)) if jobs is None else jobs
    _check_range("--speed", speed, *SPEED_RANGE_MPS)
    _check_range("--episodes", episodes, 1, MAX_EPISODES)
    _check_range("--first-seed", first_seed, 0, MAX_SEED)
    _check_range("--jobs", jobs, 1, MAX_JOBS)
    _check_range("--min-success", min_success, 0, 1)
    if draw:
        check_output(draw, PICTURE_TYPES)
        with needs_view_extra():
            importlib.import_module("matplotlib")
    gait, robot = check_name("gait", gait, GAITS), check_name("robot", robot, ROBOTS)
    size = None if native is None else NATIVE_MODES[check_name("D435 mode", native, NATIVE_MODES)]
    settings = load_settings(config)
    trials = [
        Trial(ground, seed, settings, policy, gait, speed, robot, size)
        for ground in _grounds(terrain or [], course or [])
        for seed in range(first_seed, first_seed + episodes)
    ]
    results = _run(trials, jobs)
    scores = [
        (results[at].course, score(results[at : at + episodes])) for at in range(0, len(results), episodes)
    ]
    if as_json:
        courses = [{"course": name} | asdict(entry) for name, entry in scores]
        everything = {"courses": courses, "episodes": [result.as_json() for result in results]}
        print(json.dumps(asdict(score(results)) | everything))
    else:
        Console().print(Text(f"{policy}, {gait} at {speed:g} m/s, seeds from {first_seed}"), _table(scores))
    if draw:
        _draw(trials, results, draw)
    if short := [
        f"{name} ({entry.success_rate:.3g})" for name, entry in scores if entry.success_rate < min_success
    ]:
        raise VislocoError(f"success is below {min_success:g} on {', '.join(short)}")


def _check_range(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{option} must be from {low} to {high}, not {value}")


def _grounds(terrains: Sequence[str], files: Sequence[Path]) -> list[str | Course]:
    asked = [
        check_name("terrain", name.strip(), (*TERRAINS, "all"))
        for text in terrains
        for name in text.split(",")
    ]
    names = TERRAINS if "all" in asked else dict.fromkeys(asked)
    return [*names, *map(load_course, files)] or ["stones"]


def _run(trials: Sequence[Trial], jobs: int) -> list[Result]:
    console, results, failures = Console(stderr=True), [], 0
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("compiling", total=len(trials))
        warm_up(trials[0])
        progress.reset(task, description="0 failed")
        for result in run_trials(trials, jobs):
            results.append(result)
            failures += not result.success
            progress.update(task, advance=1, description=f"{failures} failed")
    return results


def _table(scores: Sequence[tuple[str, Score]]) -> Table:
    rows = [_row(name, entry) for name, entry in scores]
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text(row[heading]) for heading in headings))
    return table


def _row(name: str, entry: Score) -> dict[str, str]:
    seeds = " ".join(map(str, entry.failed_seeds[:SEEDS_SHOWN])) + " …" * (
        len(entry.failed_seeds) > SEEDS_SHOWN
    )
    return {
        "Course": name,
        "Success": f"{entry.successes}/{entry.episodes}",
        "95% CI": "{:.0f}-{:.0f}%".format(*(100 * end for end in entry.interval)),
        "Legs": f"{entry.crossings}/{entry.possible_crossings}" if entry.possible_crossings else "",
        "m/s": f"{entry.mean_speed_mps:.3f}",
        "Real time": f"{entry.realtime_factor:.1f}×",
        "Failures": ", ".join(f"{count} {outcome}" for outcome, count in entry.failures.items()),
        "Failed seeds": seeds,
    }


def _draw(trials: Sequence[Trial], results: Sequence[Result], path: Path) -> None:
    from visloco.sim_backend.render.drawing import episode_figure

    trial, result = min(zip(trials, results, strict=True), key=lambda pair: pair[1].success)
    try:
        episode_figure(trial.course(), result).savefig(path, dpi=130)
    except OSError as error:
        raise VislocoError(f"{path}: {error.strerror}") from None
