"""From a URDF to the text of a robot file."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from visloco.runtime.errors import InputError
from visloco.runtime.robot.description import MAX_NAME_LENGTH, RobotDescription
from visloco.runtime.robot.urdf.figures import Survey, Table
from visloco.runtime.robot.urdf.legs import hang_legs
from visloco.runtime.robot.urdf.reader import read_urdf
from visloco.runtime.toml_file import validate

SAME_ZERO_RAD = 0.01


class Imported(NamedTuple):
    robot: RobotDescription
    notes: list[str]  # One sentence for each figure that a person should check.
    text: str


def import_urdf(path: Path, name: str | None = None) -> Imported:
    """Raise an InputError of one line if the URDF is not a quadruped that visloco can drive."""
    notes: list[str] = []
    try:
        quadruped = read_urdf(path)
        trunk, legs = hang_legs(quadruped, notes)
        tables = {key: _rounded(table) for key, table in Survey(trunk, legs, notes).tables().items()}
        head = {
            "version": 1,
            "name": name or _plain_name(quadruped.name) or _plain_name(path.stem) or "robot",
        }
        links = {key: table for key, table in tables.items() if key != "camera.front"}
        robot = validate(head | links | {"camera": {"front": tables["camera.front"]}}, RobotDescription)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if any(abs(leg.urdf_zero_rad).max() > SAME_ZERO_RAD for leg in legs):
        notes.append("Joint angles here are zero with the leg straight down, which the URDF's are not.")
    notes = list(dict.fromkeys(notes))
    lines = [f"# Made by `visloco robot import` from {path.name!a}.", *(f"# {note}" for note in notes)]
    lines += _assignments(head)
    for key, table in tables.items():
        lines += ["", f"[{key}]", *_assignments(table)]
    return Imported(robot, notes, "\n".join(lines) + "\n")


def _plain_name(text: str) -> str:
    words = [word for word in re.findall("[a-z0-9]+", text.lower()) if word != "description"]
    return "_".join(words)[:MAX_NAME_LENGTH]


def _rounded(table: Table) -> Table:
    return {key: np.vectorize(_six_digits)(value).tolist() for key, value in table.items()}


def _six_digits(value: float) -> float:
    return float(f"{round(value, 7):.6g}") + 0.0  # Adding zero turns -0.0 into 0.0.


def _assignments(table: dict[str, Any]) -> list[str]:
    """TOML writes numbers, plain text and lists as JSON does."""
    return [f"{key} = {json.dumps(value)}" for key, value in table.items()]
