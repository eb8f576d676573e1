"""The D435's depth modes, as far as they are known without asking a device."""

from typing import NamedTuple

from visloco.runtime.pinhole import Intrinsics

BASELINE_M = 0.05
DEPTH_UNIT_M = 0.001
RATE_HZ = 30


class DepthMode(NamedTuple):
    width: int
    height: int
    focal_px: float
    min_range_m: float

    @property
    def name(self) -> str:
        return f"{self.width}x{self.height}"

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    def intrinsics(self) -> Intrinsics:
        centre = (self.width - 1) / 2, (self.height - 1) / 2
        return Intrinsics(self.width, self.height, self.focal_px, self.focal_px, *centre)


MODES = {
    mode.size: mode
    for mode in (
        DepthMode(424, 240, 210.0, 0.105),
        DepthMode(480, 270, 238.0, 0.120),
        DepthMode(640, 360, 318.0, 0.150),
        DepthMode(640, 480, 381.0, 0.175),
        DepthMode(848, 480, 421.0, 0.195),
        DepthMode(1280, 720, 635.0, 0.280),
    )
}
DEFAULT_MODE = MODES[480, 270]


def nominal_intrinsics(width: int, height: int) -> Intrinsics:
    """For an image that carries none. One of an odd size gets a 16:9 mode's view, stretched to fit."""
    if (width, height) in MODES:
        return MODES[width, height].intrinsics()
    across, down = (DEFAULT_MODE.focal_px / side for side in DEFAULT_MODE.size)
    return Intrinsics(width, height, across * width, down * height, (width - 1) / 2, (height - 1) / 2)
