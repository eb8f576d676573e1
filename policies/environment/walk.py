"""The environment. One step is one period of the policy, in an episode as `visloco train` draws them."""

import os
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from visloco.policies.environment.actions import ACTION_SIZE, LANDMARKS, foothold_and_body
from visloco.policies.environment.paused_stage import PausedStage
from visloco.policies.training.recipe import Recipe, read_recipe
from visloco.policies.training.rewards import tracking_reward
from visloco.policies.training.training_episode import HELD_OUT_SEED, TrainingEpisode
from visloco.runtime.errors import InputError, check_name
from visloco.runtime.policy.contract import Observation, input_shape
from visloco.runtime.record_types import Floats32
from visloco.runtime.records import POLICY_PERIOD_S
from visloco.runtime.toml_file import validate
from visloco.sim_backend.render.canvas import Picture
from visloco.sim_backend.render.scene import paint_scene

Inputs = dict[str, Floats32]
Info = dict[str, Any]
AnyPath = str | os.PathLike[str]

STOCK_INPUTS = ("state", "command", "legs", "ground", "motion")
OUT_OF_TIME = ("timeout", "stopped")
LARGEST = float(np.finfo(np.float32).max)
PICTURE_SIZE = 640, 320


class WalkEnv(gymnasium.Env[Inputs, Floats32]):
    """Give a `terrain`, a `course` file or a `recipe`. docs/gymnasium.md explains the rest."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / POLICY_PERIOD_S)}  # noqa: RUF012

    def __init__(
        self,
        terrain: str | None = None,
        course: AnyPath | None = None,
        recipe: AnyPath | None = None,
        robot: AnyPath | None = None,
        physics: str | None = None,
        conditions: str | None = None,
        inputs: Sequence[str] = STOCK_INPUTS,
        render_mode: str | None = None,
    ) -> None:
        simulator = (None if robot is None else os.fspath(robot)), physics, conditions
        self.recipe = _choose_recipe(terrain, course, recipe, simulator)
        self.render_mode = render_mode and check_name("render mode", render_mode, ["rgb_array"])
        self.input_shapes = _input_shapes(inputs, len(self.recipe.settings.camera.mounted()))
        self.observation_space = spaces.Dict(  # type: ignore[assignment]
            {name: spaces.Box(-LARGEST, LARGEST, shape) for name, shape in self.input_shapes.items()}
        )
        self.action_space = spaces.Box(-1.0, 1.0, (ACTION_SIZE,))
        self._steps: Generator[None, None, None] | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Inputs, Info]:
        """The robot rises under the neutral action, and the episode begins with its first command."""
        super().reset(seed=seed)
        self.close()
        episode_seed = int(self.np_random.integers(HELD_OUT_SEED))
        self.episode = episode = TrainingEpisode(self.recipe, episode_seed)
        self._stage = episode.pilot = PausedStage(episode.settings)
        self._steps = episode.steps()
        for _ in self._steps:
            if episode.player.played:
                break
            self._answer(np.zeros(ACTION_SIZE, np.float32))
        return self._observe(), {"seed": episode_seed}

    def step(self, action: Floats32) -> tuple[Inputs, float, bool, bool, Info]:
        if self._steps is None:
            raise gymnasium.error.ResetNeeded("no episode is running; call reset() first")
        action = np.asarray(action, np.float32)
        if action.shape != (ACTION_SIZE,):
            raise InputError(f"an action has the shape ({ACTION_SIZE},), not {action.shape}")
        if not np.isfinite(action).all():
            raise InputError("the action is not finite")
        self._answer(action)
        next(self._steps, None)
        episode = self.episode
        reward = tracking_reward(episode.world.truth, episode.command)
        if not episode.has_ended:
            return self._observe(), reward, False, False, {}
        self.close()
        # A course that runs out only cuts the episode short, so a learner does not take its end for a fall.
        failed = not (episode.succeeded or episode.outcome in OUT_OF_TIME)
        info = {"outcome": episode.outcome, "is_success": episode.went_well}
        return self._observe(), 0.0 if failed else reward, failed, not failed, info

    def render(self) -> Picture | None:
        if self.render_mode is None:
            return None
        return paint_scene(self.episode, PICTURE_SIZE, self.episode.world.truth.position_m)

    def close(self) -> None:
        if self._steps is not None:
            self._steps.close()
        self._steps = None

    def _answer(self, action: Floats32) -> None:
        foothold, body = foothold_and_body(action[None], LANDMARKS)
        self._stage.answer(foothold[0], body[0])

    def _observe(self) -> Inputs:
        observation = self._stage.observation
        return {
            name: getattr(observation, name)[: shape[0]].copy() for name, shape in self.input_shapes.items()
        }


def _choose_recipe(
    terrain: str | None,
    course: AnyPath | None,
    recipe: AnyPath | None,
    simulator: tuple[str | None, str | None, str | None],
) -> Recipe:
    if sum(each is not None for each in (terrain, course, recipe)) > 1:
        raise InputError("give only one of terrain, course and recipe")
    if recipe is None:
        task = {"course": os.fspath(course)} if course else {"terrain": terrain or "stones"}
        return validate({"task": [task]}, Recipe).resolved(Path(), *simulator)
    chosen = read_recipe(os.fspath(recipe), *simulator)
    if chosen.without:
        raise InputError(f"{recipe}: the environment has no ablations; remove `without`")
    return chosen.model_copy(update={"network": "stock"})  # A recipe for `blind` would turn the cameras off.


def _input_shapes(inputs: Sequence[str], cameras: int) -> dict[str, tuple[int, ...]]:
    if isinstance(inputs, str) or not inputs:
        raise InputError('inputs must be a list of names, such as ["state", "command"]')
    names = [check_name("input", name, Observation.layout.names or ()) for name in inputs]
    return {name: input_shape(name, cameras) for name in sorted(names)}
