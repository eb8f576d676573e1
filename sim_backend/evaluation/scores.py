"""What an episode came to, and what many of them add up to."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from visloco.runtime.record_types import Floats
from visloco.sim_backend.evaluation.judge import Harm, Touchdown
from visloco.sim_backend.evaluation.player import PlayedCommand

Z_95 = 1.959964


@dataclass(frozen=True, eq=False)
class Result:
    course: str
    seed: int
    outcome: str
    success: bool
    faults: list[str]
    distance_m: float
    duration_s: float  # Since walking began.
    walked_m: float  # In that time.
    crossings: int
    possible_crossings: int
    touchdowns: list[Touchdown]
    harms: list[Harm]  # The one that decided the outcome comes first.
    commands: list[PlayedCommand]
    has_script: bool  # The commands are the course's own, and not the benchmark's one walk ahead.
    trace: Floats  # The trunk's true time, x, y, z, roll, pitch and yaw, in a row for each policy period.
    simulated_s: float
    cpu_s: float

    @property
    def trunk_m(self) -> Floats:
        return self.trace[:, 1:4]

    def as_json(self, trace: bool = False) -> dict[str, Any]:
        names = ("course", "seed", "outcome", "success", "faults", "distance_m", "duration_s", "touchdowns")
        entry = {name: getattr(self, name) for name in names}
        if self.possible_crossings:
            entry["crossings"] = self.crossings
        entry |= account(self.harms, self.commands)
        if trace:
            entry["trunk"] = self.trace.tolist()
        return entry


def account(harms: Sequence[Harm], commands: Sequence[PlayedCommand]) -> dict[str, Any]:
    """What an episode's JSON and the daemon's report both say of harm and commands."""
    return {
        "harms": [harm._asdict() for harm in harms],
        "commands": [asdict(command) for command in commands],
        "distance_share": distance_share(commands),
        "turn_share": turn_share(commands),
    }


def distance_share(commands: Sequence[PlayedCommand]) -> float | None:
    """The share of the commanded distance that was covered, or None if none was commanded."""
    return _share([(command.asked_m, command.covered_m) for command in commands])


def turn_share(commands: Sequence[PlayedCommand]) -> float | None:
    return _share([(command.asked_rad, command.turned_rad) for command in commands])


def _share(asked_and_done: Sequence[tuple[float, float]]) -> float | None:
    """Overdoing one command does not make up for another."""
    total = sum(asked for asked, _ in asked_and_done)
    return sum(min(max(done, 0.0), asked) for asked, done in asked_and_done) / total if total else None


@dataclass(frozen=True)
class Score:
    episodes: int
    successes: int
    success_rate: float
    interval: tuple[float, float]  # Wilson's, at 95%.
    failures: dict[str, int]  # By outcome, with the most common first.
    failed_seeds: list[int]
    crossings: int
    possible_crossings: int
    mean_speed_mps: float  # All progress over all walking time.
    distance_share: float | None
    turn_share: float | None
    realtime_factor: float  # Simulated time over CPU time.


def score(results: Sequence[Result]) -> Score:
    failed = [result for result in results if not result.success]
    successes = len(results) - len(failed)
    walked_s = sum(result.duration_s for result in results)
    commands = [command for result in results for command in result.commands]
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
        distance_share=distance_share(commands),
        turn_share=turn_share(commands),
        realtime_factor=sum(result.simulated_s for result in results)
        / sum(result.cpu_s for result in results),
    )


@dataclass(frozen=True)
class Difference:
    """How one policy did against another on the same seeds."""

    success_rate: float  # Its own less the other's.
    interval: tuple[float, float]  # At 95%.
    gained: int  # The seeds on which only it succeeded.
    lost: int


def paired_difference(base: Sequence[Result], other: Sequence[Result]) -> Difference:
    """The interval is Wald's, with one more gain and one more loss so that it holds for few episodes too."""
    pairs = Counter((before.success, after.success) for before, after in zip(base, other, strict=True))
    gained, lost, count = pairs[False, True], pairs[True, False], len(base) + 2
    centre = (gained - lost) / count
    spread = Z_95 * math.sqrt(((gained + lost + 2) / count - centre**2) / count)
    interval = max(centre - spread, -1.0), min(centre + spread, 1.0)
    return Difference((gained - lost) / len(base), interval, gained, lost)


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """It is in closed form, since importing `scipy.stats` would double the start of `visloco eval`."""
    centre = (successes + Z_95**2 / 2) / (trials + Z_95**2)
    spread = Z_95 * math.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4) / (trials + Z_95**2)
    return max(centre - spread, 0.0), min(centre + spread, 1.0)
