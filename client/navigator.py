"""Steers to one point. It crosses stairs and gaps squarely, and goes round a small obstacle that it sees.

It plans no further than the robot's map reaches. Where it knows no better way it heads straight on, and
leaves it to the guard to halt the robot and name the cause.
"""

import math
from dataclasses import dataclass

from visloco.client.local_map import Line, LocalMap, Point
from visloco.runtime.waypoint import NEAR_M, Pose, Velocity, steer_to, turn_rate_radps

TIGHT_MARGIN_M, ROOMY_MARGIN_M = 0.1, 0.24  # Beside the feet.
END_MARGIN_M = 0.25  # Ahead of the feet and behind them. It leaves room to turn.
LOOK_AHEAD_M = 1.0
WIDEST_OBSTACLE_M = 0.9
BESIDE_M, BEHIND_M = 0.2, 0.12  # An obstacle has ended if the ground goes on this far past its corner.
FURTHEST_DETOUR_M = 1.0  # From the straight line between the start and the goal.
EDGES_AHEAD_M, EDGES_RADIUS_M = 0.5, 0.45
NEXT_EDGE_M = 0.2  # An edge this far past the end of a lane still belongs to it.
SQUARE_ENOUGH_RAD = math.radians(10)
ON_LANE_M, LINED_UP_RAD = 0.06, math.radians(8)
LANE_GAIN_PER_S, LANE_SIDEWAYS_MPS = 0.7, 0.06


@dataclass
class Lane:
    """A straight stretch, across edges or past an obstacle."""

    line: Line  # It begins where the robot joins it.
    length_m: float  # It grows as more of the edges or of the obstacle comes into view.
    side: int = 0  # It is 1 if it passes to the left of an obstacle, -1 to the right, and 0 across edges.
    is_placed: bool = True  # A crossing is placed only once the robot has turned to look along it.
    is_joined: bool = False

    def shift(self, left_m: float) -> None:
        self.line, self.is_joined = Line(self.line.point(0.0, left_m), self.line.heading_rad), False

    def error_rad(self, pose: Pose) -> float:
        return math.remainder(self.line.heading_rad - pose.yaw_rad, math.tau)


class Navigator:
    """`foot_m` is how far a standing foot is ahead of the trunk's middle, and how far to its side."""

    def __init__(
        self, start_m: Point, goal_m: Point, speed_mps: float, foot_m: Point, within_m: float
    ) -> None:
        self._straight, self._goal_m = Line.between(start_m, goal_m), goal_m
        self._speed_mps, self._within_m = speed_mps, within_m
        self._half_length_m = foot_m[0] + END_MARGIN_M
        self._tight_m, self._roomy_m = foot_m[1] + TIGHT_MARGIN_M, foot_m[1] + ROOMY_MARGIN_M
        self._lane: Lane | None = None

    def look(self, ground: LocalMap, pose: Pose) -> None:
        """Call with each new map."""
        way, distance_m = Line.between(pose[:2], self._goal_m), math.dist(pose[:2], self._goal_m)
        if self._lane and self._lane.side:
            self._lane = self._revise_detour(self._lane, ground)
        elif self._lane:
            self._revise_crossing(self._lane, ground, pose)
        elif distance_m > NEAR_M:
            self._lane = self._find_detour(ground, way, distance_m) or self._find_crossing(
                ground, way, distance_m
            )

    def steer(self, pose: Pose) -> Velocity | None:
        """The velocity to ask for next, or None once the robot has arrived."""
        if self._lane and (velocity := self._follow(self._lane, pose)):
            return velocity
        self._lane = None
        return steer_to(self._goal_m, pose, self._speed_mps, self._within_m)

    def _find_detour(self, ground: LocalMap, way: Line, distance_m: float) -> Lane | None:
        """A lane past the nearer end of the first obstacle, if that is small and is seen to end."""
        if not (met_m := way.meets(ground.obstacles, self._tight_m, min(LOOK_AHEAD_M, distance_m - NEAR_M))):
            return None
        places_m = sorted(map(way.locate, ground.obstacle_around(met_m[0])), key=lambda place_m: place_m[1])
        if places_m[-1][1] - places_m[0][1] > WIDEST_OBSTACLE_M:
            return None
        start_m = min(places_m)[0] - self._half_length_m / 2
        for (along_m, left_m), side in sorted(
            ((places_m[0], -1), (places_m[-1], 1)), key=lambda end: end[0][1] * end[1]
        ):
            line = Line(way.point(start_m, left_m + side * self._roomy_m), way.heading_rad)
            ends_here = ground.is_walkable(way.point(along_m + BEHIND_M, left_m + side * BESIDE_M))
            if (
                ends_here
                and self._is_near(line)
                and not line.meets(ground.obstacles, self._tight_m, LOOK_AHEAD_M)
            ):
                return Lane(line, self._half_length_m, side)
        return None

    def _revise_detour(self, lane: Lane, ground: LocalMap) -> Lane | None:
        """The obstacle may prove longer or wider than it seemed, or prove to be a step."""
        if not (beside_m := lane.line.meets(ground.obstacles, self._roomy_m + BESIDE_M, lane.length_m)):
            return None
        self._lengthen(lane, beside_m)
        if in_way_m := lane.line.meets(beside_m, self._roomy_m - ON_LANE_M, lane.length_m):
            outermost_m = max(lane.side * lane.line.locate(cell_m)[1] for cell_m in in_way_m)
            lane.shift(lane.side * (outermost_m + self._roomy_m))
        return lane if self._is_near(lane.line) else None

    def _is_near(self, line: Line) -> bool:
        return abs(self._straight.locate(line.origin_m)[1]) < FURTHEST_DETOUR_M

    def _find_crossing(self, ground: LocalMap, way: Line, distance_m: float) -> Lane | None:
        """A lane that is square to the edges ahead, if the straight way meets them at a slant."""
        if not (met_m := way.meets(ground.edges, self._tight_m, min(LOOK_AHEAD_M, distance_m))):
            return None
        heading_rad = ground.across_edges_rad(Line(way.point(EDGES_AHEAD_M), way.heading_rad), EDGES_RADIUS_M)
        if heading_rad is None or abs(heading_rad - way.heading_rad) < SQUARE_ENOUGH_RAD:
            return None
        line = Line(way.origin_m, heading_rad)
        return Lane(line, line.locate(met_m[0])[0] + self._half_length_m, is_placed=False)

    def _revise_crossing(self, lane: Lane, ground: LocalMap, pose: Pose) -> None:
        """A flight of stairs may be narrow, so the lane keeps clear of the ends of its first edge."""
        if not lane.is_placed and abs(lane.error_rad(pose)) <= LINED_UP_RAD:
            lane.is_placed = True
            first_m = lane.line.meets(ground.edges, LOOK_AHEAD_M, lane.length_m - END_MARGIN_M)
            if lefts_m := [lane.line.locate(cell_m)[1] for cell_m in first_m]:
                rightmost_m, leftmost_m = min(lefts_m) + self._roomy_m, max(lefts_m) - self._roomy_m
                is_narrow = rightmost_m > leftmost_m
                lane.shift(
                    (rightmost_m + leftmost_m) / 2 if is_narrow else min(max(0.0, rightmost_m), leftmost_m)
                )
        self._lengthen(lane, lane.line.meets(ground.edges, self._tight_m, lane.length_m + NEXT_EDGE_M))

    def _lengthen(self, lane: Lane, met_m: list[Point]) -> None:
        if met_m:
            lane.length_m = max(lane.length_m, lane.line.locate(met_m[-1])[0] + self._half_length_m)

    def _follow(self, lane: Lane, pose: Pose) -> Velocity | None:
        """Go to the lane, turn along it, and keep to it. It gives None at the lane's end."""
        along_m, left_m = lane.line.locate(pose[:2])
        lane.is_joined |= abs(left_m) < ON_LANE_M
        if not lane.is_joined:
            return steer_to(lane.line.point(max(along_m, 0.0)), pose, self._speed_mps)
        if along_m >= min(lane.length_m, lane.line.locate(self._goal_m)[0] - ON_LANE_M):
            return None
        turn_radps = turn_rate_radps(lane.error_rad(pose))
        if abs(lane.error_rad(pose)) > LINED_UP_RAD or not lane.is_placed:
            return Velocity(0.0, 0.0, turn_radps)
        sideways_mps = math.copysign(min(LANE_GAIN_PER_S * abs(left_m), LANE_SIDEWAYS_MPS), -left_m)
        return Velocity(self._speed_mps, sideways_mps, turn_radps)
