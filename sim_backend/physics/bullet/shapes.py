"""Boxes and height fields in the forms that PyBullet takes."""

import math
from typing import Any

import numpy as np

from visloco.sim_backend.physics.bullet.library import pybullet
from visloco.sim_backend.terrain.boxes import Box
from visloco.sim_backend.terrain.height_field import HeightField


def box_turn_xyzw(box: Box) -> tuple[float, ...]:
    if box.roll_rad == box.pitch_rad == 0:
        return 0.0, 0.0, math.sin(box.yaw_rad / 2), math.cos(box.yaw_rad / 2)
    return tuple(pybullet.getQuaternionFromEuler((box.roll_rad, box.pitch_rad, box.yaw_rad)))


def field_mesh(field: HeightField, floor_z_m: float) -> dict[str, Any]:
    """The arguments for a shape with the field's own triangles, and walls from its rim down to the floor."""
    vertices_m, triangles = field.mesh()
    grid = np.arange(len(vertices_m)).reshape(field.heights_m.shape)
    rim = np.concatenate([grid[:-1, 0], grid[-1, :-1], grid[:0:-1, -1], grid[0, :0:-1]])
    base_m = vertices_m[rim]
    base_m[:, 2] = floor_z_m
    base = len(vertices_m) + np.arange(len(rim))
    next_rim, next_base = np.roll(rim, -1), np.roll(base, -1)
    walls = np.column_stack([rim, base, next_base, rim, next_base, next_rim])
    return {
        "shapeType": pybullet.GEOM_MESH,
        "vertices": np.vstack([vertices_m, base_m]).tolist(),
        "indices": [*triangles.ravel().tolist(), *walls.ravel().tolist()],
    }
