"""A training episode: a task drawn from a recipe, on a randomised robot, pushed and steered at random."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from visloco.policies.training.pilots import piloted_episode
from visloco.policies.training.recipe import Randomise, Recipe
from visloco.runtime.config import Settings
from visloco.runtime.config.control import Payload
from visloco.runtime.legacy_records import CAMERAS
from visloco.runtime.policy.stage import Decider
from visloco.runtime.records import GAITS, POLICY_PERIOD_S, Mode, Verb
from visloco.sim_backend.world import World

HELD_OUT_SEED = 990_000  # training stays below it, and the benchmark starts at 1,000,000
STEERED_S, LONGEST_S = 14.0, 120.0
PUSH_EVERY_S, STEER_EVERY_S, PUSH_S = 4.0, 2.0, 0.1


def _within(random: np.random.Generator, radius: float) -> list[float]:
    direction = random.normal(size=3)
    return list(direction * radius * random.uniform() / np.linalg.norm(direction))


def _random_settings(random: np.random.Generator, most: Randomise) -> Settings:
    settings, cameras = Settings(), {}
    for role, camera in zip(CAMERAS, settings.camera.mounted().values(), strict=True):
        roll_deg, pitch_deg, yaw_deg = _within(random, most.mount_turn_deg)
        position_m = np.add(camera.position_m, _within(random, most.mount_shift_m))
        cameras[role] = camera.model_copy(
            update={
                "position_m": tuple(position_m.tolist()),
                "roll_deg": camera.roll_deg + roll_deg,
                "pitch_deg": camera.pitch_deg + pitch_deg,
                "yaw_deg": camera.yaw_deg + yaw_deg,
            }
        )
    payload = Payload(
        mass_kg=random.uniform(0, most.payload_kg), position_m=(0, 0, random.uniform(0.1, 0.22))
    )
    return settings.model_copy(
        update={"camera": settings.camera.model_copy(update=cameras), "payload": payload}
    )


class Practice:
    """Everything about it follows from the recipe and the seed."""

    def __init__(
        self, recipe: Recipe, seed: int, make_decider: Callable[[World], Decider], steer: bool = True
    ) -> None:
        self._random = random = np.random.default_rng(seed)
        weights = np.array([task.weight for task in recipe.task])
        self.task = task = recipe.task[random.choice(len(weights), p=weights / weights.sum())]
        self.steered = random.uniform() < task.steered_share and steer
        randomised = random.uniform() < recipe.randomise.share
        self._push_ns = randomised * recipe.randomise.push_ns if task.push_ns is None else task.push_ns
        settings = _random_settings(random, recipe.randomise) if randomised else Settings()
        self.speed_mps = random.uniform(min(task.speed_mps), max(task.speed_mps))
        self.episode = piloted_episode(
            recipe,
            task.make_course(seed),
            seed,
            settings,
            make_decider,
            speed_mps=self.speed_mps,
            gait=task.gait,
            ignore=("halted", "timeout") if self.steered else (),
        )
        self.outcome: str | None = None

    def steps(self) -> Iterator[None]:
        """Run the episode, pausing after each policy step. Afterwards `outcome` says how it ended."""
        with self.episode as episode:
            while not (outcome := episode.advance()):
                yield
                if episode.time_s > (STEERED_S if self.steered else LONGEST_S):
                    break
                if episode.judge.walked_s > 0:
                    self._disturb()
        self.outcome = outcome or "stopped"

    def _disturb(self) -> None:
        random, episode = self._random, self.episode
        if self._push_ns and random.uniform() < POLICY_PERIOD_S / PUSH_EVERY_S:
            force_n, angle_rad = random.uniform(0, self._push_ns / PUSH_S), random.uniform(0, math.tau)
            episode.world.push((force_n * math.cos(angle_rad), force_n * math.sin(angle_rad), 0.0), PUSH_S)
        if self.steered and random.uniform() < POLICY_PERIOD_S / STEER_EVERY_S:
            self._steer()

    def _steer(self) -> None:
        random, episode = self._random, self.episode
        if episode.state["mode"] == Mode.WALKING and random.uniform() < 0.2:
            episode.send(Verb.STOP)
            return
        asked = random.uniform((-0.2, -0.2, -0.6), (0.5, 0.2, 0.6)) * (
            random.uniform(size=3) < (0.8, 0.4, 0.5)
        )
        episode.command["velocity_heading_mps"], episode.command["yaw_rate_radps"] = asked[:2], asked[2]
        if random.uniform() < 0.25:
            episode.command["gait"] = random.integers(len(GAITS))
        episode.send(Verb.WALK)
