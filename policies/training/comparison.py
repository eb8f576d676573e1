"""The end of every run: the new policy meets the old on each task, and replaces it unless it is worse."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from visloco.policies.training.recipe import Task
from visloco.policies.training.run import CANDIDATE, POLICY, Run
from visloco.policies.training.tally import Tally, finishes, with_total
from visloco.policies.training.training_episode import HELD_OUT_SEED
from visloco.policies.training.weights import read_weights

HELD_OUT_SEEDS = 10_000
USUAL_EPISODES = 6
DOUBLINGS = 3  # A task that is in doubt has its episodes doubled up to this many times.
NEGLIGIBLE_CHANGE = 1e-4  # If no weight has moved further, the comparison begins with one episode a task.


class Comparison(NamedTuple):
    rounds: int  # The length of the run's history when it was made.
    has_before: bool  # A run from nothing has no policy to compare with.
    tallies: list[Tally]

    @property
    def is_worse(self) -> bool:
        return any(tally.is_worse for tally in with_total(self.tallies))


def compare(run: Run, pool: Executor) -> Comparison:
    """Afterwards the new policy is in POLICY, or in CANDIDATE if it is worse."""
    accepted = run.accepted
    if accepted and accepted["rounds"] == len(run.history):
        tallies = [Tally(*row) for row in accepted["tallies"]]
        comparison = Comparison(accepted["rounds"], accepted["has_before"], tallies)
        if not (run.folder / POLICY).exists():
            run.write_policy(POLICY)
        return comparison
    comparison = Comparison(len(run.history), run.baseline is not None, _tally_tasks(run, pool))
    if comparison.is_worse:
        run.write_policy(CANDIDATE)
    else:
        run.accept(comparison._asdict())
    return comparison


def _first_episodes(run: Run) -> int:
    if run.recipe.comparison.episodes:
        return run.recipe.comparison.episodes
    if run.baseline is None:
        return USUAL_EPISODES
    old = read_weights(run.baseline)
    change = max(np.abs(array - old[name]).max() for name, array in run.weights().items())
    return 1 if change < NEGLIGIBLE_CHANGE else USUAL_EPISODES


def _tally_tasks(run: Run, pool: Executor) -> list[Tally]:
    tasks = [*run.recipe.task, *(run.inherited.tasks if run.recipe.comparison.inherited_tasks else ())]
    tallies, first = [Tally(task.summary()) for task in tasks], _first_episodes(run)
    undecided = list(range(len(tasks)))
    for doubling in range(DOUBLINGS + 1):
        trials = [
            (index, seed)
            for index in undecided
            for seed in _seeds(index, first * 2**doubling)[tallies[index].episodes :]
        ]
        results = _run_pairs(run, pool, [(tasks[index], seed) for index, seed in trials])
        for (index, _), (before, after) in zip(trials, results, strict=True):
            tallies[index] = tallies[index].plus(before, after)
        undecided = [index for index in undecided if tallies[index].is_in_doubt]
        if not undecided:
            break
    return tallies


def _seeds(task_index: int, count: int) -> list[int]:
    """Each task has an order of its own, so that one unlucky robot does not count once for every task."""
    order = np.random.default_rng(task_index).permutation(HELD_OUT_SEEDS)
    return [HELD_OUT_SEED + offset for offset in order[:count].tolist()]


def _run_pairs(run: Run, pool: Executor, trials: Sequence[tuple[Task, int]]) -> list[tuple[bool, bool]]:
    """Whether the old and the new policy finish each trial. With no old policy, the new stands for both."""
    models = [model for model in (run.baseline, run.onnx()) if model]
    futures = [
        pool.submit(finishes, run.recipe.only(task), seed, model) for model in models for task, seed in trials
    ]
    finished = run.gather(futures)
    return list(zip(finished[: len(trials)], finished[-len(trials) :], strict=True))
