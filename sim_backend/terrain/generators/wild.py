"""A random ground under a careless operator.

The robot gets up in a level yard, which is a rectangle turned at random. Features lie beyond its sides, and
the first of them lies across the route that the operator asks for. A side without one is open floor.
"""

import math
from dataclasses import replace

import numpy as np

from visloco.runtime.record_types import Floats
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.terrain.generators.careless_operator import asked_route_m, draw_commands, draw_events
from visloco.sim_backend.terrain.generators.path import Path, turned
from visloco.sim_backend.terrain.generators.wild_kinds import ENDLESS_M, KINDS

# The start patch, which users must keep clear, is a disc and a rectangle. The rectangle holds the lying
# robot and the strip ahead that the front camera cannot see.
CLEAR_RADIUS_M = 0.32
CLEAR_AHEAD_M, CLEAR_BEHIND_M, CLEAR_ASIDE_M = 0.45, 0.48, 0.18

MOST_FEATURES = 3
FIRST_MET_M = (0.3, 1.5)  # The route meets the first feature this far from the start.
GLANCE_RAD = math.radians(80)  # It meets it at up to this angle from square.
OTHER_SIDE_M = 1.0  # Any other side lies up to this far outside the start patch.
IN_A_ROW_SHARE = 0.35  # Of the later features, this share follows the first, and the rest lie on other sides.
ON_ROUTE_WEIGHT = 3.0  # A side that the route crosses is so many times as likely to be chosen.
BETWEEN_M = (0.1, 1.0)  # The level ground between two features in a row.

WIDE_M, NARROW_M, NARROW_SHARE = 5.0, (0.5, 2.0), 0.3
BRINK_SHARE = 0.5  # This share of the narrow features has a drop on each side, in place of level ground.

SIDES = 4


def _clear_m(heading_rad: float) -> float:
    """How far the start patch reaches in a direction."""
    cos, sin = math.cos(heading_rad), math.sin(heading_rad)
    return max(CLEAR_RADIUS_M, max(CLEAR_AHEAD_M * cos, -CLEAR_BEHIND_M * cos) + CLEAR_ASIDE_M * abs(sin))


def _crossing_m(route_m: Floats, heading_rad: float, distance_m: float) -> float | None:
    """How far to the left along a side the route first crosses it, if it does."""
    beyond = route_m @ (math.cos(heading_rad), math.sin(heading_rad)) >= distance_m - 1e-9
    x_m, y_m = route_m[beyond.argmax()].tolist()
    return turned((x_m, y_m, 0.0), -heading_rad).y if beyond.any() else None


def _first_side(random: np.random.Generator, route_m: Floats) -> tuple[float, float]:
    """The heading and the distance of a side that lies across the route."""
    away_m = np.hypot(*route_m.T)
    met = int(np.argmax(away_m >= min(random.uniform(*FIRST_MET_M), away_m.max())))
    x_m, y_m = route_m[met].tolist()
    before_x_m, before_y_m = route_m[met - 1].tolist() if met else (0.0, 0.0)
    heading_rad = math.atan2(y_m - before_y_m, x_m - before_x_m) + random.uniform(-GLANCE_RAD, GLANCE_RAD)
    return heading_rad, max(turned((x_m, y_m, 0.0), -heading_rad).x, _clear_m(heading_rad))


def _fill(path: Path, from_x_m: float, to_x_m: float, right_m: float, left_m: float, z_m: float) -> None:
    """Lay level ground over a rectangle, unless it is empty."""
    length_m, width_m = to_x_m - from_x_m, left_m - right_m
    if min(length_m, width_m) > 1e-6:
        path.place(((from_x_m + to_x_m) / 2, (right_m + left_m) / 2, z_m), length_m, width_m)


def _lay_feature(side: Path, name: str, right_m: float, left_m: float, aim_m: float) -> None:
    """Lay a feature as near to `aim_m` as it fits between the side's two ends, and the ground beside it."""
    random, kind = side.random, KINDS[name]
    sizes = {size: random.uniform(*limits) for size, limits in kind.sizes.items()}
    narrow = "width_m" not in sizes and random.random() < NARROW_SHARE
    brink = narrow and random.random() < BRINK_SHARE
    width_m = min(sizes.pop("width_m", random.uniform(*NARROW_M) if narrow else WIDE_M), left_m - right_m)
    middle_m = min(max(aim_m, right_m + width_m / 2), left_m - width_m / 2)

    feature = Path(random)
    feature.note(name, **sizes, width_m=width_m, brink=float(brink))
    kind.lay(feature, width_m, **sizes)
    side.include(feature, (side.x_m, middle_m, side.z_m), 0.0)
    if not brink:
        for flank_m in ((right_m, middle_m - width_m / 2), (middle_m + width_m / 2, left_m)):
            _fill(side, side.x_m, side.x_m + feature.x_m, *flank_m, side.z_m)
    side.x_m, side.z_m = side.x_m + feature.x_m, side.z_m + feature.z_m


def _lay_side(
    random: np.random.Generator, names: list[str], right_m: float, left_m: float, aim_m: float
) -> Path:
    """Features in a row, and then level ground without end."""
    side = Path(random)
    for number, name in enumerate(names, 1):
        _lay_feature(side, name, right_m, left_m, aim_m)
        level_m = random.uniform(*BETWEEN_M) if number < len(names) else ENDLESS_M
        _fill(side, side.x_m, side.x_m + level_m, right_m, left_m, side.z_m)
        side.x_m += level_m
    return side


def _share_out(random: np.random.Generator, on_route: list[bool]) -> list[list[str]]:
    """Draw the kinds, and give each a side."""
    first, *later = random.choice(list(KINDS), random.integers(MOST_FEATURES) + 1).tolist()
    names: list[list[str]] = [[first], [], [], []]
    for name in later:
        in_a_row = random.random() < IN_A_ROW_SHARE and "cliff" not in names[0]
        weights = np.where(on_route, ON_ROUTE_WEIGHT, 1.0) * [not taken for taken in names]
        names[0 if in_a_row else random.choice(SIDES, p=weights / weights.sum())].append(name)
    return names


def _lay_ground(path: Path, route_m: Floats) -> None:
    random = path.random
    first_rad, first_m = _first_side(random, route_m)
    headings_rad = [first_rad + side * math.tau / SIDES for side in range(SIDES)]
    distances_m = [first_m] + [_clear_m(rad) + random.uniform(0, OTHER_SIDE_M) for rad in headings_rad[1:]]
    crossings_m = [_crossing_m(route_m, *side) for side in zip(headings_rad, distances_m, strict=True)]
    names = _share_out(random, [crossing_m is not None for crossing_m in crossings_m])
    distances_m = [distances_m[side] if names[side] else ENDLESS_M for side in range(SIDES)]

    yard = Path(random)
    ahead_m, left_m, behind_m, right_m = distances_m
    _fill(yard, -behind_m, ahead_m, -right_m, left_m, 0.0)
    path.include(yard, (0.0, 0.0, 0.0), first_rad)
    # The first side and the one opposite it own the corners, so the other two end where those begin.
    ends_m = [(-ENDLESS_M, ENDLESS_M), (-ahead_m, behind_m), (-ENDLESS_M, ENDLESS_M), (-behind_m, ahead_m)]
    for side in range(SIDES):
        if names[side]:
            ground = _lay_side(random, names[side], *ends_m[side], crossings_m[side] or 0.0)
            path.include(
                ground, turned((distances_m[side], 0.0, 0.0), headings_rad[side]), headings_rad[side]
            )


def _wild(name: str, path: Path) -> Course:
    operator, events = path.random.spawn(2)
    commands = draw_commands(operator)
    _lay_ground(path, asked_route_m(commands))
    course = path.course(name, None)
    return replace(course, commands=commands, events=draw_events(events, commands), judge="field")


def _wild_floor(name: str, path: Path) -> Course:
    """The operator of `wild` with the same seed, on open floor and without events."""
    operator, _ = path.random.spawn(2)
    path.place((0.0, 0.0, 0.0), 2 * ENDLESS_M, 2 * ENDLESS_M)
    return replace(path.course(name, None), commands=draw_commands(operator), judge="field")


BUILDERS = {"wild": _wild, "wild-floor": _wild_floor}
