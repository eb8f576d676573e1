"""What the guard has found along a path. Distances along it are those of the fastest foot."""

from enum import IntEnum
from typing import Annotated

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Integers, Record
from visloco.runtime.safety.crossing_limits import GROUNDS, Ground

STATION_M = 0.04  # The distance between the poses that are checked.
UNEVEN_M = 0.06  # Two heights that differ by less are on the same level.
FINDINGS = 4  # It takes so many to establish a kind of ground, since the map has holes and stray points.


class Blocker(IntEnum):
    NONE = 0
    NO_SUPPORT = 1
    OBSTACLE = 2
    TOO_STEEP = 3
    OBLIQUE_GAP = 4


class Path(Record):
    """What was found along a path."""

    free_m: float  # The distance to the first pose at which the robot could not stand. Infinite if none.
    blocker: int
    blocked_odom_m: Annotated[Floats, 3]
    blocked_towards_odom: Annotated[Floats, 3]  # The way that the blocked part was moving, of length 1.
    begins_m: Annotated[Floats, GROUNDS]  # Where each kind of ground is first met. Infinite if it is not.
    findings: Annotated[Integers, GROUNDS]
    wide_gap_m: float  # Where a foot first came over a wide gap at a flat angle, and how often one has.
    wide_gaps: int
    boards: int  # How often a foot was over something that stands out of level ground.
    ground_m: Annotated[Floats, 4]  # The height of each foot's support, at the pose being checked.
    excused_m: Annotated[Floats, 4]  # How far off its support each foot started.


@kernel
def meet(path: Path, ground: int, along_m: float) -> None:
    """An oblique edge takes twice the findings, since the first row of a field of piles looks like one."""
    path.findings[ground] += 1
    if path.findings[ground] == (2 * FINDINGS if ground == Ground.OBLIQUE else FINDINGS):
        path.begins_m[ground] = max(along_m - STATION_M, 0.0)


@kernel
def relief_m(ground_m: Floats) -> tuple[float, float]:
    """How much higher the front feet stand than the rear ones, and the most that left and right differ."""
    rise_m = (ground_m[0] + ground_m[1] - ground_m[2] - ground_m[3]) / 2
    return float(rise_m), float(max(abs(ground_m[0] - ground_m[1]), abs(ground_m[2] - ground_m[3])))
