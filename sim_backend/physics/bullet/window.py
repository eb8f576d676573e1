"""A window on the simulation. It mirrors the physics and takes no part, so a run is the same without it."""

import contextlib
import math
import os

from visloco.runtime.errors import InputError
from visloco.runtime.legacy_records import AnyRecord
from visloco.sim_backend.physics.bullet.library import pybullet, silenced
from visloco.sim_backend.physics.bullet.robots import JOINTS, Body, RobotModel, load_robot
from visloco.sim_backend.physics.bullet.scenery import Scenery
from visloco.sim_backend.terrain.boxes import FLOOR

FRAME_S = 1 / 30
FLOOR_RGBA, BOX_RGBA = (0.2, 0.22, 0.26, 1.0), (0.8, 0.76, 0.68, 1.0)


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
        pybullet.resetDebugVisualizerCamera(1.8, 25, -25, (0, 0, 0), client)
        self._robot = load_robot(client, model).id
        self._bodies: dict[int, int] = {}
        self._places_m: dict[int, list[float]] = {}
        self._due_s = 0.0

    def show(self, time_s: float, body: Body, scenery: Scenery) -> None:
        if time_s >= self._due_s:
            self._due_s += FRAME_S
            with contextlib.suppress(pybullet.error):  # the window was closed; the run goes on
                self._show_robot(body)
                for index, box in zip(scenery.seen.tolist(), scenery.boxes, strict=True):
                    self._show_box(index, box)

    def close(self) -> None:
        with silenced(1), contextlib.suppress(pybullet.error):
            pybullet.disconnect(self._client)

    def _show_robot(self, body: Body) -> None:
        client = self._client
        position_m, turn_xyzw = pybullet.getBasePositionAndOrientation(body.id, body.client)
        angles_rad = [state[:1] for state in pybullet.getJointStates(body.id, JOINTS, body.client)]
        pybullet.resetBasePositionAndOrientation(self._robot, position_m, turn_xyzw, client)
        pybullet.resetJointStatesMultiDof(self._robot, JOINTS, angles_rad, physicsClientId=client)
        yaw_deg, pitch_deg, distance_m = pybullet.getDebugVisualizerCamera(client)[8:11]  # the viewer's own
        pybullet.resetDebugVisualizerCamera(distance_m, yaw_deg, pitch_deg, position_m, client)

    def _show_box(self, index: int, box: AnyRecord) -> None:
        client, centre_m = self._client, box["centre_m"].tolist()
        if index not in self._bodies:
            shape = pybullet.createVisualShape(
                pybullet.GEOM_BOX,
                halfExtents=box["size_m"] / 2,
                rgbaColor=FLOOR_RGBA if index == FLOOR else BOX_RGBA,
                physicsClientId=client,
            )
            self._bodies[index] = pybullet.createMultiBody(baseVisualShapeIndex=shape, physicsClientId=client)
        if self._places_m.get(index) != centre_m:
            self._places_m[index] = centre_m
            turn_xyzw = (0.0, 0.0, math.sin(box["yaw_rad"] / 2), math.cos(box["yaw_rad"] / 2))
            pybullet.resetBasePositionAndOrientation(self._bodies[index], centre_m, turn_xyzw, client)
