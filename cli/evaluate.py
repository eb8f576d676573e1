"""`visloco eval`: the locomotion benchmark."""

import importlib
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from visloco.cli.eval_report import PolicyRun, json_report, print_tables
from visloco.cli.files import check_output
from visloco.cli.simulation_options import ConditionsOption, PhysicsOption, RobotOption
from visloco.runtime.config.d435 import MODES
from visloco.runtime.errors import InputError, VislocoError, check_name
from visloco.runtime.extras import needs_extra
from visloco.runtime.records import GAIT_CHOICES
from visloco.sim_backend.evaluation.judge import BENCHMARK_SPEED_MPS
from visloco.sim_backend.evaluation.scores import Result
from visloco.sim_backend.evaluation.trial import Trial, run_trials, run_trials_on, warm_up
from visloco.sim_backend.simulation import choose_simulation
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.terrain.course_file import load_course
from visloco.sim_backend.terrain.generators import PAPER_TERRAINS, TERRAINS

PUBLISHED_FIRST_SEED = 1_000_000
MAX_EPISODES, MAX_JOBS, MAX_SEED = 10_000, 256, 2**63
SPEED_RANGE_MPS = (0.05, 1.0)
NATIVE_MODES = {mode.name: size for size, mode in MODES.items()}
PICTURE_TYPES = (".png", ".svg", ".pdf")
TERRAIN_GROUPS = {"all": PAPER_TERRAINS, "field": [name for name in TERRAINS if name not in PAPER_TERRAINS]}


def eval(
    terrain: Annotated[
        list[str] | None,
        typer.Option(
            help=f"{', '.join(TERRAINS)}; all of the paper's; or field. Repeat it, or use commas.",
            show_default="stones",
        ),
    ] = None,
    course: Annotated[list[Path] | None, typer.Option(help="A course file. It may be repeated.")] = None,
    config: Annotated[
        Path | None, typer.Option(help="Settings. The robot gets their payload and camera mounts.")
    ] = None,
    policy: Annotated[
        list[str] | None,
        typer.Option(help="A shipped name or an ONNX file. Repeat it to compare.", show_default="stock"),
    ] = None,
    gait: Annotated[str, typer.Option(help=f"{', '.join(GAIT_CHOICES)}.")] = "trot",
    speed: Annotated[float, typer.Option(help="Forward, in m/s.")] = BENCHMARK_SPEED_MPS,
    robot: RobotOption = None,
    physics: PhysicsOption = None,
    conditions: ConditionsOption = None,
    native: Annotated[
        str | None, typer.Option(help="Render every pixel of a D435 mode, such as 480x270.")
    ] = None,
    episodes: Annotated[int, typer.Option(help="On each course.")] = 100,
    first_seed: Annotated[int, typer.Option(help="Tune on seeds below the default.")] = PUBLISHED_FIRST_SEED,
    jobs: Annotated[int | None, typer.Option(help="Processes.", show_default="one for each core")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the episodes on this Dask scheduler's workers.")
    ] = None,
    min_success: Annotated[
        float, typer.Option(help="Exit with 1 if a course scores less, from 0 to 1.")
    ] = 0.0,
    draw: Annotated[
        Path | None, typer.Option(help="Draw the first failed episode, or else the first, to this picture.")
    ] = None,
    record: Annotated[
        Path | None, typer.Option(help="Put a recording of each failed episode in this folder.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object, with every episode.")
    ] = False,
    trace: Annotated[
        bool, typer.Option("--trace", help="Add the trunk's true path to each episode of --json.")
    ] = False,
) -> None:
    """Run the locomotion benchmark, and print how often the robot gets through."""
    jobs = len(os.sched_getaffinity(0)) if jobs is None else jobs
    _check_range("--speed", speed, *SPEED_RANGE_MPS)
    _check_range("--episodes", episodes, 1, MAX_EPISODES)
    _check_range("--first-seed", first_seed, 0, MAX_SEED)
    _check_range("--jobs", jobs, 1, MAX_JOBS)
    _check_range("--min-success", min_success, 0, 1)
    if trace and not as_json:
        raise InputError("--trace adds to the JSON, so it needs --json")
    if draw:
        check_output(draw, PICTURE_TYPES)
        with needs_extra("view"):
            importlib.import_module("matplotlib")
    gait = check_name("gait", gait, GAIT_CHOICES)
    size = None if native is None else NATIVE_MODES[check_name("D435 mode", native, NATIVE_MODES)]
    settings, simulation = choose_simulation(config, robot, physics, conditions)
    grounds, policies = _grounds(terrain or [], course or []), policy or ["stock"]
    firsts = [
        Trial(ground, first_seed, settings, name, gait, speed, simulation, size)
        for name in policies
        for ground in grounds
    ]
    for first in firsts:
        first.check()
    if record:
        _make_folder(record)

    trials = [replace(first, seed=first_seed + offset) for first in firsts for offset in range(episodes)]
    results, count = _run(trials, jobs, scheduler), len(grounds) * episodes
    runs = [PolicyRun(trials[at], results[at : at + count], episodes) for at in range(0, len(results), count)]
    if as_json:
        print(json.dumps(json_report(runs, trace)), flush=True)
    else:
        print_tables(runs)
    if draw:
        _draw(trials, results, draw)
    if record:
        _record_failures(trials, results, record, jobs, compares=len(policies) > 1)
    _check_success(runs, min_success)


def _check_range(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{option} must be from {low} to {high}, not {value}")


def _grounds(terrains: Sequence[str], files: Sequence[Path]) -> list[str | Course]:
    asked = [
        check_name("terrain", name.strip(), (*TERRAINS, *TERRAIN_GROUPS))
        for text in terrains
        for name in text.split(",")
    ]
    names = dict.fromkeys(member for name in asked for member in TERRAIN_GROUPS.get(name, [name]))
    return [*names, *map(load_course, files)] or ["stones"]


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot make this folder: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder}: cannot write there")


def _progress() -> Progress:
    console, columns = Console(stderr=True), (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def _results(trials: Sequence[Trial], jobs: int, scheduler: str | None) -> Iterator[Result]:
    if scheduler is None:
        yield from run_trials(trials, jobs)
        return
    with needs_extra("train"):
        from visloco.policies.training.cluster import dask_workers
    with dask_workers(scheduler) as cluster:
        yield from run_trials_on(cluster, trials)


def _run(trials: Sequence[Trial], jobs: int, scheduler: str | None) -> list[Result]:
    results, failures = [], 0
    with _progress() as progress:
        task = progress.add_task("compiling", total=len(trials))
        if scheduler is None:
            warm_up(trials[0])
        progress.reset(task, description="0 failed")
        for result in _results(trials, jobs, scheduler):
            results.append(result)
            if not result.success:
                failures += 1
            progress.update(task, advance=1, description=f"{failures} failed")
    return results


def _draw(trials: Sequence[Trial], results: Sequence[Result], path: Path) -> None:
    from visloco.sim_backend.render.drawing import trial_figure

    trial, result = min(zip(trials, results, strict=True), key=lambda pair: pair[1].success)
    try:
        trial_figure(trial, result).savefig(path, dpi=130)
    except OSError as error:
        raise VislocoError(f"{path}: {error.strerror}") from None


def _record_failures(
    trials: Sequence[Trial], results: Sequence[Result], folder: Path, jobs: int, compares: bool
) -> None:
    """A name that is taken gets a number, so that no recording is ever replaced."""
    from visloco.sim_backend.evaluation.recorded_episode import record_trials

    wanted: list[tuple[Trial, Path]] = []
    uses: Counter[str] = Counter()
    for trial, result in zip(trials, results, strict=True):
        if result.success:
            continue
        stem = f"{result.course}-{result.seed}" + (f"-{Path(trial.policy).stem}" if compares else "")
        while True:
            uses[stem] += 1
            path = folder / (f"{stem}.mcap" if uses[stem] == 1 else f"{stem}-{uses[stem]}.mcap")
            if not os.path.lexists(path):
                break
        wanted.append((trial, path))
    with _progress() as progress:
        for _ in progress.track(record_trials(wanted, jobs), len(wanted), description="recording"):
            pass


def _check_success(runs: Sequence[PolicyRun], min_success: float) -> None:
    short = [
        f"{name} ({entry.success_rate:.3g})" + (f" with {run.trial.policy}" if len(runs) > 1 else "")
        for run in runs
        for name, entry in run.scores()
        if entry.success_rate < min_success
    ]
    if short:
        raise VislocoError(f"success is below {min_success:g} on {', '.join(short)}")
