"""The field's terrains, which are the same size for every robot. `wild` lays their sections too."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from visloco.runtime.record_types import Floats
from visloco.runtime.vectors import UP, Vec, turn_x, turn_y
from visloco.sim_backend.terrain.boxes import Block
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.terrain.generators.path import (
    FIELD_WIDTH_M,
    LENGTH_M,
    MIN_THICKNESS_M,
    PATCH_CELL_M,
    Patch,
    Path,
    turned,
)

Range = tuple[float, float]

RAMP_M, RAMP_DEG, RAMP_FRICTION = 3.0, (10.0, 25.0), (0.7, 1.0)

BUMP_HEIGHT_M, BUMP_SPACING_M, GRAIN_M = (0.05, 0.15), (0.3, 1.0), 0.01
BUMP_RADIUS = 0.65  # As a share of the spacing, so that neighbours run into each other.
FADE_M = 0.2  # Rough ground fades into the level ground around it over this distance.

BLOCK_M, BLOCK_TILT_DEG, BLOCK_STEP_M = (0.15, 0.4), 15.0, 0.12

BOARDS, BOARD_THICKNESS_M, BOARD_HEIGHT_M, BOARD_TURN_DEG = 4, (0.03, 0.15), (0.04, 0.15), 30.0

PALLET_LENGTH_M, PALLET_WIDTH_M, PALLET_HEIGHT_M = 1.2, 0.8, 0.145
SLAT_M, SLAT_GAP_M, SLAT_THICKNESS_M, BEARER_M = (0.10, 0.14), (0.03, 0.05), 0.022, 0.1
PAST_PALLET_M = 0.6  # So much floor follows it, for the robot to step down onto.


def _tilted(top_m: Vec, size_m: Vec, pitch_rad: float, roll_rad: float, friction: float = math.nan) -> Block:
    """A block, given the centre of its top."""
    normal = turn_y(turn_x(UP, roll_rad), pitch_rad)
    return Block(top_m - normal * (size_m.z / 2), size_m, 0.0, pitch_rad, roll_rad, friction)


def ramp(path: Path, width_m: float, length_m: float, rise_deg: float = 0.0, bank_deg: float = 0.0) -> None:
    """A ramp whose centre line joins the ground at both ends. A positive bank raises its left side."""
    rise_rad, friction = math.radians(rise_deg), path.random.uniform(*RAMP_FRICTION)
    run_m, rise_m = length_m * math.cos(rise_rad), length_m * math.sin(rise_rad)
    top_m, size_m = (
        Vec(path.x_m + run_m / 2, 0.0, path.z_m + rise_m / 2),
        Vec(length_m, width_m, MIN_THICKNESS_M),
    )
    path.props.append(_tilted(top_m, size_m, -rise_rad, math.radians(bank_deg), friction))
    path.x_m, path.z_m = path.x_m + run_m, path.z_m + rise_m


def _pieces_m(path: Path, length_m: float, size_m: Range, shifted: bool) -> list[tuple[float, float]]:
    """The middles and sizes of pieces that cover a length from 0, or from a little before it if `shifted`."""
    pieces, end_m = [], -path.random.uniform(0, size_m[0]) if shifted else 0.0
    while end_m < length_m:
        piece_m = path.random.uniform(*size_m)
        pieces.append((end_m + piece_m / 2, piece_m))
        end_m += piece_m
    return pieces


def _cell_lines_m(size_m: float) -> Floats:
    return np.asarray(np.arange(int(size_m / PATCH_CELL_M) + 1) * PATCH_CELL_M)


def _fade(places_m: Floats) -> Floats:
    return np.asarray(np.minimum(np.minimum(places_m, places_m[-1] - places_m) / FADE_M, 1.0))


def bumps(path: Path, width_m: float, length_m: float, height_m: Range, spacing_m: Range) -> None:
    """A height field of raised-cosine bumps under a random grain, on a slab that is a little lower."""
    x_m, y_m = _cell_lines_m(length_m), _cell_lines_m(width_m)
    heights_m = np.zeros((len(x_m), len(y_m)))
    for row_m, deep_m in _pieces_m(path, length_m, spacing_m, shifted=True):
        rows = np.abs(x_m - row_m) < BUMP_RADIUS * deep_m
        for column_m, wide_m in _pieces_m(path, width_m, spacing_m, shifted=True):
            radius = np.hypot((x_m[rows, None] - row_m) / deep_m, (y_m - column_m) / wide_m) / BUMP_RADIUS
            bump_m = path.random.uniform(*height_m) * np.cos(np.minimum(radius, 1) * np.pi / 2) ** 2
            heights_m[rows] = np.maximum(heights_m[rows], bump_m)
    heights_m += path.random.uniform(-GRAIN_M, GRAIN_M, heights_m.shape)
    heights_m *= np.outer(_fade(x_m), _fade(y_m))
    path.patches.append(Patch(heights_m.astype(np.float32), (path.x_m, -y_m[-1] / 2, path.z_m)))
    path.place((path.x_m + x_m[-1] / 2, 0.0, path.z_m - GRAIN_M), x_m[-1], width_m)
    path.x_m += x_m[-1]


def blocks(
    path: Path, width_m: float, length_m: float, size_m: Range, tilt_deg: float, step_m: float
) -> None:
    """Rows of tilted blocks on a bed. The middles of any two differ in height by up to `step_m`."""
    random, rows = path.random, _pieces_m(path, length_m, size_m, shifted=False)
    bed_m = step_m / 2 + size_m[1] * math.sin(math.radians(tilt_deg))
    for row_m, deep_m in rows:
        for column_m, wide_m in _pieces_m(path, width_m, size_m, shifted=True):
            tilt_rad, toward_rad = math.radians(random.uniform(0, tilt_deg)), random.uniform(0, math.tau)
            height_m = random.uniform(-step_m, step_m) / 2
            top_m = Vec(path.x_m + row_m, column_m - width_m / 2, path.z_m + height_m)
            pitch_rad, roll_rad = tilt_rad * math.cos(toward_rad), tilt_rad * math.sin(toward_rad)
            path.props.append(_tilted(top_m, Vec(deep_m, wide_m, 2 * bed_m + height_m), pitch_rad, roll_rad))
    length_m = sum(deep_m for _, deep_m in rows)
    path.place((path.x_m + length_m / 2, 0.0, path.z_m - bed_m), length_m, width_m)
    path.x_m += length_m


def boards(path: Path, width_m: float, length_m: float, height_m: Range) -> None:
    """Boards across a floor, each turned a little."""
    for number in range(BOARDS):
        thickness_m, high_m = path.random.uniform(*BOARD_THICKNESS_M), path.random.uniform(*height_m)
        yaw_rad = math.radians(path.random.uniform(-BOARD_TURN_DEG, BOARD_TURN_DEG))
        size_m = (thickness_m, min(width_m, FIELD_WIDTH_M), high_m)
        path.stand(((number + 0.5) * length_m / BOARDS, 0.0, 0.0), size_m, yaw_rad)
    path.lay(length_m, width_m)


def pallet(path: Path, width_m: float, height_m: float, slat_m: float, gap_m: float, yaw_rad: float) -> None:
    """Slats on three bearers, on a floor."""
    slats = max(round((PALLET_WIDTH_M + gap_m) / (slat_m + gap_m)), 2)
    across_m = slats * (slat_m + gap_m) - gap_m
    reach_m = (PALLET_LENGTH_M * abs(math.cos(yaw_rad)) + across_m * abs(math.sin(yaw_rad))) / 2
    middle, bearer_m = Vec(reach_m, 0.0, 0.0), height_m - SLAT_THICKNESS_M
    for y_m in np.linspace(-1, 1, slats) * (across_m - slat_m) / 2:
        foot_m = middle + turned((0.0, y_m, bearer_m), yaw_rad)
        path.stand(foot_m, (PALLET_LENGTH_M, slat_m, SLAT_THICKNESS_M), yaw_rad)
    for x_m in np.linspace(-1, 1, 3) * (PALLET_LENGTH_M - BEARER_M) / 2:
        path.stand(middle + turned((x_m, 0.0, 0.0), yaw_rad), (BEARER_M, across_m, bearer_m), yaw_rad)
    path.lay(2 * reach_m + PAST_PALLET_M, width_m)


def _slope(path: Path) -> None:
    random = path.random
    angle_deg, way = random.uniform(*RAMP_DEG), random.choice(["up", "down", "across"])
    rise_deg = {"up": angle_deg, "down": -angle_deg, "across": 0.0}[way]
    bank_deg = angle_deg * float(random.choice([-1, 1])) if way == "across" else 0.0
    path.note("slope", rise_deg=rise_deg, bank_deg=bank_deg)
    ramp(path, FIELD_WIDTH_M, RAMP_M, rise_deg, bank_deg)


def _pallet(path: Path) -> None:
    uniform = path.random.uniform
    sizes = {"slat_m": uniform(*SLAT_M), "gap_m": uniform(*SLAT_GAP_M), "yaw_rad": uniform(-math.pi, math.pi)}
    path.note("pallet", **sizes)
    pallet(path, FIELD_WIDTH_M, PALLET_HEIGHT_M, **sizes)


SECTIONS: dict[str, Callable[[Path], None]] = {
    "slope": _slope,
    "rough": lambda path: bumps(path, FIELD_WIDTH_M, LENGTH_M, BUMP_HEIGHT_M, BUMP_SPACING_M),
    "rubble": lambda path: blocks(path, FIELD_WIDTH_M, LENGTH_M, BLOCK_M, BLOCK_TILT_DEG, BLOCK_STEP_M),
    "thresholds": lambda path: boards(path, FIELD_WIDTH_M, LENGTH_M, BOARD_HEIGHT_M),
    "pallet": _pallet,
}


def _one_section(name: str, path: Path) -> Course:
    path.lay_start(FIELD_WIDTH_M)
    SECTIONS[name](path)
    return replace(path.course(name, path.lay_end(FIELD_WIDTH_M)), judge="field")


BUILDERS = dict.fromkeys(SECTIONS, _one_section)
