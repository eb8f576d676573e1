"""Augmented random search (Mania, Guy and Recht, 2018), the paper's learner."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor

import numpy as np

from visloco.policies.training.ars_rollouts import ScoredRollout, scored_rollout
from visloco.policies.training.checkpoint import Arrays, Entry
from visloco.policies.training.recipe import Ars
from visloco.policies.training.run import BEFORE_ARS, SEARCHED, Run
from visloco.policies.training.training_episode import HELD_OUT_SEED
from visloco.runtime.record_types import Floats


def ars_step(directions: Floats, rewards: Floats, plan: Ars) -> Floats:
    """`rewards` has a row for each direction: the reward along it, and against it.

    Each pair has a course of its own, so only the difference within a pair says anything about the weights.
    Directions are ranked, and the step is scaled, by those differences.
    """
    gains = rewards[:, 0] - rewards[:, 1]
    best = np.argsort(-np.abs(gains))[: math.ceil(plan.best_share * len(gains))]
    spread = np.sqrt(np.mean((gains[best] / 2) ** 2))
    return np.asarray(plan.step * gains[best] @ directions[best] / (len(best) * spread + 1e-12))


def _moved(weights: Arrays, change: Floats) -> Arrays:
    parts = np.split(change, np.cumsum([array.size for array in weights.values()])[:-1])
    return {
        name: (array + part.reshape(array.shape)).astype(np.float32)
        for (name, array), part in zip(weights.items(), parts, strict=True)
    }


def _summary(rollouts: Sequence[ScoredRollout]) -> Entry:
    rewards, finished, steps = zip(*rollouts, strict=True)
    return {
        "episodes": len(rollouts),
        "samples": sum(steps),
        "reward": float(np.mean(rewards)),
        "finished": float(np.mean(finished)),
    }


def _iterate(run: Run, pool: Executor, plan: Ars) -> Entry:
    random, model = run.random(), run.onnx()
    searched = "" if run.from_scratch else run.network.searched
    weights = {name: array for name, array in run.weights().items() if name.startswith(searched)}
    episodes = run.draw_episodes(random, plan.directions)
    directions = random.normal(size=(len(episodes), sum(array.size for array in weights.values())))
    futures = [
        pool.submit(scored_rollout, recipe, seed, model, _moved(weights, sign * plan.sigma * direction))
        for (recipe, seed), direction in zip(episodes, directions, strict=True)
        for sign in (1, -1)
    ]
    rollouts = run.gather(futures)
    rewards = np.reshape([each.reward for each in rollouts], (-1, 2))
    run.set_weights(run.weights() | _moved(weights, ars_step(directions, rewards, plan)))
    return run.finish_round(SEARCHED, stage="ars", **_summary(rollouts))


def _check(run: Run, pool: Executor, plan: Ars) -> Entry:
    """Keep the search's result only if it finishes as often, and earns as much, on seeds it never saw."""
    before, count = run.read_policy(BEFORE_ARS), plan.check_episodes
    futures = [
        pool.submit(scored_rollout, run.recipe, HELD_OUT_SEED + index, model, {})
        for model in (before, run.onnx())
        for index in range(count)
    ]
    rollouts = run.gather(futures)
    old, new = _summary(rollouts[:count]), _summary(rollouts[count:])
    kept = new["finished"] >= old["finished"] and new["reward"] >= old["reward"]
    if not kept:
        run.take_weights(before, run.folder / BEFORE_ARS)
    return run.finish_round(run.result_name, stage="check", **new, before=old, kept=kept)


def ars(run: Run, pool: Executor) -> Iterator[Entry]:
    """Yields each iteration's entry in the history, once it is saved, and then that of the check."""
    if (plan := run.recipe.ars) is None:
        return
    done = run.rounds_done("ars")
    if done == 0:
        run.write_policy(BEFORE_ARS)
    for _ in range(done, plan.iterations):
        yield _iterate(run, pool, plan)
    if run.history[-1]["stage"] != "check":
        yield _check(run, pool, plan)
