"""What the robot can cross, and how fast. benchmarks/crossing.py measures it with the stock policy.

The figures are a Laikago's. For another robot, lengths scale with its legs and speeds with the root of that.
"""

import math
from enum import IntEnum
from typing import Annotated

from visloco.runtime.record_types import Floats, Record, blank
from visloco.runtime.records import GAITS
from visloco.runtime.robot.model import Robot


class Ground(IntEnum):
    """The kinds of ground that the guard tells apart."""

    LEVEL = 0
    GAPS = 1  # A foot must step across something.
    SPARSE = 2  # A foot must also step aside, as on piles.
    STEPS = 3  # The feet stand at different heights.
    CLIMB = 4  # A stair or a steep slope, with the nose uphill.
    DESCENT = 5
    OBLIQUE = 6  # An edge runs along the way, or a gap crosses it at a flat angle.


GROUNDS, GAIT_COUNT = len(Ground), len(GAITS)
ANY = math.inf

# The top forward speed in m/s when it trots, paces and walks. Zero rules a gait out.
FORWARD_MPS = {
    Ground.LEVEL: (ANY, ANY, ANY),
    Ground.GAPS: (0.8, 0.45, 0.4),
    Ground.SPARSE: (0.5, 0.0, 0.38),
    Ground.STEPS: (0.45, 0.0, 0.0),
    Ground.CLIMB: (0.375, 0.0, 0.0),
    Ground.DESCENT: (0.375, 0.0, 0.0),
    Ground.OBLIQUE: (0.38, 0.0, 0.0),
}
# The top speed backward and sideways in m/s, and of a turn in rad/s.
MANOEUVRES = {
    Ground.LEVEL: (0.5, ANY, ANY),
    Ground.GAPS: (0.3, 0.2, 0.6),
    Ground.SPARSE: (0.2, 0.1, 0.4),
    Ground.STEPS: (0.2, 0.15, 0.5),
    Ground.CLIMB: (0.15, 0.1, 0.3),
    Ground.DESCENT: (0.15, 0.1, 0.3),
    Ground.OBLIQUE: (0.2, 0.1, 0.4),
}
LENGTHS_M = {
    "step_m": 0.225,
    "step_down_m": 0.207,
    "step_over_m": 0.17,
    "reach_m": 0.165,
    "edge_reach_m": 0.115,
    "bridge_m": 0.44,
    "side_bridge_m": 0.34,
    "oblique_bridge_m": 0.26,
    "pitch_relief_m": 0.43,
    "roll_relief_m": 0.23,
    "belly_m": 0.245,
    "knee_m": 0.205,
    "tall_m": 0.4,
}


class CrossingLimits(Record):
    step_m: float  # The highest step up.
    step_down_m: float  # Below a deeper one, a thigh comes down on its edge.
    step_over_m: float  # The highest thing that a foot can pass over without standing on it.
    reach_m: float  # How far ahead, behind or aside of its usual place a foot can be set.
    edge_reach_m: float  # How far aside it can be set for step after step, along an edge.
    bridge_m: float  # The longest way from one piece of support to the next, on the level.
    side_bridge_m: float  # The same for a foot that moves sideways or backward.
    oblique_bridge_m: float  # The same across a gap that is met at a flat angle.
    pitch_relief_m: float  # How much higher the front feet may stand than the rear ones, or lower.
    roll_relief_m: float  # The same between left and right.
    belly_m: float  # The highest thing that the trunk passes over.
    knee_m: float  # The highest thing that a knee passes over, beside or behind the robot.
    tall_m: float  # Over a board it stands this tall, so that its calves lean less and clear it.
    forward_mps: Annotated[Floats, GROUNDS, GAIT_COUNT]
    backward_mps: Annotated[Floats, GROUNDS]
    sideways_mps: Annotated[Floats, GROUNDS]
    turn_radps: Annotated[Floats, GROUNDS]


def crossing_limits(robot: Robot, can_trot: bool) -> CrossingLimits:
    """A policy that was not trained to trot keeps its own gait everywhere, at the speed of a trot."""
    limits, speed_scale = blank(CrossingLimits), math.sqrt(robot.length_scale)
    for name, length_m in LENGTHS_M.items():
        setattr(limits, name, length_m * robot.length_scale)
    for ground in Ground:
        backward_mps, sideways_mps, limits.turn_radps[ground] = MANOEUVRES[ground]
        speeds_mps = FORWARD_MPS[ground]
        instead_mps = 0.0 if can_trot else speeds_mps[GAITS.index("trot")]
        limits.forward_mps[ground] = [(speed_mps or instead_mps) * speed_scale for speed_mps in speeds_mps]
        limits.backward_mps[ground] = backward_mps * speed_scale
        limits.sideways_mps[ground] = sideways_mps * speed_scale
    return limits
