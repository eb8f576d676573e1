"""Every kind of ground in `wild`, with sizes that run from trivial to impossible.

To add a kind, write a function that lays it from the path's end onward, and enter it in KINDS.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from visloco.sim_backend.terrain.boxes import Block
from visloco.sim_backend.terrain.generators.building import WALL_HEIGHT_M, WALL_M, flight, walled_flight
from visloco.sim_backend.terrain.generators.field import Range, blocks, boards, bumps, pallet, ramp
from visloco.sim_backend.terrain.generators.path import PATCH_CELL_M, Path

JITTER = (0.8, 1.2)  # Each stone and gap differs from the drawn size by such a factor.
SMALLEST_SHARE = 0.4  # The bumps, blocks, boards and clutter of one feature run from this share of its size.
RUBBLE_LEAN_M = 0.25  # A tilted block can lean so far over the ground before it.
SLAB_M = 0.05
POLE_HEIGHT_M = 1.2
CLUTTER_TILT_RAD = 0.5
ENDLESS_M = 30.0  # No walk gets this far.


def _stones(
    path: Path,
    width_m: float,
    length_m: float,
    stone_m: float,
    gap_m: float,
    rise_m: float = 0.0,
    scatter_m: float = 0.0,
    swing_m: float = 0.0,
    frequency_hz: float = 0.0,
) -> None:
    """Each row is up to `rise_m` above or below the last, and each stone is off by about `scatter_m`."""
    random, end_m = path.random, path.x_m + length_m
    columns = max(round((width_m + gap_m) / (stone_m + gap_m)), 1)
    wide_m = min(stone_m, width_m)
    while True:
        path.x_m += gap_m * random.uniform(*JITTER)
        path.z_m += random.uniform(-rise_m, rise_m)
        if path.x_m > end_m:
            return
        deep_m, shift = stone_m * random.uniform(*JITTER), random.uniform(-0.5, 0.5) * (columns > 2)
        for y_m in (np.arange(columns) - (columns - 1) / 2 + shift) * (stone_m + gap_m):
            path.place((path.x_m + deep_m / 2, y_m, path.z_m + random.normal(0, scatter_m)), deep_m, wide_m)
            if swing_m:
                _set_swinging(path, swing_m / 2, gap_m * JITTER[0] / 2, frequency_hz)
        path.x_m += deep_m


def _set_swinging(path: Path, amplitude_m: float, room_m: float, frequency_hz: float) -> None:
    """Swing the last top, either up and down or level, where it has `room_m`."""
    heading_rad, level_m = path.random.uniform(0, math.tau), min(amplitude_m, room_m)
    ways_m = [
        (0.0, 0.0, amplitude_m),
        (level_m * math.cos(heading_rad), level_m * math.sin(heading_rad), 0.0),
    ]
    path.swings[-1] = (ways_m[path.random.integers(2)], frequency_hz, path.random.uniform(0, math.tau))


def _break(path: Path, _width_m: float, gap_m: float = 0.0, rise_m: float = 0.0) -> None:
    path.x_m, path.z_m = path.x_m + gap_m, path.z_m + rise_m


def _gaps(path: Path, width_m: float, gap_m: float, stone_m: float) -> None:
    for _ in range(2):
        path.x_m += gap_m * path.random.uniform(*JITTER)
        path.lay(stone_m * path.random.uniform(*JITTER), width_m)
    path.x_m += gap_m * path.random.uniform(*JITTER)


def _stairs(path: Path, width_m: float, steps: float, riser_m: float, tread_m: float) -> None:
    flight(path, width_m, round(steps), riser_m, tread_m, open_risers=False)


def _stairwell(
    path: Path, width_m: float, steps: float, riser_m: float, tread_m: float, open_risers: float
) -> None:
    """A flight between walls, and a landing with a wall ahead, so that the way on is a turn."""
    walled_flight(path, width_m, round(steps), riser_m, tread_m, bool(round(open_risers)))
    path.lay(width_m, width_m)
    _wall(path, width_m, WALL_HEIGHT_M, WALL_M)


def _landing(path: Path, width_m: float, rise_m: float, length_m: float, then_rise_m: float) -> None:
    path.z_m += rise_m
    path.lay(length_m, width_m)
    path.z_m += then_rise_m


def _beam(path: Path, width_m: float, beam_m: float, length_m: float) -> None:
    path.lay(length_m, min(beam_m, width_m))


def _wall(path: Path, width_m: float, height_m: float, thickness_m: float) -> None:
    path.stand((thickness_m / 2, 0.0, 0.0), (thickness_m, width_m, height_m))
    path.lay(thickness_m, width_m)


def _overhang(
    path: Path, width_m: float, clearance_m: float, length_m: float, thickness_m: float = SLAB_M
) -> None:
    path.stand((length_m / 2, 0.0, clearance_m), (length_m, width_m, thickness_m))
    path.lay(length_m, width_m)


def _bar(path: Path, width_m: float, clearance_m: float, thickness_m: float) -> None:
    _overhang(path, width_m, clearance_m, thickness_m, thickness_m)


def _poles(path: Path, width_m: float, thickness_m: float, spacing_m: float, aside_m: float) -> None:
    """A row of poles, of which one is `aside_m` from the middle."""
    each_side = int(width_m / 2 / spacing_m)
    for y_m in aside_m + np.arange(-each_side, each_side + 1) * spacing_m:
        path.stand((thickness_m / 2, y_m, 0.0), (thickness_m, thickness_m, POLE_HEIGHT_M))
    path.lay(thickness_m, width_m)


def _passage(path: Path, width_m: float, opening_m: float, length_m: float) -> None:
    wall_m = max((width_m - opening_m) / 2, WALL_M)
    for side in (-1, 1):
        path.stand((length_m / 2, side * (opening_m + wall_m) / 2, 0.0), (length_m, wall_m, WALL_HEIGHT_M))
    path.lay(length_m, width_m)


def _clutter(path: Path, width_m: float, length_m: float, size_m: float, count_a_m2: float) -> None:
    random = path.random
    for _ in range(math.ceil(count_a_m2 * length_m * width_m)):
        long_m, wide_m, high_m = random.uniform(SMALLEST_SHARE * size_m, size_m, 3).tolist()
        x_m = path.x_m + math.hypot(long_m, wide_m, high_m) / 2 + random.uniform(0, length_m)
        centre_m = (x_m, random.uniform(-width_m, width_m) / 2, path.z_m + high_m / 2)
        pitch_rad = random.choice([0.0, random.uniform(0, CLUTTER_TILT_RAD)])
        path.props.append(Block(centre_m, (long_m, wide_m, high_m), random.uniform(0, math.tau), pitch_rad))
    path.lay(length_m + size_m, width_m)


def _rough(path: Path, width_m: float, length_m: float, height_m: float, spacing_m: float) -> None:
    path.lay(2 * PATCH_CELL_M, width_m)  # Once it is turned, a patch can spill over by a cell's diagonal.
    bumps(path, width_m, length_m, _up_to(height_m), _up_to(spacing_m))


def _rubble(
    path: Path, width_m: float, length_m: float, size_m: float, tilt_deg: float, step_m: float
) -> None:
    path.lay(RUBBLE_LEAN_M, width_m)
    blocks(path, width_m, length_m, _up_to(size_m), tilt_deg, step_m)


def _thresholds(path: Path, width_m: float, length_m: float, height_m: float) -> None:
    boards(path, width_m, length_m, _up_to(height_m))


def _up_to(size_m: float) -> Range:
    return SMALLEST_SHARE * size_m, size_m


class Kind(NamedTuple):
    lay: Callable[..., None]  # It takes the path, the width, and then the other sizes by name.
    sizes: dict[str, Range]  # Each is drawn uniformly. Most kinds leave `width_m` to the layout.


def _kind(lay: Callable[..., None], **sizes: Range) -> Kind:
    return Kind(lay, sizes)


_LENGTH_M, _STEPS, _TREAD_M = (1.0, 3.0), (1.5, 8.5), (0.15, 0.5)

KINDS = {
    "stones": _kind(_stones, length_m=_LENGTH_M, stone_m=(0.3, 0.9), gap_m=(0.01, 0.5)),
    "piles": _kind(
        _stones, length_m=_LENGTH_M, stone_m=(0.1, 0.3), gap_m=(0.02, 0.35), scatter_m=(0.0, 0.04)
    ),
    "small-stones": _kind(
        _stones, length_m=(0.5, 1.5), stone_m=(0.04, 0.15), gap_m=(0.03, 0.2), width_m=(1.0, 3.0)
    ),
    "uneven": _kind(_stones, length_m=_LENGTH_M, stone_m=(0.3, 0.9), gap_m=(0.01, 0.2), rise_m=(0.0, 0.45)),
    "moving": _kind(
        _stones,
        length_m=_LENGTH_M,
        stone_m=(0.4, 0.9),
        gap_m=(0.05, 0.3),
        swing_m=(0.01, 0.3),
        frequency_hz=(0.1, 1.5),
    ),
    "gaps": _kind(_gaps, gap_m=(0.01, 0.5), stone_m=(0.2, 0.9)),
    "stairs": _kind(_stairs, steps=_STEPS, riser_m=(0.02, 0.32), tread_m=_TREAD_M),
    "stairs-down": _kind(_stairs, steps=_STEPS, riser_m=(-0.32, -0.02), tread_m=_TREAD_M),
    "building": _kind(
        _stairwell,
        width_m=(0.6, 1.5),
        steps=_STEPS,
        riser_m=(-0.25, 0.25),
        tread_m=(0.2, 0.35),
        open_risers=(0, 1),
    ),
    "slope": _kind(ramp, length_m=(0.5, 3.0), rise_deg=(-45.0, 45.0)),
    "slope-across": _kind(ramp, width_m=(1.0, 3.0), length_m=_LENGTH_M, bank_deg=(-40.0, 40.0)),
    "rough": _kind(_rough, length_m=_LENGTH_M, height_m=(0.01, 0.4), spacing_m=(0.4, 1.5)),
    "rubble": _kind(
        _rubble, length_m=(1.0, 2.0), size_m=(0.25, 0.6), tilt_deg=(0.0, 35.0), step_m=(0.01, 0.35)
    ),
    "thresholds": _kind(_thresholds, length_m=(4.6, 6.0), height_m=(0.02, 0.35)),
    "pallet": _kind(
        pallet,
        height_m=(0.04, 0.45),
        slat_m=(0.04, 0.16),
        gap_m=(0.01, 0.15),
        yaw_rad=(-math.pi, math.pi),
    ),
    "gap": _kind(_break, gap_m=(0.01, 1.0)),
    "step": _kind(_break, rise_m=(0.01, 0.6)),
    "step-down": _kind(_break, rise_m=(-0.8, -0.01)),
    "gap-and-rise": _kind(_break, gap_m=(0.01, 0.5), rise_m=(-0.4, 0.4)),
    "landing": _kind(_landing, rise_m=(-0.3, 0.3), length_m=(0.1, 1.2), then_rise_m=(-0.6, 0.6)),
    "hole": _kind(_break, width_m=(0.05, 1.0), gap_m=(0.05, 1.0)),
    "beam": _kind(_beam, width_m=(1.0, 3.0), beam_m=(0.05, 0.9), length_m=(0.3, 3.0)),
    "board": _kind(_wall, height_m=(0.01, 0.4), thickness_m=(0.01, 0.2)),
    "bar": _kind(_bar, clearance_m=(0.02, 0.7), thickness_m=(0.01, 0.08)),
    "pole": _kind(_poles, thickness_m=(0.01, 0.3), spacing_m=(0.4, 2.0), aside_m=(-0.4, 0.4)),
    "overhang": _kind(_overhang, clearance_m=(0.15, 0.9), length_m=(0.1, 1.5)),
    "wall": _kind(_wall, height_m=(0.3, 2.0), thickness_m=(0.02, 0.5)),
    "passage": _kind(_passage, opening_m=(0.2, 1.2), length_m=(0.1, 2.0)),
    "cliff": _kind(_break, width_m=(ENDLESS_M, ENDLESS_M), gap_m=(ENDLESS_M, ENDLESS_M)),
    "clutter": _kind(_clutter, length_m=(0.5, 2.0), size_m=(0.03, 0.5), count_a_m2=(1.0, 8.0)),
}
