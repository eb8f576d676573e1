"""The one pinhole camera that policies know, whatever device or mode the pixels came from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from visloco.runtime.records import IMAGE_HEIGHT, IMAGE_WIDTH


class Intrinsics(NamedTuple):
    """Pixel (u, v) looks along ((u - cx) / fx, (v - cy) / fy, 1): x right, y down, z ahead."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float


class DepthFrame(NamedTuple):
    """A frame as a device or the simulator delivers it."""

    time_s: float  # of capture, on the backend's clock
    depth: NDArray[np.uint16]  # along the optical axis; 0 where unknown
    scale_m: float  # metres in one unit of `depth`
    intrinsics: Intrinsics


# 76° × 57°: inside the view of every D435 mode, and clear of the invalid band of the 16:9 ones.
MODEL = Intrinsics(IMAGE_WIDTH, IMAGE_HEIGHT, fx=20.5, fy=22.2, cx=15.5, cy=11.5)
MAX_DEPTH_M = 3.0
