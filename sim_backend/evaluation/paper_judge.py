"""Ends an episode by the benchmark's rules, from the simulator's truth alone."""

import math

from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, blank, flags, floats, layout
from visloco.runtime.records import Mode
from visloco.runtime.robot.laikago import FOOT_RADIUS_M, JOINT_MAX_RAD, JOINT_MIN_RAD
from visloco.runtime.vectors import Vec
from visloco.sim_backend.evaluation.footing import in_gap, stands_clear
from visloco.sim_backend.evaluation.scores import Touchdown
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.terrain.ground import Terrain

OUTCOMES = ("finished", "edge", "fell", "joint_limit", "halted", "timeout", "fault")
NONE, (FINISHED, EDGE, FELL, JOINT_LIMIT, HALTED, TIMEOUT, FAULT) = -1, range(len(OUTCOMES))

LOADED_N = 10.0
MIN_HEIGHT_M, MAX_PITCH_RAD, MAX_ROLL_RAD = 0.15, 1.0, 0.3
KNEE_OVERRUN_RAD = 0.05
HALT_WITHIN_M = 1.0
AIRBORNE_S = 0.03  # a foot that was unloaded for less has only chattered

TALLY = layout(
    finish_x=float,
    time_limit_s=float,
    started_s=float,  # when walking began; NaN until then
    started_x=float,
    walked_s=float,
    distance_m=float,
    loaded_s=floats(4),  # when each foot was last loaded
    furthest_x=floats(4),  # of each foot's sound touchdowns
    landed=flags(4),  # on this tick
)


class Judge:
    """Nothing latches: `update` gives the outcome of the present tick, and the caller ends the episode."""

    def __init__(self, course: Course, speed_mps: float) -> None:
        self.course = course
        self.touchdowns: list[Touchdown] = []
        slack = 1.5 if course.motion is None else 3.0
        self._tally = blank(TALLY)
        self._tally["finish_x"], self._tally["started_s"] = course.finish_x, math.nan
        self._tally["furthest_x"] = -math.inf
        self._tally["time_limit_s"] = slack * course.finish_x / abs(speed_mps) + 3 if speed_mps else math.inf

    def update(self, truth: AnyRecord, boxes: Terrain, mode: int) -> str | None:
        """Call on every control tick."""
        outcome, landings = _judge(self._tally, truth, boxes, int(mode))
        if landings:
            for leg in self._tally["landed"].nonzero()[0].tolist():
                x_m, y_m, z_m = truth["leg_points_m"][leg, 2].tolist()
                self.touchdowns.append((float(truth["time_s"]), leg, x_m, y_m, z_m))
        return None if outcome == NONE else OUTCOMES[outcome]

    @property
    def distance_m(self) -> float:
        """Of the trunk along the course."""
        return float(self._tally["distance_m"])

    @property
    def walked_s(self) -> float:
        """Since walking began."""
        return float(self._tally["walked_s"])

    @property
    def walked_m(self) -> float:
        """Since walking began. The trunk also shifts as it rises."""
        return self.distance_m - float(self._tally["started_x"]) if self.walked_s else 0.0

    @property
    def crossings(self) -> int:
        """How many times a leg has landed soundly beyond one of the course's marks."""
        return sum(int((self._tally["furthest_x"] > mark_x).sum()) for mark_x in self.course.marks_x)

    def is_success(self, outcome: str) -> bool:
        if self.course.hazard_x is None:
            return outcome == "finished"
        return outcome == "halted" and abs(self.course.hazard_x - self.distance_m) <= HALT_WITHIN_M


@kernel
def _check_feet(tally: AnyRecord, truth: AnyRecord, boxes: Terrain) -> tuple[bool, int]:
    """Note the touchdowns. Returns whether every foot is sound, and how many have just landed."""
    all_sound, landings = True, 0
    for leg in range(4):
        x_m, y_m, z_m = truth.leg_points_m[leg, 2]
        loaded = truth.foot_load_n[leg] > LOADED_N
        sound = (
            stands_clear(boxes, Vec(x_m, y_m, z_m), FOOT_RADIUS_M)
            if loaded
            else not in_gap(boxes, Vec(x_m, y_m, z_m))
        )
        all_sound &= sound
        landed = loaded and tally.walked_s > 0 and truth.time_s - tally.loaded_s[leg] > AIRBORNE_S
        tally.landed[leg] = landed
        landings += landed
        if landed and sound:
            tally.furthest_x[leg] = max(tally.furthest_x[leg], x_m)
        if loaded:
            tally.loaded_s[leg] = truth.time_s
    return all_sound, landings


@kernel
def _has_fallen(truth: AnyRecord) -> bool:
    loaded, clearance_m = 0, 0.0
    for leg in range(4):
        if truth.foot_load_n[leg] > LOADED_N:
            loaded += 1
            clearance_m += truth.position_m[2] - truth.leg_points_m[leg, 2, 2]
    roll_rad = math.atan2(truth.rotation[2, 1], truth.rotation[2, 2])
    level = abs(truth.rotation[2, 0]) <= math.sin(MAX_PITCH_RAD) and abs(roll_rad) <= MAX_ROLL_RAD
    return clearance_m < loaded * MIN_HEIGHT_M or not level


@kernel
def _knee_overruns(truth: AnyRecord) -> bool:
    overrun_rad = 0.0
    for leg in range(4):
        knee_rad = truth.joint_rad[leg, 2]
        overrun_rad = max(overrun_rad, JOINT_MIN_RAD[leg, 2] - knee_rad, knee_rad - JOINT_MAX_RAD[leg, 2])
    return overrun_rad > KNEE_OVERRUN_RAD


@kernel
def _judge(tally: AnyRecord, truth: AnyRecord, boxes: Terrain, mode: int) -> tuple[int, int]:
    if mode == Mode.WALKING and math.isnan(tally.started_s):
        tally.started_s, tally.started_x = truth.time_s, truth.position_m[0]
    if not math.isnan(tally.started_s):
        tally.walked_s = truth.time_s - tally.started_s
    tally.distance_m = truth.position_m[0]
    sound, landings = _check_feet(tally, truth, boxes)
    furthest_x = tally.furthest_x
    outcome = NONE
    if not sound:
        outcome = EDGE
    elif (mode == Mode.STANDING or mode == Mode.WALKING) and _has_fallen(truth):
        outcome = FELL
    elif _knee_overruns(truth):
        outcome = JOINT_LIMIT
    elif mode == Mode.FAULT:
        outcome = FAULT
    elif min(furthest_x[0], furthest_x[1], furthest_x[2], furthest_x[3]) > tally.finish_x:
        outcome = FINISHED
    elif mode == Mode.STANDING and tally.walked_s > 0:
        outcome = HALTED
    elif tally.walked_s > tally.time_limit_s:
        outcome = TIMEOUT
    return outcome, landings
