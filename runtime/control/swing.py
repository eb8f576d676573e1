"""The path of a swinging foot: five segments from where it stood to a point fixed on the ground."""

from typing import Annotated

from visloco.runtime.control.gait import GaitClock
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import UP, ZERO, Vec, level, norm, put, vec

# These are the paper's corners, as shares of the step's length and of the height from its end to the apex.
ALONG = (0.0, -0.05, 0.10, 0.90, 1.05, 1.0)
RISE = (0.0, 0.6, 1.0, 1.0, 0.6, 0.0)
CORNERS = len(ALONG)
LAST = CORNERS - 1

# After a push the foot has to keep up with the trunk, so it takes a lower and more direct path.
RECOVERY_ALONG = (0.0, 0.15, 0.35, 0.8, 0.97, 1.0)
RECOVERY_LOWERING = 0.3

TIME_EXPONENT = 0.65  # A segment's share of the time grows with its length, but more slowly.
SHORTEST_SEGMENT_M = 0.01
TOUCHDOWN_MPS = 0.4  # The foot sinks this fast as the path ends.
LANDING_MPS = 0.7  # After that it sinks this fast, until it finds the ground.


class SwingPath(Record):
    corner_m: Annotated[Floats, CORNERS, 3]
    corner_mps: Annotated[Floats, CORNERS, 3]
    corner_s: Annotated[Floats, CORNERS]


@kernel
def plan_swing(
    path: SwingPath, start_m: Vec, end_m: Vec, clearance_m: float, clock: GaitClock, robot: Robot
) -> None:
    apex_m = max(start_m.z, end_m.z) + clearance_m * (1 - RECOVERY_LOWERING * clock.push_recovery)
    for i in range(CORNERS):
        base_m = start_m.z if i < CORNERS // 2 else end_m.z
        along = ALONG[i] + (RECOVERY_ALONG[i] - ALONG[i]) * clock.push_recovery
        height_m = base_m + (apex_m - base_m) * RISE[i]
        put(path.corner_m[i], level(start_m + (end_m - start_m) * along) + UP * height_m)
    _time_corners(path, clock.swing_s, robot)
    _round_corners(path, robot)


@kernel
def _time_corners(path: SwingPath, swing_s: float, robot: Robot) -> None:
    path.corner_s[0] = 0.0
    for i in range(1, CORNERS):
        length_m = norm(vec(path.corner_m[i]) - vec(path.corner_m[i - 1]))
        length_m = max(length_m, SHORTEST_SEGMENT_M * robot.length_scale)
        path.corner_s[i] = path.corner_s[i - 1] + length_m**TIME_EXPONENT
    stretch = swing_s / path.corner_s[LAST]
    for i in range(CORNERS):
        path.corner_s[i] *= stretch


@kernel
def _round_corners(path: SwingPath, robot: Robot) -> None:
    """Choose the foot's velocity through each corner."""
    put(path.corner_mps[0], ZERO)
    for i in range(1, LAST):
        a, b = _mean_velocity(path, i - 1), _mean_velocity(path, i)
        put(path.corner_mps[i], Vec(_through(a.x, b.x), _through(a.y, b.y), _through(a.z, b.z)))
    put(path.corner_mps[LAST], UP * -(TOUCHDOWN_MPS * robot.speed_scale))


@kernel
def _mean_velocity(path: SwingPath, segment: int) -> Vec:
    travel = vec(path.corner_m[segment + 1]) - vec(path.corner_m[segment])
    return travel * (1 / float(path.corner_s[segment + 1] - path.corner_s[segment]))


@kernel
def _through(before: float, after: float) -> float:
    """The speed through a corner that overshoots neither of its segments."""
    return 2 * before * after / (before + after) if before * after > 0 else 0.0


@kernel
def point_at(path: SwingPath, time_s: float, robot: Robot) -> Vec:
    """Each segment is a cubic, so the foot rounds the corners. Past the end it sinks at a constant speed."""
    late_s: float = time_s - path.corner_s[LAST]
    if late_s >= 0:
        return vec(path.corner_m[LAST]) - UP * (LANDING_MPS * robot.speed_scale * late_s)
    i = 0
    while time_s >= path.corner_s[i + 1]:
        i += 1
    span_s: float = path.corner_s[i + 1] - path.corner_s[i]
    u: float = max(time_s - path.corner_s[i], 0.0) / span_s
    start, end = vec(path.corner_m[i]), vec(path.corner_m[i + 1])
    bend = vec(path.corner_mps[i]) * (1 - u) - vec(path.corner_mps[i + 1]) * u
    return start + (end - start) * (u * u * (3 - 2 * u)) + bend * (span_s * u * (1 - u))
