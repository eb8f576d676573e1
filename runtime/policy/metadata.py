"""What a policy file says of itself: one JSON object, under the ONNX metadata key `visloco`."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError, field_validator

from visloco.runtime.action_ranges import BODY_RANGES
from visloco.runtime.config import DEFAULT_ROBOT, Settings
from visloco.runtime.config.camera import Cameras
from visloco.runtime.errors import InputError
from visloco.runtime.policy.contract import FORMAT_VERSION
from visloco.runtime.records import (
    CAMERA_NAMES,
    CONTROL_PERIOD_S,
    GAITS,
    IMAGE_HEIGHT,
    IMAGE_WIDTH,
    POLICY_PERIOD_S,
)
from visloco.runtime.robot.description import RobotDescription
from visloco.runtime.toml_file import validate

KEY = "visloco"
MUST_MATCH = ("policy_hz", "control_hz", "image_size", "body_ranges")

Triple = tuple[FiniteFloat, FiniteFloat, FiniteFloat]  # A NaN would pass every comparison of mounts.


class Mount(BaseModel):
    position_m: Triple
    rotation: tuple[Triple, Triple, Triple]  # From the optical frame to the body frame.


def _mounts(cameras: Cameras) -> dict[str, Mount]:
    return {
        name: Mount(position_m=camera.position_m, rotation=camera.rotation_body_from_optical().tolist())
        for name, camera in cameras.mounted().items()
    }


class _Versioned(BaseModel):
    format_version: int


class _Common(_Versioned):
    """The keys that every version has."""

    policy_hz: int
    control_hz: int
    image_size: tuple[int, int]
    body_ranges: dict[str, tuple[float, float]]
    gaits: Annotated[tuple[str, ...], Field(min_length=1)]
    mount_tolerance_m: FiniteFloat
    mount_tolerance_deg: FiniteFloat
    trained_by: str


class Metadata(_Common):
    robot: Annotated[str, Field(pattern=r"^[ -~]{1,40}$")]
    mounts: dict[str, Mount]

    @field_validator("mounts")
    @classmethod
    def _check_names(cls, mounts: dict[str, Mount]) -> dict[str, Mount]:
        if "front" not in mounts:
            raise ValueError("the front camera is missing")
        if not set(mounts) <= set(CAMERA_NAMES):
            raise ValueError(f"the cameras may be {', '.join(CAMERA_NAMES)}")
        return mounts

    def check_robot(self, robot: str, path: Path) -> None:
        if robot != self.robot:
            raise InputError(f"{path}: this policy is for the robot {self.robot}, not {robot}")

    def check_same_cameras(self, cameras: Cameras, path: Path) -> None:
        if set(cameras.mounted()) != set(self.mounts):
            raise InputError(
                f"{path}: this policy reads the images of its cameras ({', '.join(self.mounts)}), "
                f"so it cannot run with others ({', '.join(cameras.mounted())})"
            )

    def check_mounts(self, cameras: Cameras, path: Path) -> None:
        """Each camera that both the policy and the robot have must be near where the policy had it."""
        mounted = _mounts(cameras)
        for name, trained in self.mounts.items():
            if (actual := mounted.get(name)) is None:
                continue
            shift_m = math.dist(trained.position_m, actual.position_m)
            cosine = (np.vdot(trained.rotation, actual.rotation) - 1) / 2
            turn_deg = math.degrees(math.acos(np.clip(cosine, -1, 1)))
            if not (shift_m <= self.mount_tolerance_m and turn_deg <= self.mount_tolerance_deg):
                raise InputError(
                    f"{path}: camera.{name} is {shift_m:.3f} m and {turn_deg:.0f}° from the mount that "
                    f"this policy was trained for; it tolerates {self.mount_tolerance_m} m "
                    f"and {self.mount_tolerance_deg:.0f}°"
                )

    def check_gait(self, gait: str, path: Path) -> None:
        if ("trot" if gait == "auto" else gait) not in self.gaits:
            raise InputError(f"{path}: not trained for the {gait} gait; choose from {', '.join(self.gaits)}")


class _Version1(_Common):
    mounts: tuple[Mount, Mount]

    def migrated(self) -> Metadata:
        """Version 1 knew one robot, the Laikago, and listed its front and rear camera in that order."""
        front, rear = self.mounts
        changes = {
            "format_version": FORMAT_VERSION,
            "robot": "laikago",
            "mounts": {"front": front, "rear": rear},
        }
        return Metadata.model_validate(self.model_dump() | changes)


def describe(
    trained_by: str,
    gaits: tuple[str, ...] = GAITS,
    cameras: Cameras | None = None,
    mount_tolerance_m: float = 0.06,
    mount_tolerance_deg: float = 15.0,
    robot: RobotDescription | str = DEFAULT_ROBOT,
) -> Metadata:
    """The metadata of a policy made for this version.

    `robot` is a description, a shipped robot's name or a robot file. Its own cameras are the default.
    """
    settings = validate({"robot": robot}, Settings)
    return Metadata(
        format_version=FORMAT_VERSION,
        policy_hz=round(1 / POLICY_PERIOD_S),
        control_hz=round(1 / CONTROL_PERIOD_S),
        image_size=(IMAGE_WIDTH, IMAGE_HEIGHT),
        body_ranges=BODY_RANGES,
        gaits=gaits,
        robot=settings.robot.name,
        mounts=_mounts(cameras or settings.camera),
        mount_tolerance_m=mount_tolerance_m,
        mount_tolerance_deg=mount_tolerance_deg,
        trained_by=trained_by,
    )


def _parse(text: str, path: Path) -> Metadata:
    version = _Versioned.model_validate_json(text).format_version  # Each version has keys of its own.
    if version == 1:
        return _Version1.model_validate_json(text).migrated()
    if version != FORMAT_VERSION:
        raise InputError(f"{path}: its format_version is {version}; this version reads 1 to {FORMAT_VERSION}")
    return Metadata.model_validate_json(text)


def read_metadata(properties: Mapping[str, str], path: Path) -> Metadata:
    if KEY not in properties:
        raise InputError(f"{path}: not a visloco policy: it has no `{KEY}` metadata")
    try:
        metadata = _parse(properties[KEY], path)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, (KEY, *problem["loc"])))
        raise InputError(f"{path}: metadata {place}: {problem['msg']}") from error
    if unknown := sorted(set(metadata.gaits) - set(GAITS)):
        raise InputError(
            f"{path}: unknown gait {unknown[0]!r} in its metadata; choose from {', '.join(GAITS)}"
        )
    ours = describe("")
    for name in MUST_MATCH:
        if getattr(metadata, name) != getattr(ours, name):
            raise InputError(
                f"{path}: its {name} is {getattr(metadata, name)}; this version needs {getattr(ours, name)}"
            )
    return metadata
