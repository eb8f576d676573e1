"""Turns a list of goals into the walks that reach them, from the robot's own state and map."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from visloco.client.local_map import Line, LocalMap, Point
from visloco.client.navigator import Navigator
from visloco.runtime.bus.topics import TOPICS, State
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.waypoint import Pose, Velocity, turn_rate_radps

Walk = Iterator[Velocity]  # The robot walks at each velocity for a moment, and stops after the last.

PASSING_M = 0.15  # A point on the way counts as reached from this near.
# The robot stops within the first of each pair. If it then stands outside the second, it tries again.
AIM_M, CLOSE_M = 0.015, 0.025
AIM_RAD, CLOSE_RAD = math.radians(0.7), math.radians(1.5)
TRIES = 4
ARRIVED_M, ARRIVED_RAD = 0.1, math.radians(5)  # On stones or stairs it may be unable to stand any nearer.
FACING_RAD = math.radians(15)
SLOWEST_TURN_RADPS = 0.06
LOOK_PERIOD_S = 1 / TOPICS["traversability"].rate_hz
PATIENCE_S, PROGRESS_M = 25.0, 0.05
FURTHEST_M = 10_000.0
SPEEDS_MPS = (0.05, 1.0)


class Journey:
    """`newest` returns a topic's newest message, and `description` is that of the topic `robot`."""

    def __init__(self, newest: Callable[[str], Any], description: dict[str, Any], speed_mps: float) -> None:
        if not SPEEDS_MPS[0] <= speed_mps <= SPEEDS_MPS[1]:
            raise InputError(
                f"the speed must be from {SPEEDS_MPS[0]} to {SPEEDS_MPS[1]} m/s, not {speed_mps}"
            )
        self._newest, self._speed_mps = newest, speed_mps
        ahead_m, left_m = description["hip"]["position_m"]
        self._foot_m = ahead_m, left_m + description["thigh"]["offset_m"]
        self._state: State = newest("state")

    def walks(self, points_m: Sequence[Point], yaw_rad: float | None) -> Iterator[Walk]:
        """The robot stands still between two walks, so each starts from where the last one really ended."""
        self._pose()
        for point_m in points_m:
            if not math.hypot(*point_m) < FURTHEST_M:
                raise InputError(f"a goal must lie within {FURTHEST_M:.0f} m, and {point_m} does not")
        if yaw_rad is not None and not math.isfinite(yaw_rad):
            raise InputError(f"the yaw must be a number, not {yaw_rad}")
        if len(points_m) > 1 or self._miss_m(points_m) > CLOSE_M:
            yield self._travel(points_m)
        for _ in range(TRIES):
            if yaw_rad is not None and self._miss_rad(yaw_rad) > CLOSE_RAD:
                yield self._turn(yaw_rad, AIM_RAD)
            elif self._miss_m(points_m) > CLOSE_M:
                yield self._approach(points_m[-1], AIM_M)
        if (miss_m := self._miss_m(points_m)) > ARRIVED_M:
            raise VislocoError(f"the robot can stand no nearer than {miss_m:.2f} m to the goal")
        if yaw_rad is not None and (miss_rad := self._miss_rad(yaw_rad)) > ARRIVED_RAD:
            raise VislocoError(
                f"the robot can stand no nearer than {math.degrees(miss_rad):.0f}° to the heading"
            )

    def _travel(self, points_m: Sequence[Point]) -> Walk:
        """It first faces where it is going, since it steps only on ground that it has seen."""
        here_m = self._pose()[:2]
        if first_m := next((each for each in points_m if math.dist(here_m, each) > PASSING_M), None):
            yield from self._turn(Line.between(here_m, first_m).heading_rad, FACING_RAD)
        elif self._miss_m(points_m) > 2 * CLOSE_M:
            yield from self._turn(Line.between(here_m, points_m[-1]).heading_rad, FACING_RAD)
        for point_m in points_m[:-1]:
            yield from self._approach(point_m, PASSING_M)
        yield from self._approach(points_m[-1], AIM_M)

    def _approach(self, goal_m: Point, within_m: float) -> Walk:
        navigator = Navigator(self._pose()[:2], goal_m, self._speed_mps, self._foot_m, within_m)
        nearest_m, nearer_s, looked_s = math.inf, 0.0, -math.inf
        while True:
            pose, now_s = self._pose(), self._state.time_s
            if (distance_m := math.dist(pose[:2], goal_m)) < nearest_m - PROGRESS_M:
                nearest_m, nearer_s = distance_m, now_s
            if now_s > nearer_s + PATIENCE_S:
                raise VislocoError(f"the robot gets no nearer than {nearest_m:.2f} m to the goal")
            if now_s >= looked_s + LOOK_PERIOD_S:
                looked_s = now_s
                navigator.look(LocalMap(self._newest("traversability")), pose)
            if (velocity := navigator.steer(pose)) is None:
                return
            yield velocity

    def _turn(self, yaw_rad: float, within_rad: float) -> Walk:
        began_s = self._state.time_s
        while abs(error_rad := math.remainder(yaw_rad - self._pose().yaw_rad, math.tau)) > within_rad:
            if self._state.time_s > began_s + PATIENCE_S:
                raise VislocoError(f"the robot cannot turn the last {abs(math.degrees(error_rad)):.0f}° here")
            turn_radps = max(abs(turn_rate_radps(error_rad)), SLOWEST_TURN_RADPS)
            yield Velocity(0.0, 0.0, math.copysign(turn_radps, error_rad))

    def _miss_m(self, points_m: Sequence[Point]) -> float:
        return math.dist(self._pose()[:2], points_m[-1]) if points_m else 0.0

    def _miss_rad(self, yaw_rad: float) -> float:
        return abs(math.remainder(yaw_rad - self._pose().yaw_rad, math.tau))

    def _pose(self) -> Pose:
        before, self._state = self._state, self._newest("state")
        if self._state.mode not in ("standing", "walking"):
            faults = self._state.faults or ["not_standing"]
            raise VislocoError(
                f"the robot is not on its feet ({', '.join(faults)}); see `visloco status`", faults=faults
            )
        if self._state.odometry_resets != before.odometry_resets:
            reason = "the odometry was reset, so the goal no longer holds"
            raise VislocoError(reason, faults=self._state.faults)
        x_m, y_m, _ = self._state.position_odom_m
        return Pose(x_m, y_m, self._state.rpy_rad[2])
