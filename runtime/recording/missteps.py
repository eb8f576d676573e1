"""Finds the first foot that did not do as it was told, and what the robot's map held at that place."""

import math
from typing import NamedTuple

import numpy as np

from visloco.runtime.bus.rings import GroundMap
from visloco.runtime.bus.topics import UNSEEN_MM
from visloco.runtime.record_types import Floats, Records
from visloco.runtime.recording.channels import StoredTick
from visloco.runtime.records import LegState, Mode, State
from visloco.runtime.robot.model import Robot

# A Laikago's foot has gone wrong if it is this far from where it should be. Both scale with the legs.
VERTICAL_M, HORIZONTAL_M = 0.07, 0.1
SEEN_WITHIN_M, EDGE_WITHIN_M, EDGE_HEIGHT_M = 0.03, 0.1, 0.05


class Misstep(NamedTuple):
    tick: int
    leg: int
    what: str
    sole_odom_m: Floats  # Where the foot should have met the ground.


def first_misstep(ticks: Records[StoredTick], robot: Robot) -> Misstep | None:
    """The places are the robot's own estimates, so this works on a real robot too."""
    states = ticks["state"]
    stood_m: dict[int, Floats] = {}
    for tick, before, state in zip(ticks["tick"][1:].tolist(), states, states[1:], strict=False):
        for leg in range(4):
            if state.mode not in (Mode.STANDING, Mode.WALKING) or state.leg_state[leg] == LegState.SWING:
                stood_m.pop(leg, None)
                continue
            if _is_landing(before, state, leg):
                due_m, describe = before.foothold_odom_m[leg], _missed_landing
            else:
                due_m, describe = stood_m.setdefault(leg, state.foot_odom_m[leg]), _lost_footing
            x_m, y_m, up_m = (state.foot_odom_m[leg] - due_m).tolist()
            if what := describe(math.hypot(x_m, y_m), up_m, robot.length_scale):
                return Misstep(tick, leg, what, due_m - np.array([0.0, 0.0, robot.foot_radius_m]))
    return None


def _is_landing(before: State, state: State, leg: int) -> bool:
    return bool(state.leg_state[leg] == LegState.LANDING or state.step_number[leg] != before.step_number[leg])


def _missed_landing(aside_m: float, up_m: float, scale: float) -> str | None:
    if up_m < -VERTICAL_M * scale:
        return f"found no ground at its foothold, and reached {-up_m:.2f} m below it"
    if up_m > VERTICAL_M * scale:
        return f"was stopped {up_m:.2f} m above its foothold"
    return f"came down {aside_m:.2f} m from its foothold" if aside_m > HORIZONTAL_M * scale else None


def _lost_footing(aside_m: float, up_m: float, scale: float) -> str | None:
    if up_m < -VERTICAL_M * scale:
        return f"slipped off, and dropped {-up_m:.2f} m"
    if up_m > VERTICAL_M * scale:
        return f"was lifted {up_m:.2f} m off the ground when it should have stood"
    return f"slid {aside_m:.2f} m" if aside_m > HORIZONTAL_M * scale else None


def describe_ground(ground: GroundMap, sole_odom_m: Floats) -> str:
    """The height of the nearest point of the map, and the nearest edge."""
    cells = np.argwhere(ground.height_mm != UNSEEN_MM)
    distances_m = np.hypot(*((cells + 0.5) * ground.cell_m + ground.corner_odom_m[:2] - sole_odom_m[:2]).T)
    heights_m = ground.height_mm[cells[:, 0], cells[:, 1]] / 1000 + ground.corner_odom_m[2]
    if not distances_m.min(initial=math.inf) <= SEEN_WITHIN_M:
        return f"no measured ground within {SEEN_WITHIN_M} m"
    height_m = heights_m[distances_m.argmin()]
    text = f"ground at a height of {height_m:.2f} m, where the foot was due at {sole_odom_m[2]:.2f} m"
    edges = np.flatnonzero((np.abs(heights_m - height_m) > EDGE_HEIGHT_M) & (distances_m < EDGE_WITHIN_M))
    if not len(edges):
        return f"{text}; no step within {EDGE_WITHIN_M} m"
    edge = edges[distances_m[edges].argmin()]
    rise_m = heights_m[edge] - height_m
    step = f"a step {'up' if rise_m > 0 else 'down'} of {abs(rise_m):.2f} m"
    return f"{text}; {step} lay {distances_m[edge]:.2f} m away"
