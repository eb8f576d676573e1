"""`visloco robot import` and `visloco robot check`."""

from pathlib import Path
from typing import Annotated

import typer

from visloco.cli.files import check_output
from visloco.runtime.errors import InputError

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
