"""Reads the traversability grid: what stands in a straight way, and how the edges ahead are turned."""

import math
from collections import Counter
from typing import NamedTuple

from visloco.runtime.bus.topics import Traversability
from visloco.runtime.terrain_cost import Cost

Point = tuple[float, float]

INSIDE = (Cost.SUPPORT, Cost.STEP_ACROSS, Cost.RISE)
RIM_M = 0.11
SAME_OBSTACLE_M = 0.15
EDGE_ANGLES_RAD = [math.radians(degrees) for degrees in range(-75, 76, 3)]
LEAST_EDGE_CELLS = 12
# Edges are straight if the distance along one direction explains this share of where they are.
STRAIGHTNESS = 0.5


class Line(NamedTuple):
    """A directed line in the odometry frame."""

    origin_m: Point
    heading_rad: float

    @classmethod
    def between(cls, start_m: Point, end_m: Point) -> "Line":
        return cls(start_m, math.atan2(end_m[1] - start_m[1], end_m[0] - start_m[0]))

    def locate(self, point_m: Point) -> Point:
        """How far along the line a point lies, and how far to its left."""
        cos, sin = math.cos(self.heading_rad), math.sin(self.heading_rad)
        x_m, y_m = point_m[0] - self.origin_m[0], point_m[1] - self.origin_m[1]
        return cos * x_m + sin * y_m, cos * y_m - sin * x_m

    def point(self, along_m: float, left_m: float = 0.0) -> Point:
        cos, sin = math.cos(self.heading_rad), math.sin(self.heading_rad)
        return self.origin_m[0] + cos * along_m - sin * left_m, self.origin_m[
            1
        ] + sin * along_m + cos * left_m

    def meets(self, points_m: list[Point], half_width_m: float, length_m: float) -> list[Point]:
        """The points that lie on a strip along the line, nearest first."""
        places = sorted((self.locate(point_m), point_m) for point_m in points_m)
        return [
            point_m
            for (along_m, left_m), point_m in places
            if 0 < along_m < length_m and abs(left_m) < half_width_m
        ]


class LocalMap:
    def __init__(self, grid: Traversability) -> None:
        self._grid, cells = grid, {cost: list[Point]() for cost in Cost}
        (x_m, y_m, _), cell_m = grid.corner_odom_m, grid.cell_m
        for row, costs in enumerate(grid.cost):
            for column, cost in enumerate(costs):
                cells[Cost(cost)].append((x_m + (row + 0.5) * cell_m, y_m + (column + 0.5) * cell_m))
        self._support = cells[Cost.SUPPORT]
        self.obstacles = cells[Cost.RISE] + cells[Cost.OBSTACLE]
        # The rim of the seen ground has no support either, but it is no edge of the ground.
        self.edges = [
            cell
            for cell in cells[Cost.STEP_ACROSS] + cells[Cost.RISE]
            if all(self._cost(Line(cell, turn * math.pi / 4).point(RIM_M)) in INSIDE for turn in range(8))
        ]

    def is_walkable(self, point_m: Point) -> bool:
        return self._cost(point_m) in (Cost.SUPPORT, Cost.STEP_ACROSS)

    def obstacle_around(self, point_m: Point) -> list[Point]:
        """The cells of the obstacle that a point belongs to."""
        found, others = [point_m], self.obstacles
        for cell_m in found:
            found += [other for other in others if math.dist(cell_m, other) < SAME_OBSTACLE_M]
            others = [other for other in others if math.dist(cell_m, other) >= SAME_OBSTACLE_M]
        return found

    def across_edges_rad(self, way: Line, radius_m: float) -> float | None:
        """The heading that squarely crosses the straight edges around a line's origin, if there are any."""
        edges, support = (
            [cell_m for cell_m in cells if math.dist(cell_m, way.origin_m) < radius_m]
            for cells in (self.edges, self._support)
        )
        if min(len(edges), len(support)) < LEAST_EDGE_CELLS:
            return None
        headings_rad = [way.heading_rad + angle_rad for angle_rad in EDGE_ANGLES_RAD]
        share, heading_rad = max((self._explained_share(edges, support, each), each) for each in headings_rad)
        return heading_rad if share >= STRAIGHTNESS else None

    def _cost(self, point_m: Point) -> int:
        grid = self._grid
        row = math.floor((point_m[0] - grid.corner_odom_m[0]) / grid.cell_m)
        column = math.floor((point_m[1] - grid.corner_odom_m[1]) / grid.cell_m)
        is_inside = 0 <= row < len(grid.cost) and 0 <= column < len(grid.cost)
        return grid.cost[row][column] if is_inside else Cost.UNKNOWN

    def _explained_share(self, edges: list[Point], support: list[Point], heading_rad: float) -> float:
        """Cut the ground into strips across a heading. This is 1 if no strip has both edges and support."""
        cos, sin = math.cos(heading_rad) / self._grid.cell_m, math.sin(heading_rad) / self._grid.cell_m
        on_edge, on_support = (
            Counter(math.floor(cos * x + sin * y) for x, y in cells) for cells in (edges, support)
        )
        mixed = sum(
            count * on_support[strip] / (count + on_support[strip]) for strip, count in on_edge.items()
        )
        return 1 - mixed * (len(edges) + len(support)) / (len(edges) * len(support))
