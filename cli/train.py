"""`visloco train`."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

from visloco.policies.recipe import load_recipe


def train(
    recipe: Annotated[str, typer.Argument(help="A shipped recipe's name, or a TOML file")] = "stock",
    out: Annotated[Path | None, typer.Option(help="The run's folder; runs/RECIPE by default")] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Rollout processes")] = os.cpu_count() or 1,
) -> None:
    """Train a policy and export it. Run it again to resume."""
    import torch

    from visloco.policies.dagger import dagger
    from visloco.policies.run import Run

    torch.set_num_threads(max(jobs // 2, 1))
    run = Run(
        load_recipe(recipe), out or Path("runs", Path(recipe).stem), f"visloco train {Path(recipe).name}"
    )
    run.folder.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        for entry in dagger(run, pool):
            print(entry, flush=True)
