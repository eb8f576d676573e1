"""`visloco campaign`: inject faults into simulated runs."""

import json
import sys
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from visloco.runtime.config import Settings
from visloco.runtime.errors import InputError, VislocoError, check_name
from visloco.runtime.policy.network import load_policy
from visloco.sim_backend.campaign.events import EVENTS, GROUPS, Setup
from visloco.sim_backend.campaign.runner import WALKING, TrialResult, run_campaign

MAX_TRIALS, MAX_JOBS = 1000, 64


def campaign(
    event: Annotated[
        list[str] | None,
        typer.Option(help=f"{', '.join([*GROUPS, *EVENTS])}. Repeat it, or use commas", show_default="all"),
    ] = None,
    trials: Annotated[int, typer.Option(help="Of each event")] = 2,
    seed: Annotated[int, typer.Option(help="Of the courses and the moments")] = 0,
    policy: Annotated[str, typer.Option(help="A shipped name or an ONNX file")] = "stock",
    jobs: Annotated[int, typer.Option(help="Daemons at once; each takes a third of a core")] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Print a list of every trial")] = False,
) -> None:
    """Bring about faults in the real processes, at random moments on random courses, and show every fall."""
    for option, value, most in (("--trials", trials, MAX_TRIALS), ("--jobs", jobs, MAX_JOBS)):
        if not 1 <= value <= most:
            raise InputError(f"{option} must be from 1 to {most}, not {value}")
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}")
    asked = [
        check_name("event", name.strip(), [*GROUPS, *EVENTS])
        for name in ",".join(event or ["all"]).split(",")
    ]
    names = list(dict.fromkeys(name for group in asked for name in GROUPS.get(group, (group,))))
    settings = Settings()
    path = load_policy(policy, settings).path.absolute()
    setup = Setup(str(path), settings.robot.name, "pybullet", settings.robot.record())
    records: list[TrialResult] = []

    def note(record: TrialResult) -> None:
        records.append(record)
        print(_line(record), file=sys.stderr)

    run_campaign(names * trials, seed, setup, jobs, note)
    if as_json:
        print(json.dumps([record._asdict() for record in records]))
    else:
        Console().print(_table(names, records))
        for record in records:
            if record.failure or record.toppled or record.bad_torques:
                print(_line(record))
    if failed := sum(record.failure is not None for record in records if record.event != WALKING):
        raise VislocoError(f"{failed} of {len(names) * trials} trials failed")
    if any(record.bad_torques for record in records):
        raise VislocoError("a torque was not finite or over its limit")


def _line(record: TrialResult) -> str:
    result = record.failure or ("passed, but toppled under the brake" if record.toppled else "passed")
    return f"{record.event} on {record.terrain}, seed {record.seed}, at {record.distance_m:.2f} m: {result}"


def _table(names: list[str], records: list[TrialResult]) -> Table:
    table = Table("event", "must", "passed", "toppled", "bad torques", "took, s", box=None)
    trials = [record for record in records if record.event != WALKING]
    for name in names:
        table.add_row(name, EVENTS[name].ending.value, *_cells([r for r in trials if r.event == name]))
    table.add_row("all events", "", *_cells(trials), style="bold")
    _, *damage = _cells([record for record in records if record.event == WALKING])
    table.add_row("walks before", "go on", f"{len(trials)} of {len(records)}", *damage)
    return table


def _cells(records: list[TrialResult]) -> tuple[str, str, str, str]:
    took_s = [record.took_s for record in records if record.took_s is not None]
    return (
        f"{sum(not record.failure for record in records)} of {len(records)}",
        str(sum(record.toppled for record in records)),
        str(sum(record.bad_torques for record in records)),
        f"{min(took_s):.1f}-{max(took_s):.1f}" if took_s else "",
    )
