"""`visloco train`."""

import importlib.util
import os
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from visloco.cli.main import INTERRUPTED
from visloco.cli.simulation_options import ConditionsOption, PhysicsOption, RobotOption
from visloco.policies.training.checkpoint import claim
from visloco.policies.training.recipe import Recipe, load_recipe
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.extras import install_command
from visloco.sim_backend.evaluation.workers import local_workers

if TYPE_CHECKING:
    from visloco.policies.training.run import Run

MAX_JOBS = 256
CURVES = "curves.png"


def train(
    recipe: Annotated[str, typer.Argument(help="A shipped recipe's name, or a TOML file")] = "stock",
    out: Annotated[
        Path | None, typer.Option(help="The run's folder", show_default="runs/RECIPE[-ROBOT]")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(help="Local rollout processes", show_default="one for each core")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the rollouts on this Dask scheduler's workers")
    ] = None,
    robot: RobotOption = None,
    physics: PhysicsOption = None,
    conditions: ConditionsOption = None,
) -> None:
    """Train a policy and export it. Run it again to resume. The simulator's options override the recipe."""
    jobs = len(os.sched_getaffinity(0)) if jobs is None else jobs
    if not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"--jobs must be from 1 to {MAX_JOBS}, not {jobs}")
    plan = load_recipe(recipe, robot, physics, conditions)
    folder = out or Path("runs", Path(recipe).stem + (f"-{plan.robot}" if robot else ""))
    options = {"robot": robot and plan.robot, "physics": physics, "conditions": conditions}
    given = "".join(f" --{name} {value}" for name, value in options.items() if value)
    for package in ("torch", "onnx", "matplotlib", *["distributed"] * (scheduler is not None)):
        if not importlib.util.find_spec(package):
            raise InputError(f"training needs {package}; run {install_command('train')}")
    try:
        with claim(folder):
            _train(plan, folder, f"visloco train {Path(recipe).name}{given}", jobs, scheduler)
    except KeyboardInterrupt:
        typer.echo(f"Stopped. The same command resumes from the last round saved in {folder}", err=True)
        raise typer.Exit(INTERRUPTED) from None
    except OSError as error:
        raise VislocoError(f"{error.filename or folder}: {error.strerror or error}") from None


def _workers(jobs: int, scheduler: str | None) -> AbstractContextManager[Executor]:
    if scheduler is None:
        return local_workers(jobs)
    from visloco.policies.training.cluster import dask_workers

    return dask_workers(scheduler)


def _train(recipe: Recipe, folder: Path, command: str, jobs: int, scheduler: str | None) -> None:
    import torch

    from visloco.cli.train_report import comparison_table, describe_inheritance, describe_loss, describe_round
    from visloco.policies.training.ars import ars
    from visloco.policies.training.comparison import compare
    from visloco.policies.training.curves import draw_curves
    from visloco.policies.training.dagger import dagger
    from visloco.policies.training.run import POLICY, Run

    torch.set_num_threads(max(jobs // 2, 1))
    run, console = Run(recipe, folder, command), Console(highlight=False, markup=False, soft_wrap=True)
    if run.history:
        console.print(f"Resuming {folder} after {_round_name(run)}")
    for line in describe_inheritance(run):
        console.print(line)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with (
        _workers(jobs, scheduler) as pool,
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress,
    ):
        left = _rounds_left(run)
        whole, part = progress.add_task("rounds", total=left), progress.add_task("starting", total=None)
        run.on_progress = lambda activity, done, total: progress.update(
            part, description=activity, completed=done, total=total
        )
        for entry in chain(dagger(run, pool), ars(run, pool)):
            console.print(f"{_round_name(run)}: {describe_round(entry)}")
            draw_curves(run.history, folder / CURVES)
            progress.advance(whole)
            progress.reset(part)
        console.print("Episodes finished before and after training, on held-out seeds:")
        comparison = compare(run, pool)
    console.print(comparison_table(comparison), soft_wrap=False)
    if comparison.is_worse:
        raise VislocoError(describe_loss(run))
    console.print(f"Done: {folder / POLICY}, with its learning curves in {folder / CURVES}")


def _planned(recipe: Recipe) -> dict[str, int]:
    return {
        "dagger": recipe.dagger.rounds if recipe.dagger else 0,
        "ars": recipe.ars.iterations if recipe.ars else 0,
    }


def _rounds_left(run: "Run") -> int:
    left = sum(max(count - run.rounds_done(stage), 0) for stage, count in _planned(run.recipe).items())
    return left + (run.recipe.ars is not None) + 1  # The held-out check and the comparison count too.


def _round_name(run: "Run") -> str:
    stage = run.history[-1]["stage"]
    if stage == "check":
        return "the held-out check"
    name = {"dagger": "DAgger round", "ars": "ARS iteration"}[stage]
    return f"{name} {run.rounds_done(stage)}/{_planned(run.recipe)[stage]}"
