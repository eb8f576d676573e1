"""A window that mirrors the truth of either engine. It takes no part, so a run is the same without it."""

import contextlib
import os

import numpy as np

from visloco.runtime.errors import InputError
from visloco.sim_backend.physics.bullet.library import pybullet, silenced
from visloco.sim_backend.physics.bullet.robots import Body, RobotModel
from visloco.sim_backend.physics.bullet.shapes import box_turn_xyzw, field_mesh
from visloco.sim_backend.terrain.boxes import FLOOR, Box
from visloco.sim_backend.terrain.height_field import HeightField
from visloco.sim_backend.terrain.surroundings import Surroundings
from visloco.sim_backend.truth import Truth

FRAME_S = 1 / 30
FIELD_SHOWN_M = 2.0  # A height field appears within this distance of the robot, and then stays.
FLOOR_RGBA, GROUND_RGBA = (0.2, 0.22, 0.26, 1.0), (0.8, 0.76, 0.68, 1.0)
VIEW_DISTANCE_M, VIEW_YAW_DEG, VIEW_PITCH_DEG = 1.8, 25, -25
CAMERA_VIEW = slice(8, 11)  # The yaw, pitch and distance in PyBullet's description of its camera.


def check_display() -> None:
    """PyBullet ends the whole process when it finds no display."""
    if not os.environ.get("DISPLAY"):
        raise InputError("--gui needs an X display, and DISPLAY is not set")


class Window:
    def __init__(self, model: RobotModel) -> None:
        check_display()
        with silenced(1):
            self._client = client = pybullet.connect(pybullet.GUI)
        pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, 0, physicsClientId=client)
        pybullet.resetDebugVisualizerCamera(VIEW_DISTANCE_M, VIEW_YAW_DEG, VIEW_PITCH_DEG, (0, 0, 0), client)
        self._robot = Body(client, model)
        self._boxes: dict[int, int] = {}  # From a box's index in the course to its body.
        self._places_m: dict[int, list[float]] = {}
        self._tiles: set[tuple[int, tuple[int, int]]] = set()
        self._due_s = 0.0

    def show(self, truth: Truth, surroundings: Surroundings) -> None:
        if truth.time_s < self._due_s:
            return
        self._due_s += FRAME_S
        with contextlib.suppress(pybullet.error):  # The run goes on after the window is closed.
            self._show_robot(truth)
            self._show_boxes(surroundings)
            self._show_fields(surroundings)

    def close(self) -> None:
        with silenced(1), contextlib.suppress(pybullet.error):
            pybullet.disconnect(self._client)

    def _show_robot(self, truth: Truth) -> None:
        """The camera follows the robot from wherever the viewer has turned it."""
        self._robot.show(truth.position_m, truth.quaternion, truth.joint_rad)
        yaw_deg, pitch_deg, distance_m = pybullet.getDebugVisualizerCamera(self._client)[CAMERA_VIEW]
        pybullet.resetDebugVisualizerCamera(distance_m, yaw_deg, pitch_deg, truth.position_m, self._client)

    def _show_boxes(self, surroundings: Surroundings) -> None:
        seen = dict(zip(surroundings.seen.tolist(), surroundings.terrain.boxes, strict=True))
        for index in self._boxes.keys() - seen.keys():
            pybullet.removeBody(self._boxes.pop(index), physicsClientId=self._client)
            del self._places_m[index]
        for index, box in seen.items():
            self._show_box(index, box)

    def _show_box(self, index: int, box: Box) -> None:
        if index not in self._boxes:
            colour = FLOOR_RGBA if index == FLOOR else GROUND_RGBA
            self._boxes[index] = self._add(
                shapeType=pybullet.GEOM_BOX, halfExtents=box.size_m / 2, rgbaColor=colour
            )
        if self._places_m.get(index) != (centre_m := box.centre_m.tolist()):
            self._places_m[index] = centre_m
            pybullet.resetBasePositionAndOrientation(
                self._boxes[index], centre_m, box_turn_xyzw(box), self._client
            )

    def _show_fields(self, surroundings: Surroundings) -> None:
        floor_z_m = surroundings.course.boxes[FLOOR].centre_m[2]
        for number, field in enumerate(surroundings.course.height_fields):
            for key, tile in field.tiles(surroundings.centre_m, FIELD_SHOWN_M).items():
                if (number, key) not in self._tiles:
                    self._tiles.add((number, key))
                    mesh = field_mesh(tile, floor_z_m)
                    self._add(**mesh, normals=_normals(tile, len(mesh["vertices"])), rgbaColor=GROUND_RGBA)

    def _add(self, **shape: object) -> int:
        visual = pybullet.createVisualShape(**shape, physicsClientId=self._client)
        body: int = pybullet.createMultiBody(baseVisualShapeIndex=visual, physicsClientId=self._client)
        return body


def _normals(field: HeightField, vertices: int) -> list[list[float]]:
    """Without them a height field is drawn in one flat shade. The vertices under its walls come last."""
    normals = np.tile([0.0, 0.0, 1.0], (vertices, 1))
    for axis in range(2):
        normals[: field.heights_m.size, axis] = -np.gradient(field.heights_m, field.cell_m, axis=axis).ravel()
    unit: list[list[float]] = (normals / np.linalg.norm(normals, axis=1, keepdims=True)).tolist()
    return unit
