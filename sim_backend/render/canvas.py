"""A small depth-buffered painter of flat-shaded triangles and dots, seen without perspective."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Floats32, Integers
from visloco.runtime.vectors import Vec, cross, dot, norm, vec
from visloco.sim_backend.terrain.boxes import CORNER_SIGNS

Colour = tuple[int, int, int]
Picture = NDArray[np.uint8]

OVERSAMPLING = 2
_FROM_RAD, _ABOVE_RAD = math.radians(-108), math.radians(27)  # From the course's right, and a little behind.
_TO_EYE = np.array(
    [
        math.cos(_FROM_RAD) * math.cos(_ABOVE_RAD),
        math.sin(_FROM_RAD) * math.cos(_ABOVE_RAD),
        math.sin(_ABOVE_RAD),
    ]
)
_RIGHT = np.array([-math.sin(_FROM_RAD), math.cos(_FROM_RAD), 0.0])
_VIEW = np.array([_RIGHT, np.cross(_RIGHT, _TO_EYE), _TO_EYE])  # Its rows are right, down and nearer.
_LIGHT = Vec(*(_VIEW @ (0.3, -0.35, 0.89)))
AMBIENT = 0.66
DOT_ALLOWANCE_M = 0.03  # A dot still shows if it lies this far behind a surface.

# Indices into a box's corners, which are in the order of CORNER_SIGNS.
_FACES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
_BOX_TRIANGLES = _FACES[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)


class Canvas:
    def __init__(self, size: tuple[int, int], width_m: float, centre_m: Floats, background: Colour) -> None:
        self._size, self._width_m, self._centre_m = size, width_m, centre_m
        self._pixels = np.multiply(size, OVERSAMPLING)
        self._scale = self._pixels[0] / width_m
        self._picture = np.full((*self._pixels[::-1], 3), background, np.uint8)
        self._nearness = np.full(self._pixels[::-1], -np.inf, np.float32)

    def layer(self) -> "Canvas":
        """An empty canvas with the same view, for `overlay`."""
        return Canvas(self._size, self._width_m, self._centre_m, (0, 0, 0))

    def overlay(self, layer: "Canvas", opacity: float, hidden_opacity: float) -> None:
        """Blend a layer in, with one opacity where it is in front and another where it is behind."""
        _blend(self._picture, self._nearness, layer._picture, layer._nearness, opacity, hidden_opacity)

    def triangles(self, vertices_m: Floats, triangles: Integers, colour: Colour) -> None:
        """A triangle shows from the side on which its corners run anticlockwise."""
        rgb = Vec(*map(float, colour))
        _paint(self._picture, self._nearness, self._project(vertices_m), np.ascontiguousarray(triangles), rgb)

    def boxes(self, corners_m: Floats, colour: Colour) -> None:
        """Each box has eight corners, in the order of CORNER_SIGNS."""
        firsts = len(CORNER_SIGNS) * np.arange(len(corners_m))[:, None, None]
        self.triangles(corners_m.reshape(-1, 3), (firsts + _BOX_TRIANGLES).reshape(-1, 3), colour)

    def box(self, centre_m: Floats, rotation: Floats, size_m: Floats, colour: Colour) -> None:
        self.boxes((centre_m + CORNER_SIGNS * size_m / 2 @ rotation.T)[None], colour)

    def dots(self, points_m: Floats, radius_m: float, colour: Colour) -> None:
        """Each is drawn whole if its front is in sight."""
        radius = radius_m * self._scale
        for x, y, nearness in self._project(points_m).tolist():
            in_picture = 0 <= x < self._pixels[0] and 0 <= y < self._pixels[1]
            front = nearness + radius + DOT_ALLOWANCE_M * self._scale
            if in_picture and front > self._nearness[int(y), int(x)]:
                cv2.circle(self._picture, (int(x), int(y)), round(radius), colour, cv2.FILLED)

    def picture(self) -> Picture:
        """Its channels are red, green and blue."""
        return np.asarray(cv2.resize(self._picture, self._size, interpolation=cv2.INTER_AREA), np.uint8)

    def _project(self, points_m: Floats) -> Floats:
        return np.asarray((points_m - self._centre_m) @ _VIEW.T * self._scale + (*self._pixels / 2, 0))


@kernel
def _paint(picture: Picture, nearness: Floats32, vertices: Floats, triangles: Integers, colour: Vec) -> None:
    for triangle in triangles:
        a, b, c = vec(vertices[triangle[0]]), vec(vertices[triangle[1]]), vec(vertices[triangle[2]])
        normal = cross(c - a, b - a)  # The picture's axes are left-handed.
        if normal.z > 0:
            brightness = AMBIENT + (1 - AMBIENT) * dot(normal, _LIGHT) / norm(normal)
            _fill(picture, nearness, a, b, c, normal, colour * brightness)


@kernel
def _fill(picture: Picture, nearness: Floats32, a: Vec, b: Vec, c: Vec, normal: Vec, colour: Vec) -> None:
    height, width = nearness.shape
    for y in range(max(math.ceil(min(a.y, b.y, c.y)), 0), min(math.floor(max(a.y, b.y, c.y)) + 1, height)):
        for x in range(max(math.ceil(min(a.x, b.x, c.x)), 0), min(math.floor(max(a.x, b.x, c.x)) + 1, width)):
            if _is_inside(a, b, x, y) and _is_inside(b, c, x, y) and _is_inside(c, a, x, y):
                near = a.z - (normal.x * (x - a.x) + normal.y * (y - a.y)) / normal.z
                if near > nearness[y, x]:
                    nearness[y, x] = near
                    picture[y, x, 0], picture[y, x, 1], picture[y, x, 2] = colour.x, colour.y, colour.z


@kernel
def _is_inside(start: Vec, end: Vec, x: int, y: int) -> bool:
    """Whether a pixel is on the inner side of one edge of a triangle."""
    return (end.x - start.x) * (y - start.y) - (end.y - start.y) * (x - start.x) <= 1e-6


@kernel
def _blend(
    picture: Picture,
    nearness: Floats32,
    layer: Picture,
    layer_nearness: Floats32,
    front: float,
    hidden: float,
) -> None:
    for y in range(nearness.shape[0]):
        for x in range(nearness.shape[1]):
            if math.isfinite(layer_nearness[y, x]):
                opacity = front if layer_nearness[y, x] > nearness[y, x] else hidden
                for channel in range(3):
                    picture[y, x, channel] = (
                        opacity * layer[y, x, channel] + (1 - opacity) * picture[y, x, channel]
                    )
                if opacity == 1:
                    nearness[y, x] = layer_nearness[y, x]
