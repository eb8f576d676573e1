"""Tells what hangs over the ground from the ground itself, so that pictures can show both."""

import math

import numpy as np
from numpy.typing import NDArray

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Records
from visloco.runtime.vectors import Vec, vec
from visloco.sim_backend.terrain.boxes import FLOOR, Box, half_spans_m
from visloco.sim_backend.terrain.ground import Terrain, surface_below

LEAST_ROOM_M = 0.15


def hangs_overhead(boxes: Records[Box], terrain: Terrain) -> NDArray[np.bool_]:
    """For each box, whether it has air below it and then ground. The floor is no ground to walk on."""
    undersides_m = boxes["centre_m"] - half_spans_m(boxes) * (0, 0, 1)
    rooms_m = np.empty(len(boxes))
    _measure_rooms(rooms_m, undersides_m, terrain)
    return rooms_m > LEAST_ROOM_M


@kernel
def _measure_rooms(rooms_m: Floats, undersides_m: Floats, terrain: Terrain) -> None:
    for index in range(len(rooms_m)):
        # A box may be sunk a little way into the one that bears it.
        below = surface_below(terrain, vec(undersides_m[index]) + Vec(0.0, 0.0, 0.01))
        is_ground = below.box != FLOOR and math.isfinite(below.height_m)
        rooms_m[index] = undersides_m[index, 2] - below.height_m if is_ground else 0.0
