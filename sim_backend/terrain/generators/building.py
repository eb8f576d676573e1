"""The staircase of a building, and the route that climbs it, turns round, and comes down again."""

import itertools
import math
from dataclasses import replace

from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.terrain.generators.path import AHEAD_OF_START_M, END_PLATFORM_M, Path
from visloco.sim_backend.terrain.script import Command

STEPS, STAIR_WIDTH_M, RISER_M, TREAD_M = 8, 1.1, (0.15, 0.18), (0.27, 0.30)
OPEN_TREAD_M = 0.04  # The thickness of a tread that has no riser below it.
WALL_M, WALL_HEIGHT_M = 0.1, 1.2  # The height is over the ground beside it.
GROUND_FLOOR_M = 20.0

# A leg of the route gets the benchmark's time limit for its length, and time to turn round.
SECONDS_A_METRE, SPARE_S, TURN_S = 1.5 / 0.375, 3.0, 10.0

Point = tuple[float, float]


def flight(path: Path, width_m: float, steps: int, riser_m: float, tread_m: float, open_risers: bool) -> None:
    """The last step is the ground that follows. A negative riser goes down."""
    for _ in range(steps - 1):
        path.z_m += riser_m
        if open_risers:
            path.stand((tread_m / 2, 0.0, -OPEN_TREAD_M), (tread_m, width_m, OPEN_TREAD_M))
            path.x_m += tread_m
        else:
            path.lay(tread_m, width_m)
    path.z_m += riser_m


def walled_flight(
    path: Path, width_m: float, steps: int, riser_m: float, tread_m: float, open_risers: bool
) -> None:
    length_m, rise_m = (steps - 1) * tread_m, steps * riser_m
    for side in (-1, 1):
        foot_m = (length_m / 2, side * (width_m + WALL_M) / 2, min(rise_m, 0.0))
        path.stand(foot_m, (length_m, WALL_M, abs(rise_m) + WALL_HEIGHT_M))
    flight(path, width_m, steps, riser_m, tread_m, open_risers)


def _landing(path: Path, side: float, next_y_m: float) -> None:
    """A landing that reaches to a flight at `next_y_m`. At 0 it is square, and open toward `side`."""
    width_m, middle_m = STAIR_WIDTH_M + abs(next_y_m), STAIR_WIDTH_M / 2
    path.place((path.x_m + middle_m, next_y_m / 2, path.z_m), STAIR_WIDTH_M, width_m)
    path.stand((STAIR_WIDTH_M + WALL_M / 2, next_y_m / 2, 0.0), (WALL_M, width_m + 2 * WALL_M, WALL_HEIGHT_M))
    for wall_side in (-side, side) if next_y_m else (-side,):
        y_m = next_y_m / 2 + wall_side * (width_m + WALL_M) / 2
        path.stand((middle_m, y_m, 0.0), (STAIR_WIDTH_M, WALL_M, WALL_HEIGHT_M))


def _gotos(route_m: list[Point]) -> tuple[Command, ...]:
    """Go along the route, and back."""
    return tuple(
        Command(verb="goto", x=to[0], y=to[1], seconds=SECONDS_A_METRE * math.dist(at, to) + SPARE_S + TURN_S)
        for at, to in itertools.pairwise(route_m + route_m[-2::-1])
    )


def _building(name: str, path: Path) -> Course:
    random = path.random
    riser_m, tread_m = random.uniform(*RISER_M), random.uniform(*TREAD_M)
    open_risers, side = bool(random.integers(2)), float(random.choice([-1, 1]))
    turn_deg = side * float(random.choice([90, 180]))
    path.place((0.0, 0.0, 0.0), GROUND_FLOOR_M, GROUND_FLOOR_M)
    path.x_m = random.uniform(*AHEAD_OF_START_M)
    path.note(name, riser_m=riser_m, tread_m=tread_m, open_risers=float(open_risers), turn_deg=turn_deg)
    walled_flight(path, STAIR_WIDTH_M, STEPS, riser_m, tread_m, open_risers)

    middle_x_m = path.x_m + STAIR_WIDTH_M / 2
    route_m = [(0.0, 0.0), (middle_x_m, 0.0)]
    if abs(turn_deg) == 90:
        _landing(path, side, 0.0)
        x_m, y_m = middle_x_m, side * STAIR_WIDTH_M / 2
    else:
        x_m, y_m = path.x_m, side * (STAIR_WIDTH_M + WALL_M)
        _landing(path, side, y_m)
        route_m.append((middle_x_m, y_m))

    upper, heading_rad = Path(random), math.radians(turn_deg)
    walled_flight(upper, STAIR_WIDTH_M, STEPS, riser_m, tread_m, open_risers)
    turn_at_m = upper.x_m + END_PLATFORM_M / 2
    upper.lay_end(STAIR_WIDTH_M + 2 * WALL_M)
    path.include(upper, (x_m, y_m, path.z_m), heading_rad)
    route_m.append((x_m + turn_at_m * math.cos(heading_rad), y_m + turn_at_m * math.sin(heading_rad)))
    return replace(path.course(name, None), commands=_gotos(route_m), finish_at_last_goto=True, judge="field")


BUILDERS = {"building": _building}
