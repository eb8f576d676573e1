"""Settings of the depth cameras."""

from itertools import combinations
from pathlib import Path
from typing import Literal

from pydantic import model_validator

from visloco.runtime.config.d435 import DEFAULT_MODE, MODES, DepthMode
from visloco.runtime.robot.description import Mount
from visloco.runtime.toml_schema import Section

ModeName = Literal["424x240", "480x270", "640x360", "640x480", "848x480", "1280x720"]

STAIR_CLEARANCE_M = 0.24  # how near below the body's origin a stair comes


class Camera(Mount):
    """What the settings leave out of a mount comes from the robot's file."""

    enabled: bool = True
    serial: str | None = None  # as the RealSense SDK gives it
    mode: ModeName = "480x270"
    recording: Path | None = None  # a .bag or .db3 that plays in a loop in place of the camera
    feed: Path | None = None  # the emulator's socket, in place of the camera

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


class Cameras(Section):
    front: Camera
    rear: Camera | None = None
    left: Camera | None = None
    right: Camera | None = None

    @model_validator(mode="after")
    def _check(self) -> "Cameras":
        if not self.front.enabled:
            raise ValueError("the front camera cannot be turned off")
        for (name, one), (other_name, other) in combinations(self.mounted().items(), 2):
            if one.serial and one.serial == other.serial:
                raise ValueError(f"{name} and {other_name} have the same serial, {one.serial!r}")
        return self

    def mounted(self) -> dict[str, Camera]:
        """The cameras in use, by name. Every list of images, frames or mounts has this order."""
        return {name: camera for name, camera in self if camera is not None and camera.enabled}
