"""ARS's rollouts. They earn a reward at each policy step, until the judge ends them. Needs no torch."""

import math
from pathlib import Path
from typing import NamedTuple

from visloco.policies.training.checkpoint import Arrays
from visloco.policies.training.recipe import Recipe
from visloco.policies.training.training_episode import LONGEST_S, TrainingEpisode
from visloco.policies.training.weights import with_weights
from visloco.runtime.records import POLICY_PERIOD_S, Command, Verb
from visloco.runtime.vectors import turn_z, vec
from visloco.sim_backend.truth import Truth

SIDEWAYS_WEIGHT, YAW_WEIGHT = 1.25, 0.125
HORIZON = 1.5  # Times what the course takes at the commanded speed.
TRACKING_SCALE_MPS, TURN_ARM_M = 0.25, 0.25  # An error in the turn counts as the speed of a hip would.


class ScoredRollout(NamedTuple):
    reward: float  # As a share of the most that the episode could earn.
    finished: bool
    steps: int


def _yaw_rad(truth: Truth) -> float:
    return math.atan2(truth.rotation[1, 0], truth.rotation[0, 0])


def paper_reward(truth: Truth, speed_mps: float) -> float:
    """Equation 1 of the paper, whose speed limit is here the commanded speed."""
    forward_mps, sideways_mps, _ = truth.velocity_mps.tolist()
    return float(
        min(max(forward_mps, -speed_mps), speed_mps)
        - SIDEWAYS_WEIGHT * (abs(float(truth.position_m[1])) + abs(sideways_mps))
        - YAW_WEIGHT * abs(_yaw_rad(truth))
    )


def tracking_reward(truth: Truth, command: Command) -> float:
    """It is 1 where the trunk moves as commanded, and falls toward 0 with the error."""
    asked = (
        (*command.velocity_heading_mps, command.yaw_rate_radps) if command.verb == Verb.WALK else (0, 0, 0)
    )
    velocity = turn_z(vec(truth.velocity_mps), -_yaw_rad(truth))
    turn_error_mps = TURN_ARM_M * (truth.angular_velocity_body_radps[2] - asked[2])
    error_mps = math.hypot(velocity.x - asked[0], velocity.y - asked[1], turn_error_mps)
    return math.exp(-((error_mps / TRACKING_SCALE_MPS) ** 2))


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
