"""ARS's rollouts, scored by the paper's reward. Its terminations are the judge's. Needs no torch."""

import math
from pathlib import Path
from typing import NamedTuple

from visloco.policies.training.checkpoint import Arrays
from visloco.policies.training.pilots import open_decider
from visloco.policies.training.recipe import Recipe
from visloco.policies.training.training_episode import Practice
from visloco.policies.training.weights import with_weights
from visloco.runtime.legacy_records import AnyRecord
from visloco.runtime.records import POLICY_PERIOD_S

SIDEWAYS_WEIGHT, YAW_WEIGHT = 1.25, 0.125
HORIZON = 1.5  # times what the course takes at the commanded speed


class Attempt(NamedTuple):
    reward: float  # as a share of the most that the episode could earn
    finished: bool
    steps: int


def reward(truth: AnyRecord, speed_mps: float) -> float:
    """Equation 1 of the paper, whose speed limit is here the commanded speed."""
    forward_mps, sideways_mps, _ = truth["velocity_mps"].tolist()
    yaw_rad = math.atan2(truth["rotation"][1, 0], truth["rotation"][0, 0])
    return float(
        min(max(forward_mps, -speed_mps), speed_mps)
        - SIDEWAYS_WEIGHT * (abs(float(truth["position_m"][1])) + abs(sideways_mps))
        - YAW_WEIGHT * abs(yaw_rad)
    )


def attempt(recipe: Recipe, seed: int, model: bytes, weights: Arrays) -> Attempt:
    """One unsteered episode of `model`, with `weights` in place of its own."""
    network = open_decider(recipe, with_weights(model, weights), Path("candidate"))
    practice = Practice(recipe, seed, lambda _: network, steer=False)
    episode, speed_mps = practice.episode, practice.speed_mps
    horizon = math.ceil(HORIZON * episode.judge.course.finish_x / speed_mps / POLICY_PERIOD_S)
    rewards = [reward(episode.world.truth, speed_mps) for _ in practice.steps() if episode.judge.walked_s]
    total, finished = sum(rewards[:horizon]), practice.outcome == "finished"
    if finished:  # the course has run out, which must not cost what a termination costs
        total += speed_mps * max(horizon - len(rewards), 0)
    return Attempt(total / (speed_mps * horizon), finished, len(rewards))
