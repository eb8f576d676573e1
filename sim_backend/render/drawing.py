"""A course and the footprints on it, from above and from the side. Needs matplotlib."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from visloco.runtime.legacy_records import AnyRecords
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.laikago import LEGS
from visloco.sim_backend.evaluation.judge import Touchdown
from visloco.sim_backend.evaluation.scores import Result
from visloco.sim_backend.terrain.boxes import FLOOR, tops_m
from visloco.sim_backend.terrain.course import Course

LEG_COLOURS = ("#d55e00", "#0072b2", "#e69f00", "#56b4e9")  # warm on the right, dark in front
BOX_STYLE = {"facecolor": "#e4dfd5", "edgecolor": "#8f887b", "linewidth": 0.6}
INK, FAILURE = "#333333", "#cc0033"
WIDTH_IN = 12.0
X, Y, Z = 0, 1, 2


def draw_above(axes: Axes, course: Course, touchdowns: Sequence[Touchdown], trunk_m: Floats) -> None:
    """Moving boxes are drawn at rest. `trunk_m` is the trunk's path, one point a row."""
    boxes = course.boxes[FLOOR + 1 :]
    _draw(axes, Y, _outlines_m(boxes[np.argsort(tops_m(boxes))]), course, touchdowns, trunk_m)


def draw_side(axes: Axes, course: Course, touchdowns: Sequence[Touchdown], trunk_m: Floats) -> None:
    """Shows the boxes within a stride of the trunk's track, as seen from the robot's right."""
    boxes = course.boxes[FLOOR + 1 :]
    outlines_m = _outlines_m(boxes)
    (left_m, near_m), (right_m, far_m) = outlines_m.min(axis=1).T, outlines_m.max(axis=1).T
    top_m = tops_m(boxes)
    bottom_m = top_m - boxes["size_m"][:, Z]
    sides_m = np.array([[left_m, bottom_m], [right_m, bottom_m], [right_m, top_m], [left_m, top_m]])
    on_track = (near_m < trunk_m[:, Y].max() + 0.2) & (far_m > trunk_m[:, Y].min() - 0.2)
    _draw(axes, Z, sides_m.transpose(2, 0, 1)[on_track], course, touchdowns, trunk_m)


def episode_figure(course: Course, result: Result) -> Figure:
    """Both views to one scale, with the legs as they were at the end."""
    spans_m = np.ptp(_view_m(course, result.trunk_m), axis=0)
    height_in = min((WIDTH_IN - 1) * (spans_m[Y] + spans_m[Z]) / spans_m[X], 2 * WIDTH_IN) + 1.3
    figure = Figure(figsize=(WIDTH_IN, height_in), layout="constrained")
    above, side = figure.subplots(2, sharex=True, height_ratios=spans_m[Y:])
    draw_above(above, course, result.touchdowns, result.trunk_m)
    draw_side(side, course, result.touchdowns, result.trunk_m)
    colour = INK if result.success else FAILURE
    for axes, axis in ((above, Y), (side, Z)):
        for leg_m in result.leg_points_m:
            axes.plot(leg_m[:, X], leg_m[:, axis], color=colour, linewidth=1.2, marker="x", markevery=[2])
    ending = " ".join([result.outcome, *(f"({fault})" for fault in result.faults)])
    title = (
        f"{course.name}, seed {result.seed}: {ending} at {result.distance_m:.2f} m, {result.duration_s:.1f} s"
    )
    above.set_title(title, loc="left", parse_math=False)
    above.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=6, frameon=False, borderaxespad=0)
    side.set_xlabel("x, m")
    return figure


def _outlines_m(boxes: AnyRecords) -> Floats:
    corners_m = boxes["size_m"][:, None, :2] / 2 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    turned_m = (corners_m[..., X] + 1j * corners_m[..., Y]) * np.exp(1j * boxes["yaw_rad"])[:, None]
    return np.asarray(np.stack([turned_m.real, turned_m.imag], axis=-1) + boxes["centre_m"][:, None, :2])


def _view_m(course: Course, trunk_m: Floats) -> Floats:
    """The low and high corners of what to show: the walk, and up to 6 m of the course beyond it."""
    end_m = min(course.finish_x, trunk_m[:, X].max() + 6.0)
    boxes = course.boxes[FLOOR + 1 :]
    ahead = (boxes["centre_m"][:, X] - boxes["size_m"][:, X] / 2 < end_m) & (
        np.abs(boxes["centre_m"][:, Y]) < 1
    )
    tops = [(end_m, 0.0, top_m) for top_m in (0.0, *tops_m(boxes[ahead]))]
    points_m = np.vstack([trunk_m, tops])
    return np.array(
        [points_m.min(axis=0) - (0.6, 0.65, 0.3), points_m.max(axis=0) + np.array([0.8, 0.65, 0.15])]
    )


def _draw(
    axes: Axes,
    axis: int,
    outlines_m: Floats,
    course: Course,
    touchdowns: Sequence[Touchdown],
    trunk_m: Floats,
) -> None:
    axes.add_collection(PolyCollection(list(outlines_m), **BOX_STYLE))  # type: ignore[arg-type]
    prints = np.reshape(touchdowns, (-1, 5))
    for leg, (name, colour) in enumerate(zip(LEGS, LEG_COLOURS, strict=True)):
        feet_m = prints[prints[:, 1] == leg, 2:]
        axes.scatter(feet_m[:, X], feet_m[:, axis], s=14, color=colour, linewidths=0, label=name, zorder=3)
    axes.plot(trunk_m[:, X], trunk_m[:, axis], color=INK, linewidth=0.8, label="trunk")
    if course.hazard_x is None:
        axes.axvline(course.finish_x, color="#009e73", linestyle="--", linewidth=1, label="finish")
    view_m = _view_m(course, trunk_m)
    axes.set(xlim=view_m[:, X], ylim=view_m[:, axis], ylabel=f"{'xyz'[axis]}, m", aspect="equal")
    axes.spines[["top", "right"]].set_visible(False)
