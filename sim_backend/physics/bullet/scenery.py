"""The part of a course that is near the robot, so that a long course costs no more than a short one."""

import math

import numpy as np

from visloco.runtime.legacy_records import AnyRecords
from visloco.runtime.record_types import Floats
from visloco.sim_backend.physics.bullet.library import pybullet
from visloco.sim_backend.physics.motors import PHYSICS_STEP_S
from visloco.sim_backend.terrain.boxes import FLOOR, distances_m
from visloco.sim_backend.terrain.course import Course

REFRESH_M = 0.2  # of travel between two looks at the whole course
TOUCH_M = 0.85 + REFRESH_M  # a stretched leg, and a moving box's swing
SIGHT_M = 4.2 + REFRESH_M  # the corner of an image at 3 m of depth, and the camera's offset
SLIDER_MASS_KG = 1e4
TERRAIN_GROUP, ROBOT_GROUP = 2, 1  # Bullet's own bits for static and dynamic bodies


class Scenery:
    boxes: AnyRecords  # those in sight, where they are now

    def __init__(self, client: int, course: Course, friction: float, start_s: float) -> None:
        self._client, self._course, self._friction = client, course, friction
        self._bodies: dict[int, int] = {}  # by index in the course
        self._sliders: dict[int, int] = {}  # those of them that move
        self._shapes: dict[int, int] = {}  # PyBullet cannot free a shape that a body has used
        self._refresh(np.zeros(3), start_s)

    def follow(self, position_m: Floats, time_s: float) -> None:
        """Bring `boxes` to this place and instant."""
        x_m, y_m, _ = position_m.tolist()
        if math.hypot(x_m - self._centre_m[0], y_m - self._centre_m[1]) > REFRESH_M:
            self._refresh(position_m, time_s)
        self.boxes = self._nearby.boxes_at(time_s)

    def drive(self, time_s: float) -> None:
        """Aim the moving boxes before each physics step. Any less often, and they shake feet loose."""
        for index, body in self._sliders.items():
            offset_m = self._offset_m(index, time_s)
            speed_mps = (self._offset_m(index, time_s + PHYSICS_STEP_S) - offset_m) / PHYSICS_STEP_S
            pybullet.setJointMotorControl2(
                body, 0, pybullet.POSITION_CONTROL, offset_m, speed_mps, 1e8, physicsClientId=self._client
            )

    def set_friction(self, friction: float) -> None:
        self._friction = friction
        for index, body in self._bodies.items():
            link = 0 if index in self._sliders else -1
            pybullet.changeDynamics(body, link, lateralFriction=friction, physicsClientId=self._client)

    def _refresh(self, position_m: Floats, time_s: float) -> None:
        course = self._course
        self._centre_m = position_m.tolist()
        distance_m = distances_m(course.boxes, position_m)
        distance_m[FLOOR] = 0.0
        self.seen = seen = np.flatnonzero(distance_m < SIGHT_M)  # where each of `boxes` is in the course
        motion = None if course.motion is None else course.motion[seen]
        self._nearby = Course(course.name, course.boxes[seen], course.finish_x, motion)
        self.boxes = self._nearby.boxes_at(time_s)
        wanted = set(np.flatnonzero(distance_m < TOUCH_M).tolist())
        for index in sorted(self._bodies.keys() - wanted):
            self._sliders.pop(index, None)
            pybullet.removeBody(self._bodies.pop(index), physicsClientId=self._client)
        for index in sorted(wanted - self._bodies.keys()):
            self._add(index, time_s)

    def _add(self, index: int, time_s: float) -> None:
        client, box, motion = self._client, self._course.boxes[index], self._course.motion
        if index not in self._shapes:
            self._shapes[index] = pybullet.createCollisionShape(
                pybullet.GEOM_BOX, halfExtents=box["size_m"] / 2, physicsClientId=client
            )
        turn_xyzw = (0.0, 0.0, math.sin(box["yaw_rad"] / 2), math.cos(box["yaw_rad"] / 2))
        if motion is not None and motion[index]["amplitude_m"].any():
            body, link = self._add_slider(index, motion[index]["amplitude_m"], turn_xyzw), 0
            pybullet.resetJointState(body, link, self._offset_m(index, time_s), physicsClientId=client)
            self._sliders[index] = body
        else:
            link = -1
            body = pybullet.createMultiBody(
                baseCollisionShapeIndex=self._shapes[index],
                basePosition=box["centre_m"],
                baseOrientation=turn_xyzw,
                useMaximalCoordinates=True,  # a plain rigid body, which the solver never visits
                physicsClientId=client,
            )
        pybullet.changeDynamics(body, link, lateralFriction=self._friction, physicsClientId=client)
        self._bodies[index] = body

    def _add_slider(self, index: int, amplitude_m: Floats, turn_xyzw: tuple[float, ...]) -> int:
        """A box on a driven rail. One that was merely put in place each tick would not carry a foot along."""
        turn = np.reshape(pybullet.getMatrixFromQuaternion(turn_xyzw), (3, 3))
        body: int = pybullet.createMultiBody(
            basePosition=self._course.boxes[index]["centre_m"],
            baseOrientation=turn_xyzw,
            linkMasses=[SLIDER_MASS_KG],
            linkCollisionShapeIndices=[self._shapes[index]],
            linkVisualShapeIndices=[-1],
            linkPositions=[(0, 0, 0)],
            linkOrientations=[(0, 0, 0, 1)],
            linkInertialFramePositions=[(0, 0, 0)],
            linkInertialFrameOrientations=[(0, 0, 0, 1)],
            linkParentIndices=[0],
            linkJointTypes=[pybullet.JOINT_PRISMATIC],
            linkJointAxis=[turn.T @ amplitude_m / np.linalg.norm(amplitude_m)],
            physicsClientId=self._client,
        )
        pybullet.setCollisionFilterGroupMask(
            body, 0, TERRAIN_GROUP, ROBOT_GROUP, physicsClientId=self._client
        )
        return body

    def _offset_m(self, index: int, time_s: float) -> float:
        """A moving box's place along its rail."""
        assert self._course.motion is not None
        amplitude_m, frequency_hz, phase_rad = self._course.motion[index].item()
        return math.hypot(*amplitude_m.tolist()) * math.sin(2 * math.pi * frequency_hz * time_s + phase_rad)
