"""`visloco campaign`: inject faults into simulated runs."""

import json
import sys
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from visloco.cli.simulation_options import PhysicsOption, RobotOption
from visloco.runtime.errors import InputError, VislocoError, check_name
from visloco.runtime.policy.network import load_policy
from visloco.sim_backend.campaign.events import EVENTS, GROUPS, Setup
from visloco.sim_backend.campaign.runner import WALKING, TrialResult, run_campaign
from visloco.sim_backend.simulation import choose_simulation

MAX_TRIALS, MAX_JOBS = 1000, 64


def campaign(
    event: Annotated[
        list[str] | None,
        typer.Option(help=f"{', '.join([*GROUPS, *EVENTS])}. Repeat it, or use commas", show_default="all"),
    ] = None,
    trials: Annotated[int, typer.Option(help="Of each event")] = 2,
    seed: Annotated[int, typer.Option(help="Of the courses and the moments")] = 0,
    policy: Annotated[str, typer.Option(help="A shipped name or an ONNX file")] = "stock",
    robot: RobotOption = None,
    physics: PhysicsOption = None,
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
    settings, simulation = choose_simulation(None, robot, physics)
    path = load_policy(policy, settings).path.absolute()
    setup = Setup(str(path), robot or settings.robot.name, simulation.physics, settings.robot.record())
    results: list[TrialResult] = []

    def note(result: TrialResult) -> None:
        results.append(result)
        print(_line(result), file=sys.stderr)

    run_campaign(names * trials, seed, setup, jobs, note)
    if as_json:
        print(json.dumps([result._asdict() for result in results]))
    else:
        Console().print(_table(names, results))
        for result in results:
            if result.failure or result.toppled or result.bad_torques:
                print(_line(result))
    if failed := sum(result.failure is not None for result in results if result.event != WALKING):
        raise VislocoError(f"{failed} of {len(names) * trials} trials failed")
    if any(result.bad_torques for result in results):
        raise VislocoError("a torque was not finite or over its limit")


def _line(result: TrialResult) -> str:
    ending = result.failure or ("passed, but toppled under the brake" if result.toppled else "passed")
    return f"{result.event} on {result.terrain}, seed {result.seed}, at {result.distance_m:.2f} m: {ending}"


def _table(names: list[str], results: list[TrialResult]) -> Table:
    table = Table("event", "must", "passed", "toppled", "bad torques", "took, s", box=None)
    trials = [result for result in results if result.event != WALKING]
    for name in names:
        table.add_row(name, EVENTS[name].ending.value, *_cells([r for r in trials if r.event == name]))
    table.add_row("all events", "", *_cells(trials), style="bold")
    _, *damage = _cells([result for result in results if result.event == WALKING])
    table.add_row("walks before", "go on", f"{len(trials)} of {len(results)}", *damage)
    return table


def _cells(results: list[TrialResult]) -> tuple[str, str, str, str]:
    took_s = [result.took_s for result in results if result.took_s is not None]
    return (
        f"{sum(not result.failure for result in results)} of {len(results)}",
        str(sum(result.toppled for result in results)),
        str(sum(result.bad_torques for result in results)),
        f"{min(took_s):.1f}-{max(took_s):.1f}" if took_s else "",
    )
