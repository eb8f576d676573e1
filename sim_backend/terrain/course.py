"""A course: boxes to walk on, the floor below them, and where it ends."""

from dataclasses import dataclass

import numpy as np

from visloco.runtime.legacy_records import AnyRecords, floats, layout
from visloco.runtime.record_types import Floats
from visloco.sim_backend.truth import BOX

FLOOR = 0  # its index in every array of boxes
FLOOR_DEPTH_M = (0.5, 2.0)  # below the lowest top
FLOOR_MARGIN_M = 20.0

MOTION = layout(amplitude_m=floats(3), frequency_hz=float, phase_rad=float)


@dataclass(frozen=True, eq=False)
class Course:
    name: str
    boxes: AnyRecords  # BOX, at rest; the floor comes first
    finish_x: float
    motion: AnyRecords | None = None  # MOTION, one for each box
    marks_x: tuple[float, ...] = ()  # lines that are scored leg by leg
    hazard_x: float | None = None  # where an impassable course cannot be passed

    def boxes_at(self, time_s: float) -> AnyRecords:
        if self.motion is None:
            return self.boxes
        boxes = self.boxes.copy()
        boxes["centre_m"] += swing(self.motion, time_s)[:, None] * self.motion["amplitude_m"]
        return boxes


def swing(motion: AnyRecords, time_s: float) -> Floats:
    """How far along its amplitude each box is, from -1 to 1."""
    return np.asarray(np.sin(2 * np.pi * time_s * motion["frequency_hz"] + motion["phase_rad"]))


def tops_m(boxes: AnyRecords) -> Floats:
    return np.asarray(boxes["centre_m"][:, 2] + boxes["size_m"][:, 2] / 2)


def with_floor(boxes: AnyRecords, floor_z_m: float) -> AnyRecords:
    """Put a floor under all of `boxes`, first in the array."""
    reach_m = np.hypot(*boxes["size_m"][:, :2].T)[:, None] / 2 + FLOOR_MARGIN_M
    low_m = (boxes["centre_m"][:, :2] - reach_m).min(axis=0)
    high_m = (boxes["centre_m"][:, :2] + reach_m).max(axis=0)
    floor = ((*(low_m + high_m) / 2, floor_z_m - 0.5), (*(high_m - low_m), 1.0), 0.0)
    return np.concatenate([np.array([floor], BOX), boxes])


def distances_m(boxes: AnyRecords, point_m: Floats) -> Floats:
    """From a point to each box, seen from above; 0 over it."""
    dx_m, dy_m = (point_m[:2] - boxes["centre_m"][:, :2]).T
    cos, sin = np.cos(boxes["yaw_rad"]), np.sin(boxes["yaw_rad"])
    along_m = np.abs(cos * dx_m + sin * dy_m) - boxes["size_m"][:, 0] / 2
    across_m = np.abs(cos * dy_m - sin * dx_m) - boxes["size_m"][:, 1] / 2
    return np.asarray(np.hypot(np.maximum(along_m, 0), np.maximum(across_m, 0)))
