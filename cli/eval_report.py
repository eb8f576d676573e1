"""What `visloco eval` prints: tables, or one JSON object."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from visloco.runtime.daemon.version import release
from visloco.sim_backend.evaluation.scores import Difference, Result, Score, paired_difference, score
from visloco.sim_backend.evaluation.trial import Trial

SEEDS_SHOWN = 5


class PolicyRun(NamedTuple):
    """One policy's episodes, course after course."""

    trial: Trial  # The first of them.
    results: Sequence[Result]
    episodes: int  # On each course.

    def by_course(self) -> list[Sequence[Result]]:
        return [self.results[at : at + self.episodes] for at in range(0, len(self.results), self.episodes)]

    def scores(self) -> list[tuple[str, Score]]:
        return [(results[0].course, score(results)) for results in self.by_course()]

    def differences(self, base: "PolicyRun") -> list[tuple[str, Difference]]:
        pairs = zip(base.by_course(), self.by_course(), strict=True)
        return [(ours[0].course, paired_difference(theirs, ours)) for theirs, ours in pairs]


def json_report(runs: Sequence[PolicyRun], trace: bool) -> dict[str, Any]:
    base, *others = runs
    reports = [_policy_json(run, trace) for run in runs]
    for run, report in zip(others, reports[1:], strict=True):
        report["difference"] = asdict(paired_difference(base.results, run.results))
        for course, (_, difference) in zip(report["courses"], run.differences(base), strict=True):
            course["difference"] = asdict(difference)
    return {"policies": reports} if others else reports[0]


def print_tables(runs: Sequence[PolicyRun]) -> None:
    console, (base, *others) = Console(), runs
    for run in runs:
        trial = run.trial
        body = "the mesh laikago" if trial.simulation.mesh else trial.settings.robot.name
        title = (
            f"{trial.policy}, {trial.gait} at {trial.speed_mps:g} m/s, seeds from {trial.seed}; "
            f"{body} in {trial.simulation.physics}, {trial.simulation.conditions} conditions"
        )
        console.print(Text(title), table_of([_score_row(results) for results in run.by_course()]))
    for run in others:
        rows = [_difference_row(name, difference) for name, difference in run.differences(base)]
        console.print(Text(f"{run.trial.policy} against {base.trial.policy}, seed for seed"), table_of(rows))


def _policy_json(run: PolicyRun, trace: bool) -> dict[str, Any]:
    trial = run.trial
    return asdict(score(run.results)) | {
        "release": release(),
        "policy": trial.policy,
        "policy_sha256": trial.network().sha256,
        "robot": trial.settings.robot.name,
        **asdict(trial.simulation),
        "gait": trial.gait,
        "speed_mps": trial.speed_mps,
        "settings": trial.settings.model_dump(mode="json", exclude_none=True),
        "courses": [{"course": name} | asdict(entry) for name, entry in run.scores()],
        "episodes": [result.as_json(trace) for result in run.results],
    }


def _difference_row(name: str, difference: Difference) -> dict[str, str]:
    return {
        "Course": name,
        "Difference": f"{difference.success_rate:+.0%}",
        "95% CI": "{:+.0f} to {:+.0f}%".format(*(100 * end for end in difference.interval)),
        "Gained": str(difference.gained),
        "Lost": str(difference.lost),
    }


def table_of(rows: Sequence[dict[str, str]]) -> Table:
    """A column that is empty in every row is left out."""
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text(row[heading]) for heading in headings))
    return table


def _score_row(results: Sequence[Result]) -> dict[str, str]:
    entry, has_commands = score(results), results[0].has_script
    seeds = [str(seed) for seed in entry.failed_seeds[:SEEDS_SHOWN]]
    if len(entry.failed_seeds) > SEEDS_SHOWN:
        seeds.append("…")
    return {
        "Course": results[0].course,
        "Success": f"{entry.successes}/{entry.episodes}",
        "95% CI": "{:.0f}-{:.0f}%".format(*(100 * end for end in entry.interval)),
        "Legs": f"{entry.crossings}/{entry.possible_crossings}" if entry.possible_crossings else "",
        "m/s": "" if has_commands else f"{entry.mean_speed_mps:.3f}",
        "Walked": _percent(entry.distance_share if has_commands else None),
        "Turned": _percent(entry.turn_share),
        "Real time": f"{entry.realtime_factor:.1f}×",
        "Failures": ", ".join(f"{count} {outcome}" for outcome, count in entry.failures.items()),
        "Failed seeds": " ".join(seeds),
    }


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"
