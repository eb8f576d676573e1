"""Every setting: typed, with its unit, range and default."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, ValidationInfo, WithJsonSchema, model_validator

from visloco.runtime.config.camera import Cameras
from visloco.runtime.config.control import CONTACT_THRESHOLD_N, THRESHOLD_RANGE_N, Control, Payload
from visloco.runtime.config.daemon import Daemon
from visloco.runtime.config.go2 import Go2
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.config.recorder import Recorder
from visloco.runtime.config.safety import MAX_POWER_W, POWER_RANGE_W, Safety
from visloco.runtime.errors import InputError
from visloco.runtime.robot.description import RobotDescription, load_robot
from visloco.runtime.toml_file import validate
from visloco.runtime.toml_schema import Section

DEFAULT_ROBOT = "laikago"
FROM_ROBOT: Any = None  # The validator below fills these fields in.


class Settings(Section):
    version: Literal[1] = 1
    # People write a name or a path. The whole description takes its place, so a recording holds it too.
    robot: Annotated[RobotDescription, WithJsonSchema({"type": "string"})] = Field(default=FROM_ROBOT)
    camera: Cameras = Field(default=FROM_ROBOT)
    control: Control = Control()
    daemon: Daemon = Daemon()
    go2: Go2 | None = None
    laikago: Laikago | None = None
    payload: Payload = Payload()
    recorder: Recorder = Recorder()
    safety: Safety = Safety()

    @model_validator(mode="before")
    @classmethod
    def _fill_in_from_robot(cls, table: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        """The context may give the `folder` that a path starts from, and a `robot` that overrides."""
        context = info.context or {}
        robot = context.get("robot") or table.get("robot", DEFAULT_ROBOT)
        if isinstance(robot, str):
            robot = load_robot(robot, context.get("folder", Path()))
        elif isinstance(robot, dict):
            robot = validate(robot, RobotDescription)
        elif not isinstance(robot, RobotDescription):
            raise InputError("robot must be text in quotes: a robot's name, or the path of a robot file")
        return _with_defaults(table, _defaults_for(robot)) | {"robot": robot}


def _defaults_for(robot: RobotDescription) -> dict[str, Any]:
    record = robot.record()
    threshold_n = np.clip(CONTACT_THRESHOLD_N * record.weight_scale, *THRESHOLD_RANGE_N)
    power_w = np.clip(MAX_POWER_W * record.weight_scale * math.sqrt(record.length_scale), *POWER_RANGE_W)
    return {
        "camera": robot.camera.model_dump(exclude_none=True),
        "control": {"contact_threshold_n": (round(threshold_n, 1),) * 4},
        "safety": {"max_power_w": round(power_w)},
    }


def _with_defaults(table: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Merge the tables at every depth. Anything but a table is left for pydantic to judge."""
    merged = defaults | table
    for key in table.keys() & defaults.keys():
        if isinstance(table[key], dict) and isinstance(defaults[key], dict):
            merged[key] = _with_defaults(table[key], defaults[key])
    return merged
