"""The path of a swinging foot: five segments from where it stood to a point fixed on the ground."""

from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, floats, layout
from visloco.runtime.vectors import UP, ZERO, Vec, level, norm, put, vec

# The paper's corners, in units of the step's length and of the climb to, or the drop from, the apex.
ALONG = (0.0, -0.05, 0.10, 0.90, 1.05, 1.0)
HASTY_ALONG = (0.0, 0.15, 0.35, 0.8, 0.97, 1.0)  # after a push the foot has to keep up with the trunk
RISE = (0.0, 0.6, 1.0, 1.0, 0.6, 0.0)
CORNERS = 6
TIME_EXPONENT = 0.65  # a segment's share of the time grows with its length, but more slowly
TOUCHDOWN_MPS, LANDING_MPS = 0.4, 0.7

PATH = layout(corner_m=floats(CORNERS, 3), corner_mps=floats(CORNERS, 3), corner_s=floats(CORNERS))


@kernel
def _slope(before: float, after: float) -> float:
    """The speed through a corner that overshoots neither of its segments."""
    return 2 * before * after / (before + after) if before * after > 0 else 0.0


@kernel
def _mean_velocity(path: AnyRecord, segment: int) -> Vec:
    travel = vec(path.corner_m[segment + 1]) - vec(path.corner_m[segment])
    return travel * (1 / float(path.corner_s[segment + 1] - path.corner_s[segment]))


@kernel
def plan_swing(path: AnyRecord, start_m: Vec, end_m: Vec, clearance_m: float, clock: AnyRecord) -> None:
    apex_m = max(start_m.z, end_m.z) + clearance_m * (1 - 0.3 * clock.haste)
    path.corner_s[0] = 0.0
    for i in range(CORNERS):
        base_m = start_m.z if i < CORNERS // 2 else end_m.z
        along = ALONG[i] + (HASTY_ALONG[i] - ALONG[i]) * clock.haste
        corner = level(start_m + (end_m - start_m) * along) + UP * (base_m + (apex_m - base_m) * RISE[i])
        put(path.corner_m[i], corner)
        if i > 0:
            length_m = max(norm(corner - vec(path.corner_m[i - 1])), 0.01)
            path.corner_s[i] = path.corner_s[i - 1] + length_m**TIME_EXPONENT
    stretch = clock.swing_s / path.corner_s[CORNERS - 1]
    for i in range(CORNERS):
        path.corner_s[i] *= stretch
    put(path.corner_mps[0], ZERO)
    for i in range(1, CORNERS - 1):
        a, b = _mean_velocity(path, i - 1), _mean_velocity(path, i)
        put(path.corner_mps[i], Vec(_slope(a.x, b.x), _slope(a.y, b.y), _slope(a.z, b.z)))
    put(path.corner_mps[CORNERS - 1], UP * -TOUCHDOWN_MPS)


@kernel
def point_at(path: AnyRecord, time_s: float) -> Vec:
    """Each segment is a cubic, so the foot rounds the corners. Past the end it sinks at a constant speed."""
    late_s: float = time_s - path.corner_s[CORNERS - 1]
    if late_s >= 0:
        return vec(path.corner_m[CORNERS - 1]) - UP * (LANDING_MPS * late_s)
    i = 0
    while time_s >= path.corner_s[i + 1]:
        i += 1
    span_s: float = path.corner_s[i + 1] - path.corner_s[i]
    u: float = max(time_s - path.corner_s[i], 0.0) / span_s
    start, end = vec(path.corner_m[i]), vec(path.corner_m[i + 1])
    bend = vec(path.corner_mps[i]) * (1 - u) - vec(path.corner_mps[i + 1]) * u
    return start + (end - start) * (u * u * (3 - 2 * u)) + bend * (span_s * u * (1 - u))
