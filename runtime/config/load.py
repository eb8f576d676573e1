"""Reads a settings file."""

import os
from pathlib import Path

from pydantic import BaseModel

from visloco.runtime.config import Settings
from visloco.runtime.robot.description import load_robot
from visloco.runtime.toml_file import Model, load_toml, validate


def load_settings(path: Path | str | None, robot: str | None = None) -> Settings:
    """`robot` is a name or a robot file, and takes the place of the one in the settings.

    Paths in the file start from its own folder, so that the service and a command typed elsewhere agree.
    """
    description = None if robot is None else load_robot(robot)
    if path is None:
        return validate({}, Settings, robot=description)
    folder = Path(path).absolute().parent
    return _anchored(load_toml(path, Settings, folder=folder, robot=description), folder)


def _anchored(table: Model, folder: Path) -> Model:
    changes: dict[str, object] = {}
    for name in table.model_fields_set:
        if isinstance(value := getattr(table, name), Path):
            changes[name] = folder / os.path.expanduser(value)  # noqa: PTH111
        elif isinstance(value, BaseModel):
            changes[name] = _anchored(value, folder)
    return table.model_copy(update=changes)
