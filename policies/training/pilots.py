"""Puts a recipe's network in charge of an episode, less whatever the recipe takes away. Needs no torch.

The guard is off, so that training learns from what it would have prevented, and the blind can be compared.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from visloco.policies.baselines.pmtg import JointController, JointPilot, Modulator
from visloco.policies.training.recipe import Recipe
from visloco.runtime.config import Settings
from visloco.runtime.legacy_records import AnyRecord, AnyRecords
from visloco.runtime.policy.network import Network
from visloco.runtime.policy.stage import Decider, PolicyStage
from visloco.sim_backend.evaluation.episode import Episode
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.world import World


class Forgetful(PolicyStage):
    """Knows the ground only from the newest image of each camera."""

    def step(self, states: AnyRecords, images: AnyRecords) -> AnyRecord:
        self.memory.elevation["seen_in"] = 0
        return super().step(states, images)


class Level(PolicyStage):
    """Aims each foot at the height that it left, and leaves the controller to find the ground."""

    def step(self, states: AnyRecords, images: AnyRecords) -> AnyRecord:
        action = super().step(states, images)
        action["foothold_odom_m"][:, 2] = states[-1]["neutral_odom_m"][:, 2]
        return action


STAGES = {None: PolicyStage, "memory": Forgetful, "foothold-height": Level}


def open_decider(recipe: Recipe, model: bytes, path: Path) -> Decider:
    return Modulator(model, path) if recipe.network == "pmtg" else Network(model, path)


def piloted_episode(
    recipe: Recipe,
    course: Course,
    seed: int,
    settings: Settings,
    make_decider: Callable[[World], Decider],
    **options: Any,
) -> Episode:
    episode = Episode(course, seed, settings, None, vision=recipe.network != "blind", **options)
    decider = make_decider(episode.world)
    if recipe.network == "pmtg":
        episode.controller = controller = JointController(settings)
        episode.pilot = JointPilot(controller, decider)
    else:
        episode.pilot = STAGES[recipe.without](settings, decider, guard=False)
    return episode
