"""What an episode came to, and what many of them add up to."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from visloco.runtime.record_types import Floats

Z_95 = 1.959964

Touchdown = tuple[float, int, float, float, float]  # time, leg, and the foot's centre


@dataclass(frozen=True, eq=False)
class Result:
    course: str
    seed: int
    outcome: str
    success: bool
    faults: list[str]
    distance_m: float
    duration_s: float  # of walking
    walked_m: float  # in that time
    crossings: int
    possible_crossings: int
    touchdowns: list[Touchdown]
    trunk_m: Floats  # at each policy step
    leg_points_m: Floats  # at the end
    simulated_s: float
    cpu_s: float

    def as_json(self) -> dict[str, Any]:
        names = ("course", "seed", "outcome", "success", "faults", "distance_m", "duration_s", "touchdowns")
        crossings = {"crossings": self.crossings} if self.possible_crossings else {}
        return {name: getattr(self, name) for name in names} | crossings


@dataclass(frozen=True)
class Score:
    episodes: int
    successes: int
    success_rate: float
    interval: tuple[float, float]  # Wilson's, at 95%
    failures: dict[str, int]  # by outcome, the most common first
    failed_seeds: list[int]
    crossings: int
    possible_crossings: int
    mean_speed_mps: float  # all progress over all walking time
    realtime_factor: float  # simulated time over CPU time


def score(results: Sequence[Result]) -> Score:
    failed = [result for result in results if not result.success]
    successes = len(results) - len(failed)
    walked_s = sum(result.duration_s for result in results)
    return Score(
        episodes=len(results),
        successes=successes,
        success_rate=successes / len(results),
        interval=wilson_interval(successes, len(results)),
        failures=dict(Counter(result.outcome for result in failed).most_common()),
        failed_seeds=[result.seed for result in failed],
        crossings=sum(result.crossings for result in results),
        possible_crossings=sum(result.possible_crossings for result in results),
        mean_speed_mps=sum(result.walked_m for result in results) / walked_s if walked_s else 0.0,
        realtime_factor=sum(result.simulated_s for result in results)
        / sum(result.cpu_s for result in results),
    )


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """In closed form, since importing `scipy.stats` would double the start of `visloco eval`."""
    centre = (successes + Z_95**2 / 2) / (trials + Z_95**2)
    spread = Z_95 * math.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4) / (trials + Z_95**2)
    return max(centre - spread, 0.0), min(centre + spread, 1.0)
