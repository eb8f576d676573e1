"""What a policy file says of itself: one JSON object, under the ONNX metadata key `visloco`."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from visloco.runtime.action_ranges import BODY_RANGES
from visloco.runtime.config import Settings
from visloco.runtime.config.camera import Cameras
from visloco.runtime.errors import InputError
from visloco.runtime.legacy_records import CAMERAS
from visloco.runtime.policy.contract import FORMAT_VERSION
from visloco.runtime.records import CONTROL_PERIOD_S, GAITS, IMAGE_HEIGHT, IMAGE_WIDTH, POLICY_PERIOD_S

KEY = "visloco"
MUST_MATCH = ("policy_hz", "control_hz", "image_size", "body_ranges")


Triple = tuple[FiniteFloat, FiniteFloat, FiniteFloat]  # a NaN would pass every comparison of mounts


class Mount(BaseModel):
    position_m: Triple
    rotation: tuple[Triple, Triple, Triple]  # body from optical


class _Versioned(BaseModel):
    format_version: int


def _mounts(cameras: Cameras) -> tuple[Mount, Mount]:
    front, rear = (
        Mount(position_m=camera.position_m, rotation=camera.rotation_body_from_optical().tolist())
        for camera in cameras.mounted().values()
    )
    return front, rear


class Metadata(_Versioned):
    policy_hz: int
    control_hz: int
    image_size: tuple[int, int]
    body_ranges: dict[str, tuple[float, float]]
    gaits: Annotated[tuple[str, ...], Field(min_length=1)]
    mounts: tuple[Mount, Mount]
    mount_tolerance_m: FiniteFloat
    mount_tolerance_deg: FiniteFloat
    trained_by: str

    def check_mounts(self, cameras: Cameras, path: Path) -> None:
        for role, trained, actual in zip(CAMERAS, self.mounts, _mounts(cameras), strict=True):
            shift_m = math.dist(trained.position_m, actual.position_m)
            cosine = (np.vdot(trained.rotation, actual.rotation) - 1) / 2
            turn_deg = math.degrees(math.acos(np.clip(cosine, -1, 1)))
            if not (shift_m <= self.mount_tolerance_m and turn_deg <= self.mount_tolerance_deg):
                raise InputError(
                    f"{path}: camera.{role} is {shift_m:.3f} m and {turn_deg:.0f}° from the mount that "
                    f"this policy was trained for; it tolerates {self.mount_tolerance_m} m "
                    f"and {self.mount_tolerance_deg:.0f}°"
                )

    def check_gait(self, gait: str, path: Path) -> None:
        if gait not in self.gaits:
            raise InputError(f"{path}: not trained for the {gait} gait; choose from {', '.join(self.gaits)}")


def describe(
    trained_by: str,
    gaits: tuple[str, ...] = GAITS,
    cameras: Cameras | None = None,
    mount_tolerance_m: float = 0.06,
    mount_tolerance_deg: float = 15.0,
) -> Metadata:
    """The metadata of a policy made for this version."""
    return Metadata(
        format_version=FORMAT_VERSION,
        policy_hz=round(1 / POLICY_PERIOD_S),
        control_hz=round(1 / CONTROL_PERIOD_S),
        image_size=(IMAGE_WIDTH, IMAGE_HEIGHT),
        body_ranges=BODY_RANGES,
        gaits=gaits,
        mounts=_mounts(cameras or Settings().camera),
        mount_tolerance_m=mount_tolerance_m,
        mount_tolerance_deg=mount_tolerance_deg,
        trained_by=trained_by,
    )


def read_metadata(properties: Mapping[str, str], path: Path) -> Metadata:
    if KEY not in properties:
        raise InputError(f"{path}: not a visloco policy: it has no `{KEY}` metadata")
    try:
        version = _Versioned.model_validate_json(properties[KEY]).format_version
        if version != FORMAT_VERSION:  # first, since another version may have other keys
            raise InputError(f"{path}: its format_version is {version}; this version needs {FORMAT_VERSION}")
        metadata = Metadata.model_validate_json(properties[KEY])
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
