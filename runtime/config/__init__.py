"""Every setting: typed, with its unit, range and default."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, WithJsonSchema, model_validator

from visloco.runtime.config.camera import Cameras
from visloco.runtime.config.control import Control, Payload
from visloco.runtime.config.daemon import Daemon
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.config.recorder import Recorder
from visloco.runtime.config.safety import Safety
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
        cameras = table.get("camera", {})
        if isinstance(cameras, dict):
            cameras = dict(cameras)
            for name, mount in robot.camera.model_dump(exclude_none=True).items():
                if isinstance(given := cameras.get(name, {}), dict):
                    cameras[name] = mount | given
        return table | {"robot": robot, "camera": cameras}
