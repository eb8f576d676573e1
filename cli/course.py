"""`visloco course import`."""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from visloco.cli.files import check_output
from visloco.runtime.errors import InputError, check_name
from visloco.sim_backend.scan.importer import METRES_PER_UNIT, UP_AXES, Ground, Options, import_scan

course = typer.Typer(help="Work with course files.", no_args_is_help=True)


@course.command("import")
def import_(
    scan: Annotated[
        Path, typer.Argument(help="A mesh or a point cloud: PLY, OBJ, STL, OFF, GLB, XYZ or CSV")
    ],
    out: Annotated[Path, typer.Option(help="The course file. Its heights go in a .npy file beside it")],
    units: Annotated[str, typer.Option(help=f"The scan's: {', '.join(METRES_PER_UNIT)}")] = Options.units,
    up: Annotated[
        str, typer.Option(help=f"The scan's axis that points up: {', '.join(UP_AXES)}")
    ] = Options.up,
    start: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="X Y", help="In the scan's units and level axes", show_default="a level place"),
    ] = None,
    heading: Annotated[float, typer.Option(help="Degrees anticlockwise from the scan's x")] = 0.0,
    finish: Annotated[
        float | None, typer.Option(help="Metres ahead of the start", show_default="near the end of the way")
    ] = None,
    cell: Annotated[float, typer.Option(help="Metres between heights")] = Options.cell_m,
    fill: Annotated[float, typer.Option(help="Fill holes up to this many metres wide")] = Options.fill_m,
    headroom: Annotated[
        float, typer.Option(help="Leave out what has this many metres of air below it")
    ] = Options.headroom_m,
) -> None:
    """Make a course from a scan of real ground."""
    limits = [
        ("--heading", heading, -360, 360),
        ("--finish", finish, 0.1, 10_000),
        ("--cell", cell, 0.005, 0.5),
        ("--fill", fill, 0, 1000),
        ("--headroom", headroom, 0.1, 1000),
        *(("--start", coordinate, -1e11, 1e11) for coordinate in start or ()),
    ]
    for option, value, low, high in limits:
        if value is not None and not low <= value <= high:
            raise InputError(f"{option} must be from {low:g} to {high:g}, not {value:g}")
    units, up = check_name("unit", units, METRES_PER_UNIT), check_name("axis", up.removeprefix("+"), UP_AXES)
    check_output(out, (".toml",))
    heights_path = out.with_suffix(".npy")
    for path in (out, heights_path):
        if path.exists():
            raise InputError(f"{path}: it exists already; remove it, or choose another name")

    options = Options(units, up, start, heading, cell, fill, headroom)
    ground = import_scan(scan, options)
    ground = ground._replace(finish_x=finish or ground.finish_x)
    with heights_path.open("xb") as heights_file, out.open("x", encoding="utf-8") as course_file:
        np.save(heights_file, ground.heights_m)
        course_file.write(_course_text(scan, heights_path, ground, options))
    length_m, width_m = (cell * (count - 1) for count in ground.heights_m.shape)
    print(f"Wrote {out} and {heights_path}: {length_m:.1f} m long and {width_m:.1f} m wide.")
    print(f"The robot starts at {_place(ground)} in the scan, and finishes {ground.finish_x:.1f} m ahead.")
    print(
        f"Dropped {ground.strays:,} stray points, filled {ground.filled_m2:.1f} m² of holes, "
        f"and left {ground.unscanned_m2:.1f} m² that was not scanned as pits."
    )


def _place(ground: Ground) -> str:
    return " ".join(f"{coordinate + 0.0:.12g}" for coordinate in ground.start.round(3))


def _course_text(scan: Path, heights_path: Path, ground: Ground, options: Options) -> str:
    x_m, y_m = ground.corner_m
    return f"""\
# Made by `visloco course import` from {scan.name!a}, with
# --units {options.units} --up {options.up} --start {_place(ground)} --heading {options.heading_deg:g}
version = 2
finish_x = {ground.finish_x:.2f}

[[heightfield]]
file = {json.dumps(heights_path.name, ensure_ascii=False)}
corner = [{x_m:.4f}, {y_m:.4f}, 0.0]
cell = {options.cell_m}
"""
