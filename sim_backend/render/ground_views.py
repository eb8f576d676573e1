"""Draws a course's ground from above and from the side. Moving boxes are at rest. Needs matplotlib."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LightSource, LinearSegmentedColormap, Normalize
from scipy.ndimage import map_coordinates

from visloco.runtime.record_types import Floats
from visloco.sim_backend.render.overhead import hangs_overhead
from visloco.sim_backend.terrain.boxes import FLOOR, corners_m, tops_m
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.terrain.height_field import HeightField

X, Y, Z = range(3)
SHADES = LinearSegmentedColormap.from_list("ground", ["#b9ae98", "#e4dfd5", "#faf8f3"])
STONE, EDGE, GLASS = "#e4dfd5", "#8f887b", "#7b5ea7"
OVERHEAD_STYLE = {"facecolor": f"{GLASS}22", "edgecolor": GLASS, "linewidth": 0.8, "linestyle": "--"}
LEAST_SHADED_M = 0.25  # The shades span at least this far above and below the start.
MOST_PIXELS = 1500  # Along each side of a height field.
BED_M = 0.001
TRACK_M = 0.13  # A height field's profile is drawn this far to each side, where the feet go.


class Section(NamedTuple):
    """An upright slice of the course, seen from its right."""

    origin_m: Floats
    heading_rad: float
    lane_m: tuple[float, float]  # How far the slice reaches to the left: the least and the most.

    @property
    def axes(self) -> Floats:
        cos, sin = math.cos(self.heading_rad), math.sin(self.heading_rad)
        return np.array([[cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0]])

    def local_m(self, points_m: Floats) -> Floats:
        """Along the slice, to its left, and up."""
        return (points_m - self.origin_m) @ self.axes.T


def draw_ground_above(axes: Axes, course: Course, view_m: Floats) -> None:
    """`view_m` holds the low and the high corner of what to show. Higher ground is lighter."""
    boxes = course.boxes[FLOOR + 1 :]
    outlines_m = corners_m(boxes)[..., :Z]
    shown = np.flatnonzero(_overlaps(outlines_m, view_m[:, :Z]))
    shown = shown[np.argsort(tops_m(boxes[shown]))]
    hanging = hangs_overhead(boxes[shown], course.terrain)
    shade = Normalize(min(view_m[0, Z], -LEAST_SHADED_M), max(view_m[1, Z], LEAST_SHADED_M), clip=True)
    for field in course.height_fields:
        _draw_field_above(axes, field, view_m, shade)
    # A box may be the bed on which a height field lies, and is then drawn below it.
    tops = tops_m(boxes[shown])
    middles_m = (np.median(field.heights_m) + field.corner_m[Z] + BED_M for field in course.height_fields)
    buried = tops < max(middles_m, default=-math.inf)
    for layer, zorder in ((buried & ~hanging, 0.3), (~buried & ~hanging, 0.5)):
        style = {"facecolor": SHADES(shade(tops[layer])), "edgecolor": EDGE, "linewidth": 0.6}
        add_hulls(axes, outlines_m[shown[layer]], zorder=zorder, **style)
    add_hulls(axes, outlines_m[shown[hanging]], label="overhead", **OVERHEAD_STYLE)


def _draw_field_above(axes: Axes, field: HeightField, view_m: Floats, shade: Normalize) -> None:
    part = field.window(view_m.mean(axis=0), float(np.ptp(view_m[:, :Z], axis=0).max()) / 2)
    if part is None:
        return
    stride = math.ceil(max(part.heights_m.shape) / MOST_PIXELS)
    heights_m, cell_m = part.heights_m[::stride, ::stride].T + part.corner_m[Z], part.cell_m * stride
    colours = SHADES(shade(heights_m))[..., :3]
    if min(heights_m.shape) > 1:
        slope_y, slope_x = np.gradient(heights_m, cell_m)
        light = LightSource(azdeg=315, altdeg=55).direction
        facing = (light[Z] - light[X] * slope_x - light[Y] * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
        colours = (colours * (1 + 0.4 * (facing - light[Z]))[..., None]).clip(0, 1)
    (left_m, low_m), (right_m, high_m) = part.bounds_m[:, :Z]
    extent_m = (left_m, right_m, low_m, high_m)
    axes.imshow(colours, origin="lower", extent=extent_m, interpolation="bilinear", zorder=0.4)


def draw_ground_side(axes: Axes, course: Course, section: Section, span_m: Floats) -> None:
    """`span_m` is the part of the section to show, from its rear end to its front end."""
    boxes = course.boxes[FLOOR + 1 :]
    local_m = section.local_m(corners_m(boxes))
    shown = np.flatnonzero(_overlaps(local_m[..., :Z], np.column_stack([span_m, section.lane_m])))
    shown = shown[np.argsort(-local_m[shown, :, Y].min(axis=1))]  # The nearest is drawn last.
    hanging, outlines_m = hangs_overhead(boxes[shown], course.terrain), local_m[shown][..., [X, Z]]
    add_hulls(axes, outlines_m[~hanging], facecolor=f"{STONE}cc", edgecolor=EDGE, linewidth=0.6, zorder=0.5)
    add_hulls(axes, outlines_m[hanging], **OVERHEAD_STYLE)
    along_m = np.linspace(span_m[0], span_m[1], MOST_PIXELS)
    for field in course.height_fields:
        for left_m in np.mean(section.lane_m) + np.array([TRACK_M, -TRACK_M]):
            points_m = section.origin_m + np.outer(along_m, section.axes[X]) + left_m * section.axes[Y]
            cells = ((points_m - field.corner_m)[:, :Z] / field.cell_m).T
            heights_m = map_coordinates(field.heights_m, cells, order=1, cval=np.nan) + field.corner_m[Z]
            axes.fill_between(along_m, field.bounds_m[0, Z] - 10, heights_m, color=f"{STONE}cc", zorder=0.4)
            axes.plot(along_m, heights_m, color=EDGE, linewidth=0.6, zorder=0.6)


def _overlaps(outlines_m: Floats, view_m: Floats) -> Floats:
    return np.asarray(
        ((outlines_m.max(axis=1) > view_m[0]) & (outlines_m.min(axis=1) < view_m[1])).all(axis=1)
    )


def add_hulls(axes: Axes, corner_sets_m: Floats, **style: object) -> None:
    """Draw the outline of each set of points in the plane."""
    if hulls_m := [points_m[_hull(points_m)] for points_m in corner_sets_m]:
        axes.add_collection(PolyCollection(hulls_m, **style))  # type: ignore[arg-type]


def _hull(points_m: Floats) -> list[int]:
    centred_m = np.ascontiguousarray(points_m - points_m[0], np.float32)
    return list(cv2.convexHull(centred_m, returnPoints=False).ravel())
