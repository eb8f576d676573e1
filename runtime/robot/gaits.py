"""The gaits, as data. Each is a cycle of beats, in which some legs swing and then all four dwell.

The figures are those for a robot of the reference size. Its times are multiplied by `robot.time_scale`.
"""

from typing import NamedTuple

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.records import GAITS, LEGS
from visloco.runtime.robot.model import Robot


class Gait(NamedTuple):
    beats: tuple[str, ...]
    swing_s: float
    dwell_s: float
    half_width_m: float  # From the centre line to a neutral foothold.
    top_speed_mps: float  # If any hip moves faster, the robot falls even on level ground.
    turn_lead_s: float  # The velocity follows the wanted one this much later, so in a bend that one leads.


TABLE = {
    "trot": Gait(
        ("FR RL", "FL RR"),
        swing_s=0.22,
        dwell_s=0.05,
        half_width_m=0.13,
        top_speed_mps=1.25,
        turn_lead_s=0.58,
    ),
    "pace": Gait(
        ("FR RR", "FL RL"),
        swing_s=0.19,
        dwell_s=0.035,
        half_width_m=0.09,
        top_speed_mps=0.85,
        turn_lead_s=0.8,
    ),
    "walk": Gait(
        ("FR", "RL", "FL", "RR"),
        swing_s=0.19,
        dwell_s=0.03,
        half_width_m=0.13,
        top_speed_mps=0.55,
        turn_lead_s=0.4,
    ),
}

# Kernels read the same table as arrays.
_ROWS = [TABLE[name] for name in GAITS]
BEATS = np.array([len(gait.beats) for gait in _ROWS])
BEAT_OF_LEG = np.array([[[leg in beat for beat in gait.beats].index(True) for leg in LEGS] for gait in _ROWS])
SWING_S = np.array([gait.swing_s for gait in _ROWS])
DWELL_S = np.array([gait.dwell_s for gait in _ROWS])
HALF_WIDTH_M = np.array([gait.half_width_m for gait in _ROWS])
TOP_SPEED_MPS = np.array([gait.top_speed_mps for gait in _ROWS])
TURN_LEAD_S = np.array([gait.turn_lead_s for gait in _ROWS])


@kernel
def half_width_m(robot: Robot, gait: int) -> float:
    return float(HALF_WIDTH_M[gait] * robot.width_scale)


@kernel
def top_speed_mps(robot: Robot, gait: int) -> float:
    return float(TOP_SPEED_MPS[gait] * robot.speed_scale)


@kernel
def turn_lead_s(robot: Robot, gait: int) -> float:
    return float(TURN_LEAD_S[gait] * robot.time_scale)
