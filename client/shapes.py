"""The geometry that the viewer and the plot share."""

import numpy as np

from visloco.runtime.bus.rings import GroundMap, ScoreMap
from visloco.runtime.bus.topics import UNSEEN_MM
from visloco.runtime.record_types import Floats, Records
from visloco.runtime.records import State

LEG_COLOURS = ("#d55e00", "#0072b2", "#e69f00", "#56b4e9")  # Right legs are warm, and front legs dark.


def turned(xy: Floats, angle_rad: Floats | float) -> Floats:
    """Pairs along the last axis, turned to the left."""
    result = (xy[..., 0] + 1j * xy[..., 1]) * np.exp(1j * angle_rad)
    return np.stack([result.real, result.imag], axis=-1)


def heading_velocity_mps(states: Records[State]) -> Floats:
    """The speeds forward and to the left."""
    return turned(states["velocity_odom_mps"], -states["rpy_rad"][:, 2])


def ground_points(ground: GroundMap) -> Floats:
    """The seen cells of a `ground` map, as rows of x, y and z in the odometry frame."""
    seen = ground.height_mm != UNSEEN_MM
    places_m = (np.argwhere(seen) + 0.5) * ground.cell_m
    return np.asarray(np.column_stack([places_m, ground.height_mm[seen] / 1000]) + ground.corner_odom_m)


def patch_points(scores: ScoreMap) -> Floats:
    """Each cell of each leg's patch, in the odometry frame. An unseen one is level with the centre."""
    heights_mm = scores.height_mm
    cells = np.moveaxis(np.indices(heights_mm.shape[1:]), 0, -1) - np.array(heights_mm.shape[1:]) // 2
    points_m = np.empty((*heights_mm.shape, 3))
    points_m[..., :2] = turned(cells * scores.cell_m, scores.yaw_rad)
    points_m[..., 2] = np.where(heights_mm == UNSEEN_MM, 0, heights_mm) / 1000
    return np.asarray(points_m + scores.centre_odom_m[:, None, None])
