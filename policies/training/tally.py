"""How two policies fared on the same episodes, and whether one is worse. Needs no torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from scipy.special import bdtr

from visloco.policies.training.recipe import Recipe
from visloco.policies.training.training_episode import TrainingEpisode

SIGNIFICANCE = 0.005  # It is low because a dozen tasks are each tested, and some several times.


class Tally(NamedTuple):
    task: str
    episodes: int = 0
    finished: int = 0  # By the new policy.
    gained: int = 0  # Only the new policy finished these.
    lost: int = 0  # Only the old one did.

    @property
    def finished_before(self) -> int:
        return self.finished - self.gained + self.lost

    @property
    def is_worse(self) -> bool:
        return _is_beyond_chance(self.lost, self.gained)

    @property
    def is_better(self) -> bool:
        return _is_beyond_chance(self.gained, self.lost)

    @property
    def is_in_doubt(self) -> bool:
        return self.lost > self.gained and not self.is_worse

    def plus(self, before: bool, after: bool) -> "Tally":
        return self._replace(
            episodes=self.episodes + 1,
            finished=self.finished + after,
            gained=self.gained + (after and not before),
            lost=self.lost + (before and not after),
        )


def _is_beyond_chance(more: int, fewer: int) -> bool:
    """The sign test: between equal policies, each episode on which they differ is a toss of a coin."""
    return more > fewer and bool(bdtr(fewer, more + fewer, 0.5) < SIGNIFICANCE)


def with_total(tallies: Sequence[Tally]) -> list[Tally]:
    """A loss that is too small to show on any one task may still show on all of them together."""
    if len(tallies) == 1:
        return list(tallies)
    counts = zip(*(tally[1:] for tally in tallies), strict=True)
    return [*tallies, Tally("all tasks together", *map(sum, counts))]


def finishes(recipe: Recipe, seed: int, model: bytes) -> bool:
    episode = TrainingEpisode(recipe, seed)
    episode.use_model(model, Path("candidate"))
    for _ in episode.steps():
        pass
    return episode.went_well
