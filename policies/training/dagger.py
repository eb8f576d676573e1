"""DAgger: in each round the student walks new episodes while it learns from the teacher's earlier answers."""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from pathlib import Path

import numpy as np
import torch

from visloco.policies.training.checkpoint import Entry, read_arrays, write_arrays
from visloco.policies.training.dagger_rollouts import LabelledRollout, Samples, labelled_rollout
from visloco.policies.training.recipe import Dagger
from visloco.policies.training.run import Run
from visloco.runtime.errors import VislocoError

WARM_UP_STEPS = 30  # Adam starts afresh in each round, so a checkpoint needs only the weights.
LAST_RATE_SHARE = 0.02  # The learning rate falls along a cosine to this share of its first value.
MAX_GRADIENT_NORM = 5.0


def _fit(run: Run, plan: Dagger, kept: list[Samples], index: int, random: np.random.Generator) -> float:
    network = run.network
    optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
    total = 0.0
    for step in range(plan.steps):
        run.on_progress("gradient steps", step, plan.steps)
        progress = (index + step / plan.steps) / plan.rounds
        decay = LAST_RATE_SHARE + (1 - LAST_RATE_SHARE) * (1 + math.cos(math.pi * progress)) / 2
        optimiser.param_groups[0]["lr"] = plan.learning_rate * min((step + 1) / WARM_UP_STEPS, 1) * decay
        samples = kept[random.integers(len(kept))]
        rows = random.integers(len(samples["body"]), size=plan.batch)
        loss = network.loss({name: torch.from_numpy(array[rows]).float() for name, array in samples.items()})
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        optimiser.step()
        total += loss.item()
        if not math.isfinite(total):
            raise VislocoError("the loss is no longer finite; lower dagger.learning_rate and run this again")
    return total / plan.steps


def _samples_path(run: Run, index: int) -> Path:
    return run.folder / f"samples-{index:04}.npz"


def _join(rollouts: list[LabelledRollout]) -> Samples:
    sampled = [rollout.samples for rollout in rollouts if rollout.samples]
    if not sampled:
        outcomes = ", ".join(sorted({rollout.outcome for rollout in rollouts}))
        raise VislocoError(
            f"every episode of the round ended ({outcomes}) before it gave a sample; "
            "check that the robot can stand up at the start of each course"
        )
    return {name: np.concatenate([samples[name] for samples in sampled]) for name in sampled[0]}


def dagger(run: Run, pool: Executor) -> Iterator[Entry]:
    """Yields each round's entry in the history, once it is saved."""
    plan, done = run.recipe.dagger, run.rounds_done("dagger")
    if plan is None or done >= plan.rounds:
        return
    fields = (*run.network.inputs, *run.network.labels)
    paths = [_samples_path(run, index) for index in range(done)][-plan.kept_rounds :]
    kept = [read_arrays(path) for path in paths if path.exists()]
    for index in range(done, plan.rounds):
        random = run.random()
        student = run.onnx() if index >= plan.teacher_rounds else None
        episodes = run.draw_episodes(random, plan.episodes)
        futures = [pool.submit(labelled_rollout, recipe, seed, student, fields) for recipe, seed in episodes]
        loss = _fit(run, plan, kept, index, random) if kept else None
        rollouts = run.gather(futures)
        samples = _join(rollouts)
        kept = [*kept, samples][-plan.kept_rounds :]
        write_arrays(_samples_path(run, index), samples)
        finished = [rollout.succeeded for rollout in rollouts if not rollout.steered]
        entry = run.finish_round(
            run.result_name,
            stage="dagger",
            walker="student" if student else "teacher",
            episodes=len(rollouts),
            samples=len(samples["body"]),
            loss=loss,
            finished=float(np.mean(finished)) if finished else None,
        )
        _samples_path(run, index - plan.kept_rounds).unlink(missing_ok=True)
        yield entry
