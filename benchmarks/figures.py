"""What every benchmark yields, its table, and the one way that a call is timed."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

SEED = 777_000  # neither tuned on, nor one of the published seeds
HEADINGS = ("Section", "Figure", "Measured", "Target", "Result", "Beside")

Calls = Callable[[], Iterable[Callable[[], Any]]]


@dataclass(frozen=True)
class Options:
    data: Path
    policy: str
    walk_s: float

    @property
    def corpus(self) -> Path | None:
        path = self.data / "mpc-problems.npz"
        return path if path.exists() else None


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    beside: tuple["Figure", ...] = ()
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool | None:
        if self.at_least is not None:
            return bool(self.value >= self.at_least)
        return None if self.at_most is None else bool(self.value <= self.at_most)

    def quantity(self, value: float) -> str:
        """Three digits, and all the nines of a share that is nearly whole."""
        digits = 5 if self.unit == "%" and 99 < value < 100 else 3
        return (
            f"{value:,.0f} {self.unit}".strip() if value >= 999 else f"{value:.{digits}g} {self.unit}".strip()
        )

    def others(self) -> str:
        return "; ".join(f"{other.name} {other.quantity(other.value)}" for other in self.beside)


def _cells(section: str, figure: Figure) -> Sequence[str]:
    bounds = {"≥": figure.at_least, "≤": figure.at_most}
    return (
        section,
        figure.name,
        figure.quantity(figure.value),
        "".join(f"{sign} {figure.quantity(bound)}" for sign, bound in bounds.items() if bound is not None),
        {True: "met", False: "**missed**", None: ""}[figure.met],
        figure.others(),
    )


def rows_of(sections: dict[str, list[Figure]]) -> list[Sequence[str]]:
    return [_cells(name, figure) for name, figures in sections.items() for figure in figures]


def markdown(rows: list[Sequence[str]]) -> str:
    """The last column is long and ragged, so it is not padded."""
    widths = [*(max(map(len, column)) for column in list(zip(HEADINGS, *rows, strict=True))[:-1]), 3]
    lines = [HEADINGS, ["-" * width for width in widths], *rows]
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def measure(contenders: dict[str, Calls], repeats: int) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """Percentiles over each contender's calls of their median thread time in µs, and the answers.

    The contenders take turns, so that a change of load touches all alike.
    """
    times_us: dict[str, list[float]] = {name: [] for name in contenders}
    answers: dict[str, list[Any]] = {}
    for _ in range(repeats):
        for name, calls in contenders.items():
            answers[name] = []
            for call in calls():
                start_ns = time.thread_time_ns()
                answer = call()
                times_us[name].append((time.thread_time_ns() - start_ns) / 1e3)
                answers[name].append(answer)
    medians = {name: np.median(np.reshape(times, (repeats, -1)), axis=0) for name, times in times_us.items()}
    return {
        name: {f"p{q}": round(float(np.percentile(us, q)), 1) for q in (50, 99)}
        for name, us in medians.items()
    }, answers


def median_us(jobs: dict[str, tuple[Callable[[], Any], int]], repeats: int) -> dict[str, float]:
    """The time of one call of each job, from batches of the given number of calls."""

    def batch(job: Callable[[], Any], count: int) -> Calls:
        return lambda: [lambda: [job() for _ in range(count)]]

    report, _ = measure({name: batch(*job) for name, job in jobs.items()}, repeats)
    return {name: report[name]["p50"] / count for name, (_, count) in jobs.items()}


def spread(name: str, times_us: dict[str, float], *beside: Figure) -> Figure:
    return Figure(f"{name}, p50", times_us["p50"], "µs", (Figure("p99", times_us["p99"], "µs"), *beside))
