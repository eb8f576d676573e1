"""Puts a recipe's network in charge of an episode, less whatever the recipe takes away. Needs no torch.

The guard is off, so that training learns from what it would have prevented, and blind policies can walk.
"""

from pathlib import Path

from visloco.policies.baselines.pmtg import JointController, JointPilot
from visloco.policies.training.recipe import Recipe
from visloco.runtime.config import Settings
from visloco.runtime.policy.network import Network
from visloco.runtime.policy.stage import Decider, PolicyStage
from visloco.runtime.record_types import Records
from visloco.runtime.records import Action, Image, State
from visloco.sim_backend.evaluation.episode import BENCHMARK_SPEED_MPS, Episode
from visloco.sim_backend.terrain.course import Course


class MemorylessStage(PolicyStage):
    """It knows the ground only from the newest image of each camera."""

    def step(self, states: Records[State], images: Records[Image]) -> Action:
        self.memory.elevation.seen_in[:] = 0
        return super().step(states, images)


class LevelFootholdStage(PolicyStage):
    """It aims each foot at the height that it left, and leaves the controller to find the ground."""

    def step(self, states: Records[State], images: Records[Image]) -> Action:
        action = super().step(states, images)
        action.foothold_odom_m[:, 2] = states[-1].neutral_odom_m[:, 2]
        return action


STAGES = {None: PolicyStage, "memory": MemorylessStage, "foothold-height": LevelFootholdStage}


class RecipeEpisode(Episode):
    """An episode in the recipe's simulation. Give it a model or a decider before it runs."""

    def __init__(
        self,
        recipe: Recipe,
        course: Course,
        seed: int,
        settings: Settings,
        speed_mps: float = BENCHMARK_SPEED_MPS,
        gait: str = "trot",
    ) -> None:
        vision, simulation = recipe.network != "blind", recipe.simulation
        super().__init__(
            course, seed, settings, None, speed_mps=speed_mps, gait=gait, simulation=simulation, vision=vision
        )
        self._recipe, self.settings = recipe, settings

    def use_decider(self, decider: Decider) -> None:
        self.pilot = STAGES[self._recipe.without](self.settings, decider, guard=False)

    def use_model(self, model: bytes, path: Path) -> None:
        """`model` is the recipe's network, as ONNX. `path` only names it in an error."""
        if self._recipe.network == "pmtg":
            self.controller = controller = JointController(self.settings)
            self.pilot = JointPilot(controller, model, path)
        else:
            self.use_decider(Network(model, path))
