"""A training episode: a task drawn from a recipe, on a randomised robot, pushed and steered at random."""

import math
from collections.abc import Generator

import numpy as np

from visloco.policies.training.pilots import RecipeEpisode
from visloco.policies.training.recipe import MAX_PAYLOAD_KG, Randomise, Recipe
from visloco.runtime.config import Settings
from visloco.runtime.config.control import Payload
from visloco.runtime.faults import Fault
from visloco.runtime.records import GAITS, POLICY_PERIOD_S, Mode, Verb

HELD_OUT_SEED = 990_000  # Training stays below it, and the benchmark starts at 1,000,000.
UNFINISHED = "unfinished"
STEERED_S, LONGEST_S = 14.0, 120.0
PUSH_EVERY_S, STEER_EVERY_S, PUSH_S = 4.0, 2.0, 0.1
PAYLOAD_HEIGHT_M = (0.1, 0.22)
HALTS_AFTER_A_PUSH = Fault.BLOCKED.value | Fault.PUSHED.value

# Each random command has a forward speed, a sideways speed and a turn, and may leave any of them at zero.
LOWEST_COMMAND, HIGHEST_COMMAND, COMMAND_SHARES = (-0.2, -0.2, -0.6), (0.5, 0.2, 0.6), (0.8, 0.4, 0.5)
STOP_SHARE, GAIT_CHANGE_SHARE = 0.2, 0.25


def _within(random: np.random.Generator, radius: float) -> list[float]:
    direction = random.normal(size=3)
    return list(direction * radius * random.uniform() / np.linalg.norm(direction))


def _randomised(settings: Settings, random: np.random.Generator, most: Randomise) -> Settings:
    """The same robot, with its cameras moved and a payload on its back."""
    cameras = {}
    for name, camera in settings.camera.mounted().items():
        roll_deg, pitch_deg, yaw_deg = _within(random, most.mount_turn_deg)
        position_m = np.add(camera.position_m, _within(random, most.mount_shift_m))
        cameras[name] = camera.model_copy(
            update={
                "position_m": tuple(position_m.tolist()),
                "roll_deg": camera.roll_deg + roll_deg,
                "pitch_deg": camera.pitch_deg + pitch_deg,
                "yaw_deg": camera.yaw_deg + yaw_deg,
            }
        )
    robot = settings.robot.record()
    mass_kg = random.uniform(0, min(most.payload_kg * robot.weight_scale, MAX_PAYLOAD_KG))
    height_m = random.uniform(*PAYLOAD_HEIGHT_M) * min(robot.length_scale, 1.0)
    payload = Payload(mass_kg=mass_kg, position_m=(0, 0, height_m))
    return settings.model_copy(
        update={"camera": settings.camera.model_copy(update=cameras), "payload": payload}
    )


class TrainingEpisode(RecipeEpisode):
    """Everything about it follows from the recipe and the seed. A course that has commands is not steered."""

    def __init__(self, recipe: Recipe, seed: int, steer: bool = True) -> None:
        self._random = random = np.random.default_rng(seed)
        weights = np.array([task.weight for task in recipe.task])
        task = recipe.task[random.choice(len(weights), p=weights / weights.sum())]
        robot = recipe.settings.robot.record()
        course = task.make_course(seed, robot.length_scale)
        self.steered = random.uniform() < task.steered_share and steer and not course.commands
        randomised = random.uniform() < recipe.randomise.share
        push_ns = randomised * recipe.randomise.push_ns if task.push_ns is None else task.push_ns
        self._push_ns = push_ns * robot.weight_scale * robot.speed_scale
        settings = _randomised(recipe.settings, random, recipe.randomise) if randomised else recipe.settings
        self.speed_mps = random.uniform(min(task.speed_mps), max(task.speed_mps))
        super().__init__(recipe, course, seed, settings, self.speed_mps, task.gait)
        self.ignore = ("halted", "timeout") if self.steered else ()
        self.outcome, self._was_pushed = UNFINISHED, False

    @property
    def has_ended(self) -> bool:
        return self.outcome != UNFINISHED

    @property
    def succeeded(self) -> bool:
        return self.judge.is_success(self.outcome)

    @property
    def went_well(self) -> bool:
        """A steered episode need not reach the finish, so it only has to do no harm."""
        return self.succeeded or (self.steered and self.outcome == "stopped")

    def tick(self) -> str | None:
        """The controller may halt after a push, which is no fault of the policy, so the walk starts again."""
        outcome = super().tick()
        if outcome == "halted" and self._was_pushed and self.state.faults & HALTS_AFTER_A_PUSH:
            self._was_pushed = False
            self.send(Verb.WALK)
            return None
        return outcome

    def steps(self) -> Generator[None, None, None]:
        """Run to the end or to the first harm, pausing after each policy step. Then `outcome` is set."""
        with self:
            while not (outcome := self.advance()) and not self.judge.harms:
                yield
                if self.time_s > (STEERED_S if self.steered else LONGEST_S):
                    break
                if self.judge.walked_s > 0:
                    self._disturb()
        self.outcome = outcome or self.judge.conclude("stopped")

    def _disturb(self) -> None:
        random = self._random
        if self._push_ns and random.uniform() < POLICY_PERIOD_S / PUSH_EVERY_S:
            force_n, angle_rad = random.uniform(0, self._push_ns / PUSH_S), random.uniform(0, math.tau)
            self.world.push((force_n * math.cos(angle_rad), force_n * math.sin(angle_rad), 0.0), PUSH_S)
            self._was_pushed = True
        if self.steered and random.uniform() < POLICY_PERIOD_S / STEER_EVERY_S:
            self._steer()

    def _steer(self) -> None:
        random = self._random
        if self.state.mode == Mode.WALKING and random.uniform() < STOP_SHARE:
            self.send(Verb.STOP)
            return
        asked = random.uniform(LOWEST_COMMAND, HIGHEST_COMMAND) * (random.uniform(size=3) < COMMAND_SHARES)
        self.command.velocity_heading_mps, self.command.yaw_rate_radps = asked[:2], asked[2]
        if random.uniform() < GAIT_CHANGE_SHARE:
            self.command.gait = int(random.integers(len(GAITS)))
        self.send(Verb.WALK)
