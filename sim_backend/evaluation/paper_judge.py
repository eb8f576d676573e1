"""The paper's judge, which ends an episode at the first foot on an edge."""

import math
from typing import Annotated

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record, blank
from visloco.runtime.records import Mode
from visloco.runtime.robot.model import CALF, Robot
from visloco.sim_backend.evaluation.footing import in_gap, stands_clear
from visloco.sim_backend.evaluation.judge import (
    FOOT,
    KNEE,
    LOADED_N,
    Ending,
    Harm,
    Judge,
    Progress,
    ending,
    foot_m,
    is_up,
    leg_part,
    track_foot,
    track_trunk,
)
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.terrain.ground import Terrain
from visloco.sim_backend.truth import Truth

HARMS = ("edge", "fell", "joint_limit", "fault")
OUTCOMES = ("finished", "halted", "timeout", "safe", *HARMS)
EDGE, FELL, JOINT_LIMIT, FAULT = range(len(HARMS))
NONE = -1  # This stands for no harm, and for no leg.

MIN_HEIGHT_M, MAX_PITCH_RAD, MAX_ROLL_RAD = 0.15, 1.0, 0.3
KNEE_OVERRUN_RAD = 0.05


class PaperTally(Record):
    progress: Progress
    foot_radius_m: float
    knee_min_rad: Annotated[Floats, 4]
    knee_max_rad: Annotated[Floats, 4]


class PaperJudge(Judge):
    """Nothing latches: `update` gives the outcome of the present tick, and the caller ends the episode."""

    def __init__(self, course: Course, robot: Robot, speed_mps: float) -> None:
        self._tally = tally = blank(PaperTally)
        super().__init__(course, robot, tally.progress, speed_mps)
        tally.foot_radius_m = robot.foot_radius_m
        tally.knee_min_rad, tally.knee_max_rad = robot.joint_min_rad[:, CALF], robot.joint_max_rad[:, CALF]
        self._harm: Harm | None = None

    def update(self, truth: Truth, terrain: Terrain, mode: int) -> str | None:
        harm, leg, end, landed = _judge(self._tally, truth, terrain, int(mode))
        if landed:
            self._note_touchdowns(truth)
        self._harm = None if harm == NONE else _describe(harm, leg, truth)
        if self._harm:
            return self._harm.outcome
        return Ending(end).name.lower() if end else None

    @property
    def harms(self) -> list[Harm]:
        return [self._harm] if self._harm else []


def _describe(harm: int, leg: int, truth: Truth) -> Harm:
    part, position_m = "trunk", truth.position_m
    if harm == EDGE:
        part, position_m = leg_part(leg, "foot"), truth.leg_points_m[leg, FOOT]
    elif harm == JOINT_LIMIT:
        part, position_m = leg_part(leg, "knee"), truth.leg_points_m[leg, KNEE]
    return Harm(HARMS[harm], part, float(truth.time_s), tuple(position_m.tolist()))


@kernel
def _is_sound(truth: Truth, terrain: Terrain, leg: int, foot_radius_m: float) -> bool:
    if truth.foot_load_n[leg] > LOADED_N:
        return stands_clear(terrain, foot_m(truth, leg), foot_radius_m)
    return not in_gap(terrain, foot_m(truth, leg))


@kernel
def _has_fallen(truth: Truth) -> bool:
    loaded_feet, summed_height_m = 0, 0.0
    for leg in range(4):
        if truth.foot_load_n[leg] > LOADED_N:
            loaded_feet += 1
            summed_height_m += truth.position_m[2] - foot_m(truth, leg).z
    roll_rad = math.atan2(truth.rotation[2, 1], truth.rotation[2, 2])
    level = abs(truth.rotation[2, 0]) <= math.sin(MAX_PITCH_RAD) and abs(roll_rad) <= MAX_ROLL_RAD
    return summed_height_m < loaded_feet * MIN_HEIGHT_M or not level


@kernel
def _leg_past_knee_limit(tally: PaperTally, truth: Truth) -> int:
    for leg in range(4):
        knee_rad = truth.joint_rad[leg, CALF]
        if max(tally.knee_min_rad[leg] - knee_rad, knee_rad - tally.knee_max_rad[leg]) > KNEE_OVERRUN_RAD:
            return leg
    return NONE


@kernel
def _judge(tally: PaperTally, truth: Truth, terrain: Terrain, mode: int) -> tuple[int, int, int, bool]:
    """Return the harm, the leg at fault, the ending, and whether any foot has just touched down."""
    unsound_leg, landed = NONE, False
    track_trunk(tally.progress, truth, mode)
    for leg in range(4):
        sound = _is_sound(truth, terrain, leg, tally.foot_radius_m)
        if not sound:
            unsound_leg = leg
        if track_foot(tally.progress, truth, leg, sound):
            landed = True

    harm, leg, overrun_leg = NONE, NONE, _leg_past_knee_limit(tally, truth)
    if unsound_leg != NONE:
        harm, leg = EDGE, unsound_leg
    elif is_up(mode) and _has_fallen(truth):
        harm = FELL
    elif overrun_leg != NONE:
        harm, leg = JOINT_LIMIT, overrun_leg
    elif mode == Mode.FAULT:
        harm = FAULT
    return harm, leg, ending(tally.progress, mode), landed
