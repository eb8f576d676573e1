"""`visloco robot import` and `visloco robot check`."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from visloco.cli.files import check_output
from visloco.cli.simulation_options import ConditionsOption, PhysicsOption
from visloco.runtime.errors import InputError, VislocoError

robot = typer.Typer(help="Work with robot files.", no_args_is_help=True)


@robot.command("import")
def import_(
    urdf: Annotated[Path, typer.Argument(help="A quadruped's URDF. Its meshes are not needed")],
    out: Annotated[Path, typer.Option(help="The robot file to write. It must not exist yet")],
    name: Annotated[str | None, typer.Option(help="The robot's name", show_default="the URDF's")] = None,
) -> None:
    """Make a robot file from a URDF."""
    from visloco.runtime.robot.urdf.importer import import_urdf

    if out.exists():
        raise InputError(f"{out}: it exists already; remove it, or choose another name")
    check_output(out, (".toml",))
    description, notes, text = import_urdf(urdf, name)
    with out.open("x", encoding="utf-8") as file:
        file.write(text)
    record = description.record()
    leg_m = record.thigh_m + record.calf_m
    print(f"Wrote {out}: {description.name}, of {record.mass_kg:.1f} kg, with legs of {leg_m:.3f} m.")
    for note in notes:
        print(f"- {note}")
    print(f"Try it with: visloco robot check {shlex.quote(str(out))}")


@robot.command()
def check(
    file: Annotated[str, typer.Argument(help="A robot file, or a shipped robot's name")],
    physics: PhysicsOption = None,
    conditions: ConditionsOption = None,
    seed: Annotated[int, typer.Option(min=0, max=2**63, help="It decides the noise, friction and mass")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object")] = False,
) -> None:
    """With no policy, have a robot rise, trot 3 m on level ground and sit, in the simulator."""
    from visloco.sim_backend.evaluation.judge import BENCHMARK_SPEED_MPS
    from visloco.sim_backend.evaluation.robot_check import DISTANCE_M, check_robot
    from visloco.sim_backend.simulation import choose_simulation

    settings, simulation = choose_simulation(None, file, physics, conditions)
    try:
        found = check_robot(settings, simulation, seed)
    except VislocoError as error:
        raise type(error)(f"{file}: {error}") from None
    if as_json:
        print(json.dumps({"robot": settings.robot.name, "physics": simulation.physics} | found._asdict()))
        return
    rows = {
        "robot": f"{settings.robot.name}, in {simulation.physics}",
        "rose": f"in {found.rise_s:.1f} s",
        "trotted": f"{DISTANCE_M:g} m at {found.mean_speed_mps:.3f} m/s, of {BENCHMARK_SPEED_MPS} asked",
        "velocity error": (
            f"{found.forward_error_rms_mps:.3f} m/s RMS forward, {found.sideways_rms_mps:.3f} sideways"
        ),
        "peak torque": "{:.0%} of the limit at the hip, {:.0%} at the thigh, {:.0%} at the knee".format(
            *found.torque_shares
        ),
        "sat": f"in {found.sit_s:.1f} s",
    }
    print("\n".join(f"{name:<16}{value}" for name, value in rows.items()))
