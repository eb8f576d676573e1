"""DAgger's rollouts: the student walks, and the teacher says what it would have done. Needs no torch."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from visloco.policies.teacher.scripted import Teacher
from visloco.policies.training.recipe import Recipe
from visloco.policies.training.training_episode import Practice
from visloco.runtime.legacy_records import AnyRecord
from visloco.runtime.policy.action import best_offset
from visloco.runtime.policy.network import Network
from visloco.sim_backend.world import World

Samples: TypeAlias = dict[str, NDArray[np.float16]]

EVERY_STEPS = 2  # neighbouring steps are nearly alike
RISING_STEPS = 30


class Lesson(NamedTuple):
    outcome: str
    steered: bool
    samples: Samples


class Tutor:
    """Decides as the student does, or as the teacher if there is none, and notes the teacher's answers."""

    def __init__(self, student: Network | None, fields: tuple[str, ...]) -> None:
        self.scored = student is None or student.scored
        self.notes: dict[str, list[NDArray[np.float16]]] = defaultdict(list)
        self._student, self._fields, self._steps = student, fields, 0

    def enter(self, world: World) -> "Tutor":
        self._teacher = Teacher(world)
        return self

    def decide(self, observation: AnyRecord, decision: AnyRecord) -> None:
        self._steps += 1
        noted = self._steps > RISING_STEPS and self._steps % EVERY_STEPS == 0
        if noted or self._student is None:
            self._teacher.decide(observation, decision)
        if noted:
            labels = {
                "cost": self._teacher.cost,
                "preference": decision["scores"] + self._teacher.cost,
                "foothold": [best_offset(scores) for scores in decision["scores"]],
                "body": decision["body"],
            }
            for name in self._fields:
                self.notes[name].append(
                    np.array(labels[name] if name in labels else observation[name], np.float16)
                )
        if self._student:
            self._student.decide(observation, decision)


def take_lesson(recipe: Recipe, seed: int, student: bytes | None, fields: tuple[str, ...]) -> Lesson:
    """One episode. `fields` names the inputs and labels to keep."""
    tutor = Tutor(Network(student, Path("student")) if student else None, fields)
    practice = Practice(recipe, seed, tutor.enter)
    for _ in practice.steps():
        pass
    return Lesson(str(practice.outcome), practice.steered, {k: np.stack(v) for k, v in tutor.notes.items()})
