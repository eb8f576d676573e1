"""The ground near the robot, as part of a MuJoCo model.

A model cannot gain shapes, so it is compiled anew when the robot nears the end of what it holds.
"""

import math
from typing import Any

import mujoco
import numpy as np

from visloco.runtime.record_types import Floats, Integers
from visloco.sim_backend.physics.rails import RIDER_MASS_KG, Rail, rail_of
from visloco.sim_backend.terrain.boxes import FLOOR, Box, distances_m
from visloco.sim_backend.terrain.height_field import HeightField
from visloco.sim_backend.terrain.surroundings import Surroundings

SPARE_M = 1.0  # The model holds this much more than the robot can touch, so that it lasts for a while.
MAX_SPARE_BOXES = 300  # On denser ground, spare boxes slow each step by more than they save.
LEAST_RELIEF_M = 1e-6  # MuJoCo refuses a height field that has no height.
GROUND = {"contype": 0, "conaffinity": 1}  # The ground collides only with the robot.


class Scenery:
    """A model of the robot with the ground around one place."""

    def __init__(self, robot_spec: Any, surroundings: Surroundings, position_m: Floats) -> None:
        self._course = course = surroundings.course
        self._centre_m = position_m.copy()
        self._boxes = _choose_boxes(surroundings, position_m)
        self.rails: list[Rail] = []  # Their joints follow the robot's, in this order.
        spec = robot_spec.copy()
        shapes = [
            (self._add_box(spec, index), course.boxes[index].friction) for index in self._boxes.tolist()
        ]
        for number, field in enumerate(course.height_fields):
            if part := field.window(position_m, surroundings.touch_m + SPARE_M):
                geom = _add_field(spec, f"field{number}", part, course.boxes[FLOOR].centre_m[2])
                shapes.append((geom, field.friction))
        self.model = spec.compile()
        self.own_frictions: dict[int, float] = {geom.id: friction for geom, friction in shapes}

    def covers(self, surroundings: Surroundings, position_m: Floats) -> bool:
        """Whether this model still holds all the ground that the robot can touch."""
        if surroundings.course is not self._course:
            return False
        if self._course.height_fields and math.dist(position_m[:2], self._centre_m[:2]) > SPARE_M:
            return False
        none_is_gone = np.isin(self._boxes, surroundings.seen).all()
        return bool(none_is_gone and np.isin(surroundings.touchable, self._boxes).all())

    def _add_box(self, spec: Any, index: int) -> Any:
        box, rail = self._course.boxes[index], rail_of(self._course, index)
        shape = {"type": mujoco.mjtGeom.mjGEOM_BOX, "size": box.size_m / 2, **GROUND}
        if rail is None:
            return spec.worldbody.add_geom(pos=box.centre_m, quat=_quaternion(box), **shape)
        rider = spec.worldbody.add_body(pos=box.centre_m, quat=_quaternion(box), gravcomp=1.0)
        rider.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=rail.axis)
        self.rails.append(rail)
        return rider.add_geom(mass=RIDER_MASS_KG, **shape)


def _choose_boxes(surroundings: Surroundings, position_m: Floats) -> Integers:
    near = distances_m(surroundings.terrain.boxes, position_m) < surroundings.touch_m + SPARE_M
    if near.sum() > len(surroundings.touchable) + MAX_SPARE_BOXES:
        return surroundings.touchable
    return np.union1d(surroundings.seen[near], surroundings.touchable)


def _quaternion(box: Box) -> Floats:
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, box.rotation.ravel())
    return quaternion


def _add_field(spec: Any, name: str, field: HeightField, floor_z_m: float) -> Any:
    """MuJoCo's rows run along y. It scales the heights to run from 0 to the third of its sizes."""
    low_m, high_m = field.bounds_m
    (length_m, width_m, relief_m), (x_m, y_m, _) = high_m - low_m, (low_m + high_m) / 2
    rows, columns = field.heights_m.T.shape
    size_m = length_m / 2, width_m / 2, max(relief_m, LEAST_RELIEF_M), low_m[2] - floor_z_m
    heights_m = (field.heights_m - field.heights_m.min()).T.ravel()
    spec.add_hfield(name=name, size=size_m, nrow=rows, ncol=columns, userdata=heights_m)
    return spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname=name, pos=(x_m, y_m, low_m[2]), **GROUND
    )
