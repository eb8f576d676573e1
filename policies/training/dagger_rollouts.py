"""DAgger's rollouts: the student walks, and the teacher says what it would have done. Needs no torch."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visloco.policies.teacher.scripted import Teacher
from visloco.policies.training.recipe import Recipe
from visloco.policies.training.training_episode import TrainingEpisode
from visloco.runtime.policy.contract import Decision, Observation
from visloco.runtime.policy.footholds import best_offset
from visloco.runtime.policy.network import Network

Samples: TypeAlias = dict[str, NDArray[np.float16]]

SAMPLE_EVERY_STEPS = 2  # Neighbouring steps are nearly alike.
RISING_STEPS = 30


class LabelledRollout(NamedTuple):
    outcome: str
    succeeded: bool
    steered: bool
    samples: Samples


class Labeller:
    """Decides as the student does, or as the teacher if there is none, and keeps the teacher's answers."""

    def __init__(
        self, teacher: Teacher, student: Network | None, fields: tuple[str, ...], cameras: int
    ) -> None:
        self.scored, self.can_trot = student is None or student.scored, True
        self.samples: dict[str, list[NDArray[np.float16]]] = defaultdict(list)
        self._teacher, self._student, self._fields, self._cameras = teacher, student, fields, cameras
        self._steps = 0

    def decide(self, observation: Observation, decision: Decision) -> None:
        self._steps += 1
        is_sampled = self._steps > RISING_STEPS and self._steps % SAMPLE_EVERY_STEPS == 0
        if is_sampled or self._student is None:
            self._teacher.decide(observation, decision)
        if is_sampled:
            self._keep_sample(observation, decision)
        if self._student:
            self._student.decide(observation, decision)

    def _keep_sample(self, observation: Observation, decision: Decision) -> None:
        values: dict[str, ArrayLike] = {
            "depth": observation.depth[: self._cameras],
            "valid": observation.valid[: self._cameras],
            "cost": self._teacher.cost,
            "preference": decision.scores + self._teacher.cost,
            "foothold": [best_offset(scores) for scores in decision.scores],
            "body": decision.body,
        }
        for name in self._fields:
            value = values[name] if name in values else getattr(observation, name)
            self.samples[name].append(np.array(value, np.float16))


def labelled_rollout(
    recipe: Recipe, seed: int, student: bytes | None, fields: tuple[str, ...]
) -> LabelledRollout:
    """Run one episode. `fields` names the inputs and labels to keep."""
    episode, network = TrainingEpisode(recipe, seed), Network(student, Path("student")) if student else None
    labeller = Labeller(Teacher(episode.world), network, fields, len(episode.images))
    episode.use_decider(labeller)
    for _ in episode.steps():
        pass
    samples = {name: np.stack(rows) for name, rows in labeller.samples.items()}
    return LabelledRollout(episode.outcome, episode.succeeded, episode.steered, samples)
