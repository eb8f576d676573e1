"""A small depth-buffered painter of flat-shaded boxes and dots, seen without perspective."""

import itertools
import math

import cv2
import numpy as np
from numpy.typing import NDArray

from visloco.runtime.record_types import Floats

Colour = tuple[int, int, int]
Picture = NDArray[np.uint8]

OVERSAMPLING = 2
_FROM_RAD, _ABOVE_RAD = math.radians(-108), math.radians(27)  # from the robot's right, and a little behind
_TO_EYE = np.array(
    [
        math.cos(_FROM_RAD) * math.cos(_ABOVE_RAD),
        math.sin(_FROM_RAD) * math.cos(_ABOVE_RAD),
        math.sin(_ABOVE_RAD),
    ]
)
_RIGHT = np.array([-math.sin(_FROM_RAD), math.cos(_FROM_RAD), 0.0])
_VIEW = np.array([_RIGHT, np.cross(_RIGHT, _TO_EYE), _TO_EYE])  # right, down, nearness
_LIGHT = np.array([0.15, -0.35, 0.92])
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


class Canvas:
    def __init__(self, size: tuple[int, int], width_m: float, centre_m: Floats, background: Colour) -> None:
        self._size, self._centre_m = size, centre_m
        self._pixels = np.multiply(size, OVERSAMPLING)
        self._scale = self._pixels[0] / width_m
        self._picture = np.full((*self._pixels[::-1], 3), background, np.uint8)
        self._nearness = np.full(self._pixels[::-1], -np.inf, np.float32)

    def box(self, centre_m: Floats, rotation: Floats, size_m: Floats, colour: Colour) -> None:
        half_axes_m = rotation.T * np.reshape(size_m, (3, 1)) / 2
        for axis, sign in itertools.product(range(3), (-1, 1)):
            if (normal := sign * rotation[:, axis]) @ _TO_EYE > 0.02:
                corners_m = centre_m + sign * half_axes_m[axis] + _SQUARE @ np.delete(half_axes_m, axis, 0)
                self._face(
                    self._project(corners_m),
                    _VIEW @ normal,
                    np.multiply(colour, 0.66 + 0.34 * normal @ _LIGHT),
                )

    def dots(self, points_m: Floats, radius_m: float, colour: Colour) -> None:
        """Each is drawn whole if its front is in sight."""
        for x, y, nearness in self._project(points_m).tolist():
            radius = radius_m * self._scale
            in_picture = 0 <= x < self._pixels[0] and 0 <= y < self._pixels[1]
            if in_picture and nearness + radius + 0.03 * self._scale > self._nearness[int(y), int(x)]:
                cv2.circle(self._picture, (int(x), int(y)), round(radius), colour, cv2.FILLED)

    def picture(self) -> Picture:
        """RGB."""
        return np.asarray(cv2.resize(self._picture, self._size, interpolation=cv2.INTER_AREA), np.uint8)

    def _project(self, points_m: Floats) -> Floats:
        return np.asarray((points_m - self._centre_m) @ _VIEW.T * self._scale + (*self._pixels / 2, 0))

    def _face(self, corners: Floats, normal: Floats, colour: Floats) -> None:
        low = np.floor(corners[:, :2].min(axis=0)).clip(0, self._pixels).astype(int)
        high = np.ceil(corners[:, :2].max(axis=0) + 1).clip(0, self._pixels).astype(int)
        if (high <= low).any():
            return
        inside = np.zeros((high - low)[::-1], np.uint8)
        cv2.fillConvexPoly(inside, np.rint(corners[:, :2] - low).astype(np.int32), (1,))
        window = np.s_[low[1] : high[1], low[0] : high[0]]
        y, x = np.ogrid[window]
        nearness = (normal @ corners[0] - normal[0] * x - normal[1] * y) / normal[2]
        shown = (inside > 0) & (nearness > self._nearness[window])
        np.copyto(self._nearness[window], nearness, where=shown, casting="same_kind")
        self._picture[window][shown] = colour
