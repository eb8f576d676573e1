"""ARS's rollouts. They earn a reward at each policy step, until the judge ends them. Needs no torch."""

import math
from pathlib import Path
from typing import NamedTuple

from visloco.policies.training.checkpoint import Arrays
from visloco.policies.training.recipe import Recipe
from visloco.policies.training.rewards import paper_reward, tracking_reward
from visloco.policies.training.training_episode import LONGEST_S, TrainingEpisode
from visloco.policies.training.weights import with_weights
from visloco.runtime.records import POLICY_PERIOD_S

HORIZON = 1.5  # Times what the course takes at the commanded speed.


class ScoredRollout(NamedTuple):
    reward: float  # As a share of the most that the episode could earn.
    finished: bool
    steps: int


def scored_rollout(recipe: Recipe, seed: int, model: bytes, weights: Arrays) -> ScoredRollout:
    """Run one unsteered episode of `model`, with `weights` in place of its own."""
    episode = TrainingEpisode(recipe, seed, steer=False)
    episode.use_model(with_weights(model, weights), Path("candidate"))
    course, truth, speed_mps = episode.judge.course, episode.world.truth, episode.speed_mps
    if course.commands or course.finish_x is None:
        horizon_s = min(sum(command.seconds for command in course.commands), LONGEST_S)
        shares = [tracking_reward(truth, episode.command) for _ in episode.steps() if episode.player.played]
    else:
        horizon_s = HORIZON * course.finish_x / speed_mps
        shares = [
            paper_reward(truth, speed_mps) / speed_mps for _ in episode.steps() if episode.judge.walked_s
        ]
    horizon = max(math.ceil(horizon_s / POLICY_PERIOD_S), 1)
    total = sum(shares[:horizon])
    if episode.succeeded:  # The course has run out, which must not cost what a fall costs.
        total += max(horizon - len(shares), 0)
    return ScoredRollout(total / horizon, episode.succeeded, len(shares))
