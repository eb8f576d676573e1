"""Writes the settings with which a daemon or the doctor reaches the emulator."""

import json
from typing import Any

from visloco.runtime.config import Settings
from visloco.runtime.robot.description import load_robot, shipped_robots


def as_toml(settings: Settings) -> str:
    """Write the robot, and the keys that were given and do not follow from it."""
    robot = settings.robot
    shipped = robot.name in shipped_robots() and robot == load_robot(robot.name)
    head = {
        "version": settings.version,
        "robot": robot.name if shipped else robot.model_dump(exclude_none=True),
    }
    given = settings.model_dump(mode="json", exclude_unset=True, exclude_none=True, exclude={"robot"})
    implied = Settings(robot=robot).model_dump(mode="json", exclude_unset=True, exclude_none=True)
    return _table_text(head | _without(given, implied), "")


def _without(table: dict[str, Any], implied: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without(value, implied.get(key, {})) if isinstance(value, dict) else value
        for key, value in table.items()
        if value != implied.get(key)
    }


def _table_text(table: dict[str, Any], name: str) -> str:
    inner = {key: value for key, value in table.items() if isinstance(value, dict)}
    keys = [key for key in table if key not in inner]
    text = "".join(f"{key} = {json.dumps(table[key], ensure_ascii=False)}\n" for key in keys)
    heading = f"\n[{name}]\n" if name and text else ""
    return heading + text + "".join(_table_text(inner[key], f"{name}.{key}".lstrip(".")) for key in inner)
