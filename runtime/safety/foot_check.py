"""Whether one foot has support at one pose along a path, and on what kind of ground."""

import math

from visloco.runtime.jit import kernel
from visloco.runtime.perception.elevation_map import (
    CELL_M,
    ElevationMap,
    highest_near,
    lowest_near,
)
from visloco.runtime.perception.support import (
    SAME_SURFACE_M,
    Bridge,
    SupportCache,
    find_bridge,
    nearest_support,
)
from visloco.runtime.safety.crossing_limits import CrossingLimits, Ground
from visloco.runtime.safety.path import UNEVEN_M, Blocker, Path, meet, relief_m
from visloco.runtime.vectors import UP, Vec, level, norm, turn_z

ON_SUPPORT_M = 0.03  # A foot whose usual place is this near to support can simply stand there.
RECOVERY_SHARE = 0.4  # A foot that starts off its support must get nearer to it at this rate.
RISE_COST = 0.9  # Each metre of rise shortens the longest step by this much.
ASIDE_M = 0.07  # An edge is oblique if a foot must step this far aside from it.
OBLIQUE, OBLIQUE_OFF_M = 0.65, 0.05  # So it is well inside a gap that is crossed at an angle of this sine.
WELL_SEEN_M = 0.36  # Further along, the map is too thin to tell sparse ground from plain gaps.
NARROW_M = 0.15
BOARD_SPAN_M = 0.2
TREAD_WITHIN_M = 0.1  # A high point this near to support of its own height is the edge of a step.
WIDE_GAP_FINDINGS = 3


@kernel
def _is_narrow(cache: SupportCache, elevation: ElevationMap, support: Vec, yaw_rad: float) -> bool:
    """Whether a piece of support ends soon on both its left and its right, as the top of a pile does."""
    for side in (-1.0, 1.0):
        beside = support + turn_z(Vec(0.0, side * NARROW_M, 0.0), yaw_rad)
        if not math.isnan(nearest_support(cache, elevation, beside, 2 * CELL_M, UNEVEN_M).z):
            return False
    return True


@kernel
def _is_board(elevation: ElevationMap, top: Vec, yaw_rad: float) -> bool:
    """Whether the ground is a little lower both before a point and after it. That is not so on a stair."""
    for side in (-1.0, 1.0):
        beside = top + turn_z(Vec(side * BOARD_SPAN_M, 0.0, 0.0), yaw_rad)
        if not UNEVEN_M < top.z - highest_near(elevation, beside, 1) < BOARD_SPAN_M:
            return False
    return True


@kernel
def _is_oblique(way_heading: Vec, off_m: float, bridge: Bridge, yaw_rad: float) -> bool:
    if abs(way_heading.y) > ASIDE_M:
        return True
    return off_m > OBLIQUE_OFF_M and abs(math.sin(bridge.heading_rad - yaw_rad)) > OBLIQUE


@kernel
def _confirms_wide_gap(path: Path, along_m: float) -> bool:
    """Count one more finding of a wide gap at a flat angle. Among piles, such gaps are expected."""
    path.wide_gap_m, path.wide_gaps = min(path.wide_gap_m, along_m), path.wide_gaps + 1
    return bool(path.wide_gaps >= WIDE_GAP_FINDINGS and path.findings[Ground.SPARSE.value] == 0)


@kernel
def _can_pass_over(
    path: Path,
    limits: CrossingLimits,
    cache: SupportCache,
    elevation: ElevationMap,
    top: Vec,
    bridge: Bridge,
    ground_m: float,
) -> bool:
    """Whether the highest point between two pieces of support is low enough, or is the edge of a step."""
    if top.z <= bridge.top_m + limits.step_over_m:
        return True
    # Going down, it is the last tread's edge, or a glimpse of a calf above that.
    if relief_m(path.ground_m)[0] < -UNEVEN_M:
        return True
    is_tread = not math.isnan(nearest_support(cache, elevation, top, TREAD_WITHIN_M, SAME_SURFACE_M).z)
    return is_tread and top.z <= ground_m + limits.step_m


@kernel
def check_foot(
    path: Path,
    limits: CrossingLimits,
    cache: SupportCache,
    elevation: ElevationMap,
    leg: int,
    place: Vec,
    yaw_rad: float,
    along_m: float,
    bridge_m: float,
    is_on_the_spot: bool,
) -> int:
    """What keeps a foot from being set at or near `place`, which lies at the height of its last support."""
    way = nearest_support(cache, elevation, place, math.sqrt(2) * limits.reach_m, limits.step_m)
    off_m, way_heading = norm(level(way)), turn_z(way, -yaw_rad)
    if along_m == 0:
        path.excused_m[leg] = off_m if off_m < limits.reach_m else limits.reach_m
    excused_m = path.excused_m[leg] + CELL_M - RECOVERY_SHARE * along_m
    if not max(abs(way_heading.x), abs(way_heading.y)) <= limits.reach_m:
        return Blocker.NONE.value if along_m == 0 else Blocker.NO_SUPPORT.value
    if along_m > 0 and way.z < -limits.step_down_m:
        return Blocker.TOO_STEEP.value
    path.ground_m[leg] = ground_m = place.z + way.z
    highest_m = highest_near(elevation, place, 1)
    if highest_m > ground_m + UNEVEN_M:
        meet(path, Ground.STEPS.value, along_m)
    if off_m > 0 and lowest_near(elevation, place, 1) < ground_m - UNEVEN_M:
        meet(path, Ground.GAPS.value, along_m)
    path.boards += _is_board(elevation, level(place) + UP * highest_m, yaw_rad)
    if off_m <= ON_SUPPORT_M and highest_m <= ground_m + limits.step_over_m:
        return Blocker.NONE.value
    bridge = find_bridge(cache, elevation, level(place) + UP * ground_m, bridge_m, limits.step_m, RISE_COST)
    if bridge.span_m == math.inf:
        return Blocker.NONE.value if off_m <= excused_m else Blocker.NO_SUPPORT.value
    meet(path, Ground.GAPS.value, along_m)
    if along_m < WELL_SEEN_M:
        if _is_narrow(cache, elevation, place + way, yaw_rad):
            meet(path, Ground.SPARSE.value, along_m)
        elif _is_oblique(way_heading, off_m, bridge, yaw_rad):
            meet(path, Ground.OBLIQUE.value, along_m)
            if not is_on_the_spot and abs(way_heading.y) > max(limits.edge_reach_m, excused_m):
                return Blocker.NO_SUPPORT.value
            is_wide = bridge.span_m > limits.oblique_bridge_m and off_m > excused_m
            if not is_on_the_spot and is_wide and _confirms_wide_gap(path, along_m):
                return Blocker.OBLIQUE_GAP.value
    top = level(place) + UP * highest_m
    if along_m == 0 or _can_pass_over(path, limits, cache, elevation, top, bridge, ground_m):
        return Blocker.NONE.value
    return Blocker.OBSTACLE.value
