"""What the two judges share: how far the robot has come, and how harm is reported."""

import math
from abc import ABC, abstractmethod
from enum import IntEnum
from typing import Annotated, NamedTuple

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Flags, Floats, Record
from visloco.runtime.records import LEGS, Mode
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import Vec, vec
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.terrain.ground import Terrain
from visloco.sim_backend.truth import Truth

BENCHMARK_SPEED_MPS = 0.375
LOADED_N = 10.0
CHATTER_S = 0.03  # A contact that breaks for less than this has only chattered.
HALT_WITHIN_M = 1.0
TIME_SLACK, MOVING_TIME_SLACK, TIME_GRACE_S = 1.5, 3.0, 3.0
THIGH_JOINT, KNEE, FOOT = range(3)  # These index a leg's points in the truth.

Touchdown = tuple[float, int, float, float, float]  # The time, the leg, and the centre of its foot.


class Harm(NamedTuple):
    outcome: str
    part: str  # Such as `trunk`, `FR foot` or `RL thigh`.
    time_s: float
    position_m: tuple[float, float, float]  # Where that part was, in the course frame.


class Ending(IntEnum):
    """The ways in which a run can end without harm."""

    NONE = 0
    FINISHED = 1
    HALTED = 2
    TIMEOUT = 3


class Progress(Record):
    finish_x: float  # It is infinite where there is no finish.
    time_limit_s: float
    halt_ends_run: bool
    started_s: float  # When walking began. It is NaN until then.
    started_x: float
    walked_s: float
    distance_m: float
    loaded_s: Annotated[Floats, 4]  # When each foot was last loaded.
    furthest_x: Annotated[Floats, 4]  # Of each foot's sound touchdowns.
    landed: Annotated[Flags, 4]  # On this tick.


class Judge(ABC):
    """A judge reads the truth and the mode, and shares no logic with the controller."""

    def __init__(self, course: Course, robot: Robot, progress: Progress, speed_mps: float) -> None:
        """A speed of zero sets no time limit."""
        self.course, self._progress = course, progress
        self._halt_within_m = HALT_WITHIN_M * float(robot.length_scale)
        self.touchdowns: list[Touchdown] = []
        progress.finish_x = math.inf if course.finish_x is None else course.finish_x
        progress.started_s, progress.furthest_x[:] = math.nan, -math.inf
        progress.halt_ends_run = not course.commands
        progress.time_limit_s = (
            self.time_limit_s(speed_mps) if speed_mps and not course.commands else math.inf
        )

    @abstractmethod
    def update(self, truth: Truth, terrain: Terrain, mode: int) -> str | None:
        """Call on every control tick. It returns an outcome when the run should end."""

    @property
    @abstractmethod
    def harms(self) -> list[Harm]:
        """The harm that has been done so far, with the one that decides the outcome first."""

    def conclude(self, outcome: str) -> str:
        """Return the outcome of a run that ends now, and that would be `outcome` without harm."""
        return outcome

    def time_limit_s(self, speed_mps: float) -> float:
        slack = TIME_SLACK if self.course.motion is None else MOVING_TIME_SLACK
        return (
            slack * float(self._progress.finish_x) / min(abs(speed_mps), BENCHMARK_SPEED_MPS) + TIME_GRACE_S
        )

    @property
    def distance_m(self) -> float:
        """How far the trunk is along the course."""
        return float(self._progress.distance_m)

    @property
    def walked_s(self) -> float:
        """The time since walking began."""
        return float(self._progress.walked_s)

    @property
    def walked_m(self) -> float:
        """The distance since walking began, which leaves out the trunk's shift as it rises."""
        return self.distance_m - float(self._progress.started_x) if self.walked_s else 0.0

    @property
    def crossings(self) -> int:
        """How many times a leg has landed soundly beyond one of the course's marks."""
        return sum(int((self._progress.furthest_x > mark_x).sum()) for mark_x in self.course.marks_x)

    def is_success(self, outcome: str) -> bool:
        if self.course.hazard_x is None:
            return outcome in ("finished", "safe")
        return outcome == "halted" and abs(self.course.hazard_x - self.distance_m) <= self._halt_within_m

    def _note_touchdowns(self, truth: Truth) -> None:
        for leg in self._progress.landed.nonzero()[0].tolist():
            x_m, y_m, z_m = truth.leg_points_m[leg, FOOT].tolist()
            self.touchdowns.append((float(truth.time_s), leg, x_m, y_m, z_m))


def leg_part(leg: int, link: str) -> str:
    return f"{LEGS[leg]} {link}"


@kernel
def foot_m(truth: Truth, leg: int) -> Vec:
    return vec(truth.leg_points_m[leg, FOOT])


@kernel
def is_up(mode: int) -> bool:
    return mode == Mode.STANDING or mode == Mode.WALKING


@kernel
def track_trunk(progress: Progress, truth: Truth, mode: int) -> None:
    if mode == Mode.WALKING and math.isnan(progress.started_s):
        progress.started_s, progress.started_x = truth.time_s, truth.position_m[0]
    if not math.isnan(progress.started_s):
        progress.walked_s = truth.time_s - progress.started_s
    progress.distance_m = truth.position_m[0]


@kernel
def track_foot(progress: Progress, truth: Truth, leg: int, sound: bool) -> bool:
    """Return whether the foot has just touched down. Only a `sound` touchdown counts towards the finish."""
    loaded = truth.foot_load_n[leg] > LOADED_N
    landed = bool(loaded and progress.walked_s > 0 and truth.time_s - progress.loaded_s[leg] > CHATTER_S)
    progress.landed[leg] = landed
    if landed and sound:
        progress.furthest_x[leg] = max(progress.furthest_x[leg], foot_m(truth, leg).x)
    if loaded:
        progress.loaded_s[leg] = truth.time_s
    return landed


@kernel
def ending(progress: Progress, mode: int) -> int:
    furthest_x = progress.furthest_x
    if min(furthest_x[0], furthest_x[1], furthest_x[2], furthest_x[3]) > progress.finish_x:
        return Ending.FINISHED.value
    if progress.halt_ends_run and mode == Mode.STANDING and progress.walked_s > 0:
        return Ending.HALTED.value
    if progress.walked_s > progress.time_limit_s:
        return Ending.TIMEOUT.value
    return Ending.NONE.value
