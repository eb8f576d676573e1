"""One page on an episode: from above, from the side, and against time. Needs matplotlib."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from visloco.runtime.record_types import Floats
from visloco.runtime.records import CONTROL_PERIOD_S, LEGS
from visloco.sim_backend.evaluation.scores import Result
from visloco.sim_backend.evaluation.trial import Trial
from visloco.sim_backend.render.ground_views import (
    Section,
    X,
    Y,
    Z,
    add_hulls,
    draw_ground_above,
    draw_ground_side,
)
from visloco.sim_backend.render.timeline import FAILURE, INK, MOST_LABELS, TIME, YAW, draw_timeline
from visloco.sim_backend.terrain.boxes import CORNER_SIGNS, FLOOR, distances_m, tops_m
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.world import World

LEG_COLOURS = ("#d55e00", "#0072b2", "#e69f00", "#56b4e9")  # They are warm on the right, and dark in front.
FINISH = "#009e73"
WIDTH_IN, MARGINS_IN, TIMELINE_IN = 12.0, 0.9, 1.9
TALLEST_ABOVE_IN, TALLEST_SIDE_IN = 6.0, 6.0
MARGIN_M = np.array([0.9, 0.75, 0.3])
BEYOND_M = 6.0  # The course is shown this far past the end of a straight walk.
STRAIGHT_M, STRAIGHT_RAD = 0.8, 0.6  # A walk that stays within these can be seen whole from one side.
CLOSE_UP_M, LANE_M = 2.0, 0.22

Projection = Callable[[Floats], Floats]


class Snapshot(NamedTuple):
    """The robot at one instant, and the course with any intruder that has come by then."""

    course: Course
    trunk_corners_m: Floats
    leg_points_m: Floats

    @classmethod
    def of(cls, world: World) -> "Snapshot":
        robot, truth = world.robot, world.truth
        corners_body_m = robot.trunk_centre_body_m + CORNER_SIGNS * robot.trunk_size_m / 2
        corners_m = truth.position_m + corners_body_m @ truth.rotation.T
        return cls(world.surroundings.course, corners_m, truth.leg_points_m.copy())


def trial_figure(trial: Trial, result: Result) -> Figure:
    """The trial is run again, to show the robot as it was when it came to harm, or else at the end."""
    with trial.episode() as episode:
        while episode.time_s < _moment_s(result) - CONTROL_PERIOD_S / 2:
            episode.tick()
        return episode_figure(result, Snapshot.of(episode.world))


def episode_figure(result: Result, snapshot: Snapshot) -> Figure:
    """Each part that came to harm is red, and has a ring."""
    view_m = _view_m(result, snapshot)
    section, side_view_m = _side_view(result, snapshot, view_m)
    inner_in = WIDTH_IN - MARGINS_IN
    heights_in = [
        _fit(view_m[:, :Z], inner_in, TALLEST_ABOVE_IN),
        _fit(side_view_m, inner_in, TALLEST_SIDE_IN),
        TIMELINE_IN,
    ]
    figure = Figure(figsize=(WIDTH_IN, sum(heights_in) + 2.3), layout="constrained")
    above, side, timeline = figure.subplots(3, height_ratios=heights_in)
    figure.suptitle(_title(result), x=0.01, ha="left", parse_math=False)
    _draw_above(above, result, snapshot, view_m)
    _draw_side(side, result, snapshot, section, side_view_m)
    draw_timeline(timeline, snapshot.course, result)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _moment_s(result: Result) -> float:
    """When the harm that decided the outcome was done, or else when the episode ended."""
    return result.harms[0].time_s if result.harms else result.simulated_s


def _title(result: Result) -> str:
    causes = [*(harm.part for harm in result.harms[:1]), *result.faults]
    ending = f"{result.outcome} ({', '.join(causes)})" if causes else result.outcome
    return f"{result.course}, seed {result.seed}: {ending} at {_moment_s(result):.1f} s"


def _is_straight(result: Result) -> bool:
    """Whether the walk kept to the course's x axis, up to its first harm."""
    trace = result.trace[: _moment_row(result) + 1]
    return bool(np.ptp(result.trunk_m[:, Y]) < STRAIGHT_M and np.abs(trace[:, YAW]).max() < STRAIGHT_RAD)


def _moment_row(result: Result) -> int:
    return int(np.abs(result.trace[:, TIME] - _moment_s(result)).argmin())


def _view_m(result: Result, snapshot: Snapshot) -> Floats:
    """The low and the high corner of what to show: the walk, and the way on to the finish or the goals."""
    course = snapshot.course
    points_m = [*result.trunk_m, *snapshot.leg_points_m.reshape(-1, 3), *_footprints(result)[1], np.zeros(3)]
    points_m += [(*command.goal_m, 0.0) for command in result.commands if command.goal_m]
    if course.finish_x is not None and _is_straight(result):
        end_m = min(course.finish_x, result.trunk_m[:, X].max() + BEYOND_M)
        boxes = course.boxes[FLOOR + 1 :]
        points_m.append((end_m, 0.0, 0.0))
        for x_m in np.linspace(0, end_m, 30):
            tops = tops_m(boxes[distances_m(boxes, np.array([x_m, 0.0])) == 0])
            points_m += [(x_m, 0.0, top_m) for top_m in tops]
    return np.array([np.min(points_m, axis=0) - MARGIN_M, np.max(points_m, axis=0) + MARGIN_M])


def _side_view(result: Result, snapshot: Snapshot, view_m: Floats) -> tuple[Section, Floats]:
    """A walk that turns has no one side, so the view is then a close-up along the robot's heading."""
    if _is_straight(result):
        lane_m = result.trunk_m[:, Y].min() - LANE_M, result.trunk_m[:, Y].max() + LANE_M
        return Section(np.zeros(3), 0.0, lane_m), view_m[:, [X, Z]]
    row = _moment_row(result)
    x_m, y_m, z_m = result.trunk_m[row]
    heights_m = [z_m, *snapshot.leg_points_m[..., Z].ravel(), *(harm.position_m[Z] for harm in result.harms)]
    corners_m = [[-CLOSE_UP_M, min(heights_m) - MARGIN_M[Z]], [CLOSE_UP_M, max(heights_m) + MARGIN_M[Z]]]
    return Section(np.array([x_m, y_m, 0.0]), result.trace[row, YAW], (-LANE_M, LANE_M)), np.array(corners_m)


def _fit(view_m: Floats, width_in: float, tallest_in: float) -> float:
    """The height at which a view fills the page's width. If that is too tall, the view is widened."""
    wide_m, high_m = np.ptp(view_m, axis=0)
    spare_m = max(high_m * width_in / tallest_in - wide_m, 0.0)
    view_m[:, X] += (-spare_m / 2, spare_m / 2)
    return float(width_in * high_m / (wide_m + spare_m))


def _draw_above(axes: Axes, result: Result, snapshot: Snapshot, view_m: Floats) -> None:
    course = snapshot.course
    draw_ground_above(axes, course, view_m)
    _draw_walk(axes, result, snapshot, lambda points_m: points_m[..., :Z])
    if course.finish_x is not None and course.hazard_x is None:
        axes.axvline(course.finish_x, color=FINISH, linestyle="--", linewidth=1, label="finish")
    numbers_at: dict[tuple[float, ...], list[str]] = {}
    for number, command in list(enumerate(result.commands, 1))[-MOST_LABELS:] if course.commands else ():
        place_m = [np.interp(command.began_s, result.trace[:, TIME], each) for each in result.trunk_m.T[:Z]]
        nearby = (spot for spot in numbers_at if np.hypot(*np.subtract(spot, place_m)) < 0.2)
        numbers_at.setdefault(next(nearby, tuple(place_m)), []).append(str(number))
        if command.goal_m:
            axes.plot(*command.goal_m, marker="*", markersize=11, color=FINISH, zorder=3)
    for (x_m, y_m), numbers in numbers_at.items():
        badge = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": INK, "linewidth": 0.5}
        axes.text(x_m, y_m, ", ".join(numbers), fontsize=8, ha="center", va="center", bbox=badge, zorder=5)
    axes.set(xlim=view_m[:, X], ylim=view_m[:, Y], xlabel="x, m", ylabel="y, m", aspect="equal")
    axes.set_title("From above", loc="left", fontsize=10)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=7, frameon=False, borderaxespad=0, fontsize=9)


def _draw_side(axes: Axes, result: Result, snapshot: Snapshot, section: Section, view_m: Floats) -> None:
    is_close_up = not _is_straight(result)

    def project(points_m: Floats) -> Floats:
        local_m = section.local_m(points_m)
        if is_close_up:
            local_m[np.abs(local_m[..., Y]) > 3 * LANE_M] = np.nan
        return local_m[..., [X, Z]]

    draw_ground_side(axes, snapshot.course, section, view_m[:, X])
    _draw_walk(axes, result, snapshot, project)
    along = "Ahead of the robot, m" if is_close_up else "x, m"
    axes.set(xlim=view_m[:, X], ylim=view_m[:, 1], xlabel=along, ylabel="z, m", aspect="equal")
    title = f"From the robot's right at {_moment_s(result):.1f} s" if is_close_up else "From the right"
    axes.set_title(title, loc="left", fontsize=10)


def _footprints(result: Result) -> tuple[Floats, Floats]:
    """The leg of each touchdown, and its place."""
    touchdowns = np.reshape(result.touchdowns, (-1, 5))
    return touchdowns[:, 1], touchdowns[:, 2:]


def _draw_walk(axes: Axes, result: Result, snapshot: Snapshot, project: Projection) -> None:
    legs, feet_m = _footprints(result)
    for leg, (name, colour) in enumerate(zip(LEGS, LEG_COLOURS, strict=True)):
        across_m, up_m = project(feet_m[legs == leg]).T
        axes.scatter(across_m, up_m, s=14, color=colour, linewidths=0, label=name, zorder=3)
    axes.plot(*project(result.trunk_m).T, color=INK, linewidth=0.8, label="trunk")

    at_fault = {harm.part.split()[0] for harm in result.harms}
    trunk_colour = FAILURE if "trunk" in at_fault else INK
    style = {"facecolor": f"{trunk_colour}30", "edgecolor": trunk_colour, "linewidth": 1.4, "zorder": 4}
    add_hulls(axes, project(snapshot.trunk_corners_m)[None], **style)
    for name, leg_m in zip(LEGS, snapshot.leg_points_m, strict=True):
        colour, width = (FAILURE, 2.4) if name in at_fault else (INK, 1.2)
        axes.plot(*project(leg_m).T, color=colour, linewidth=width, marker="o", ms=4, markevery=[2], zorder=4)
    for index, harm in enumerate(result.harms):
        x_m, y_m = project(np.array([harm.position_m]))[0]
        axes.plot(x_m, y_m, marker="o", ms=15, markerfacecolor="none", color=FAILURE, mew=1.8, zorder=6)
        backing = {"boxstyle": "round,pad=0.15", "facecolor": "#ffffffdd", "linewidth": 0}
        offset: dict[str, Any] = {"xytext": (12, -16 - 12 * index), "textcoords": "offset points"}
        axes.annotate(
            f"{harm.part}: {harm.outcome}", (x_m, y_m), color=FAILURE, bbox=backing, zorder=6, **offset
        )
