"""The ground that the robot can touch, as bodies in PyBullet."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from visloco.runtime.record_types import Floats
from visloco.sim_backend.physics.bullet.library import pybullet
from visloco.sim_backend.physics.bullet.shapes import box_turn_xyzw, field_mesh
from visloco.sim_backend.physics.friction import GroundFriction
from visloco.sim_backend.physics.rails import RIDER_MASS_KG, Rail, rail_of
from visloco.sim_backend.terrain.boxes import FLOOR, Box
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.terrain.height_field import HeightField
from visloco.sim_backend.terrain.surroundings import Surroundings

TERRAIN_GROUP, ROBOT_GROUP = 2, 1  # These are Bullet's own bits for static and dynamic bodies.
BASE, RIDER = -1, 0  # The link that collides, in a still body and in one on a rail.
RAIL_FORCE_N = 1e8

TileKey = tuple[int, int, int]  # A height field's number, and the tile's first row and column.


class Piece(NamedTuple):
    body: int
    link: int
    own_friction: float


class Scenery:
    def __init__(self, client: int, friction: float) -> None:
        self._client, self._friction = client, GroundFriction(friction)
        self._boxes: dict[int, Piece] = {}  # The key is the box's index in the course.
        self._tiles: dict[TileKey, Piece] = {}
        self._rails: dict[int, Rail] = {}  # The key is the body.
        self._shapes: dict[Hashable, int] = {}  # PyBullet cannot free a shape that a body has used.

    def load(self, surroundings: Surroundings, position_m: Floats, time_s: float) -> None:
        course, boxes = surroundings.course, set(surroundings.touchable.tolist())
        tiles = {
            (number, *key): tile
            for number, field in enumerate(course.height_fields)
            for key, tile in field.tiles(position_m, surroundings.touch_m).items()
        }
        self._remove(self._boxes.pop(index) for index in sorted(self._boxes.keys() - boxes))
        self._remove(self._tiles.pop(key) for key in sorted(self._tiles.keys() - tiles.keys()))
        for index in sorted(boxes - self._boxes.keys()):
            self._boxes[index] = self._add_box(course, index, time_s)
        for key in sorted(tiles.keys() - self._tiles.keys()):
            self._tiles[key] = self._add_tile(key, tiles[key], course.boxes[FLOOR].centre_m[2])

    def drive(self, time_s: float) -> None:
        """Aim the moving boxes before each physics step. Any less often, and they shake feet loose."""
        for body, rail in self._rails.items():
            aim = rail.offset_m(time_s), rail.speed_mps(time_s), RAIL_FORCE_N
            pybullet.setJointMotorControl2(
                body, RIDER, pybullet.POSITION_CONTROL, *aim, physicsClientId=self._client
            )

    def set_friction(self, friction: float) -> None:
        self._friction = GroundFriction(friction, everywhere=True)
        for piece in (*self._boxes.values(), *self._tiles.values()):
            self._with_friction(piece)

    def _remove(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            self._rails.pop(piece.body, None)
            pybullet.removeBody(piece.body, physicsClientId=self._client)

    def _add_box(self, course: Course, index: int, time_s: float) -> Piece:
        box, rail = course.boxes[index], rail_of(course, index)
        if index not in self._shapes:
            self._shapes[index] = pybullet.createCollisionShape(
                pybullet.GEOM_BOX, halfExtents=box.size_m / 2, physicsClientId=self._client
            )
        if rail is None:
            body = self._add_still(self._shapes[index], box.centre_m.tolist(), box_turn_xyzw(box))
            return self._with_friction(Piece(body, BASE, box.friction))
        body = self._add_rider(self._shapes[index], box, rail)
        pybullet.resetJointState(body, RIDER, rail.offset_m(time_s), physicsClientId=self._client)
        self._rails[body] = rail
        return self._with_friction(Piece(body, RIDER, box.friction))

    def _add_tile(self, key: TileKey, tile: HeightField, floor_z_m: float) -> Piece:
        if key not in self._shapes:
            mesh = field_mesh(tile, floor_z_m)
            self._shapes[key] = pybullet.createCollisionShape(**mesh, physicsClientId=self._client)
        body = self._add_still(self._shapes[key], [0.0, 0.0, 0.0], (0.0, 0.0, 0.0, 1.0))
        return self._with_friction(Piece(body, BASE, tile.friction))

    def _add_still(self, shape: int, position_m: list[float], turn_xyzw: tuple[float, ...]) -> int:
        body: int = pybullet.createMultiBody(
            baseCollisionShapeIndex=shape,
            basePosition=position_m,
            baseOrientation=turn_xyzw,
            useMaximalCoordinates=True,  # This makes a plain rigid body, which the solver never visits.
            physicsClientId=self._client,
        )
        return body

    def _add_rider(self, shape: int, box: Box, rail: Rail) -> int:
        body: int = pybullet.createMultiBody(
            basePosition=box.centre_m,
            baseOrientation=box_turn_xyzw(box),
            linkMasses=[RIDER_MASS_KG],
            linkCollisionShapeIndices=[shape],
            linkVisualShapeIndices=[-1],
            linkPositions=[(0, 0, 0)],
            linkOrientations=[(0, 0, 0, 1)],
            linkInertialFramePositions=[(0, 0, 0)],
            linkInertialFrameOrientations=[(0, 0, 0, 1)],
            linkParentIndices=[0],
            linkJointTypes=[pybullet.JOINT_PRISMATIC],
            linkJointAxis=[rail.axis],
            physicsClientId=self._client,
        )
        pybullet.setCollisionFilterGroupMask(
            body, RIDER, TERRAIN_GROUP, ROBOT_GROUP, physicsClientId=self._client
        )
        return body

    def _with_friction(self, piece: Piece) -> Piece:
        friction = self._friction.of(piece.own_friction)
        pybullet.changeDynamics(
            piece.body, piece.link, lateralFriction=friction, physicsClientId=self._client
        )
        return piece
