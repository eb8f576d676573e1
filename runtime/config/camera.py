"""Settings of the two depth cameras."""

import math
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import model_validator

from visloco.runtime.config.d435 import DEFAULT_MODE, MODES, DepthMode
from visloco.runtime.records import Floats
from visloco.runtime.toml_schema import Section, quantity

Offset = Annotated[float, quantity(-0.6, 0.6, "m")]
Angle = Annotated[float, quantity(-180, 180, "degrees")]
ModeName = Literal["424x240", "480x270", "640x360", "640x480", "848x480", "1280x720"]

STAIR_CLEARANCE_M = 0.24  # how near below the body's origin a stair comes


class Camera(Section):
    """With all angles zero a camera looks forward, upright. Positive pitch looks down."""

    serial: str | None = None  # as the RealSense SDK gives it
    mode: ModeName = "480x270"
    recording: Path | None = None  # a .bag or .db3 that plays in a loop in place of the camera
    feed: Path | None = None  # the emulator's socket, in place of the camera
    position_m: tuple[Offset, Offset, Offset]  # of the left imager, in the body frame
    roll_deg: Angle = 0.0
    pitch_deg: Angle
    yaw_deg: Angle = 0.0

    @property
    def depth_mode(self) -> DepthMode:
        return next(mode for mode in MODES.values() if mode.name == self.mode)

    @property
    def stand_in(self) -> bool:
        """Its images do not show the ground under a real robot."""
        return self.recording is not None or self.feed is not None

    @model_validator(mode="after")
    def _check(self) -> "Camera":
        if self.recording and self.feed:
            raise ValueError("give recording or feed, not both")
        mode, nearest_m = self.depth_mode, STAIR_CLEARANCE_M + self.position_m[2]
        # Policies learn the default mode's blind range, so that one is never too long.
        if mode.min_range_m > max(nearest_m, DEFAULT_MODE.min_range_m):
            raise ValueError(
                f"mode {mode.name} sees nothing nearer than {mode.min_range_m:g} m, but stairs come within "
                f"{max(nearest_m, 0):.2f} m of this mount; use {DEFAULT_MODE.name}"
            )
        if mode.size == (640, 480):
            raise ValueError(
                f"mode {mode.name} is too narrow to crop the invalid band; use {DEFAULT_MODE.name}"
            )
        return self

    def rotation_body_from_optical(self) -> Floats:
        angles_rad = [math.radians(angle) for angle in (self.roll_deg, self.pitch_deg, self.yaw_deg)]
        (cr, cp, cy), (sr, sp, sy) = np.cos(angles_rad), np.sin(angles_rad)
        ahead = np.array([cy * cp, sy * cp, -sp])
        left = np.array([cy * sp * sr - sy * cr, sy * sp * sr + cy * cr, cp * sr])
        return np.column_stack([-left, np.cross(left, ahead), ahead])


class FrontCamera(Camera):
    position_m: tuple[Offset, Offset, Offset] = (0.32, 0.0, 0.02)
    pitch_deg: Angle = 61.0


class RearCamera(Camera):
    position_m: tuple[Offset, Offset, Offset] = (-0.2, 0.0, -0.10)
    pitch_deg: Angle = 65.0


class Cameras(Section):
    front: FrontCamera = FrontCamera()
    rear: RearCamera = RearCamera()

    @model_validator(mode="after")
    def _check(self) -> "Cameras":
        if self.front.serial and self.front.serial == self.rear.serial:
            raise ValueError(f"front and rear have the same serial, {self.front.serial!r}")
        return self

    def both(self) -> tuple[Camera, Camera]:
        return self.front, self.rear
