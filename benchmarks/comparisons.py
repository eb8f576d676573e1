"""The paper's baselines and ablations against stock, on `uneven`, with the guard off for all.

Train what is not shipped first, with `visloco train benchmarks/recipes/NAME.toml`. `before-ars` and
`after-ars` are the policies that `visloco train stock` leaves in its folder, whichever of them it kept.
"""

import argparse
import json
import statistics
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from visloco.policies.training.checkpoint import load_checkpoint
from visloco.policies.training.pilots import RecipeEpisode
from visloco.policies.training.recipe import load_recipe
from visloco.policies.training.run import BEFORE_ARS, SEARCHED
from visloco.runtime.errors import VislocoError, check_name
from visloco.runtime.policy.network import read_model
from visloco.runtime.policy.shipped import shipped_policies
from visloco.sim_backend.evaluation.scores import Z_95, score
from visloco.sim_backend.evaluation.trial import play
from visloco.sim_backend.terrain.generators import make_course

RECIPES = Path(__file__).parent / "recipes"
AROUND_ARS = {"before-ars": BEFORE_ARS, "after-ars": SEARCHED}
NAMES = ("stock", *AROUND_ARS, "no-memory", "no-foothold-height", "heuristic", "paper", "blind", "pmtg")


def locate(name: str, runs: Path) -> tuple[str, Path]:
    """The contender's recipe and policy."""
    if name in AROUND_ARS:
        return "stock", runs / "stock" / AROUND_ARS[name]
    if name in shipped_policies():
        return name, shipped_policies()[name]
    return str(RECIPES / f"{name}.toml"), runs / name / "policy.onnx"


def budget(folder: Path) -> dict[str, dict[str, int]]:
    """Episodes and samples of each stage, if the run's folder is at hand."""
    path = folder / "checkpoint.npz"
    history = load_checkpoint(path).history if path.exists() else []
    return {
        stage: {key: sum(e[key] for e in history if e["stage"] == stage) for key in ("episodes", "samples")}
        for stage in ("dagger", "ars")
        if any(entry["stage"] == stage for entry in history)
    }


def measure(name: str, runs: Path, terrain: str, seeds: range) -> dict[str, Any]:
    recipe_name, path = locate(name, runs)
    if not path.exists():
        raise VislocoError(f"{path} is missing: visloco train {recipe_name} --out {path.parent}")
    recipe = load_recipe(recipe_name)
    model, results = read_model(path), []
    for seed in seeds:
        started_s = time.process_time()
        with RecipeEpisode(recipe, make_course(terrain, seed), seed, recipe.settings) as episode:
            episode.use_model(model, path)
            results.append(play(episode, seed, started_s))
    distances_m = [result.distance_m for result in results]
    return asdict(score(results)) | {
        "name": name,
        "mean_distance_m": statistics.mean(distances_m),
        "distance_margin_m": Z_95 * statistics.pstdev(distances_m) / len(seeds) ** 0.5,
        "budget": budget(runs / name),
    }


def line(row: dict[str, Any]) -> str:
    low, high = row["interval"]
    failures = ", ".join(f"{count} {outcome}" for outcome, count in row["failures"].items())
    spent = "; ".join(
        f"{stage} {n['episodes']} episodes, {n['samples']} samples" for stage, n in row["budget"].items()
    )
    return (
        f"{row['name']:<19}{row['successes']:>3}/{row['episodes']} ({low:.0%} to {high:.0%})  "
        f"{row['mean_distance_m']:.2f} ± {row['distance_margin_m']:.2f} m  {failures}  {spent}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help=", ".join(NAMES))
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="holds a folder for each recipe")
    parser.add_argument("--terrain", default="uneven")
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1_000_000)
    parser.add_argument("--json", action="store_true", help="print a JSON line for each")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + max(options.episodes, 1))
    try:
        for name in [check_name("comparison", name, NAMES) for name in options.names]:
            row = measure(name, options.runs, options.terrain, seeds)
            print(json.dumps(row) if options.json else line(row), flush=True)
    except VislocoError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
