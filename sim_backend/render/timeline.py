"""Draws an episode's commands against time, with what the trunk really did. Needs matplotlib."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import uniform_filter1d

from visloco.runtime.record_types import Floats
from visloco.runtime.records import POLICY_PERIOD_S
from visloco.sim_backend.evaluation.scores import Result
from visloco.sim_backend.render.captions import describe_setback
from visloco.sim_backend.terrain.course import Course

INK, FAILURE, EVENT = "#333333", "#cc0033", "#7b5ea7"
CURVES = {"forward, m/s": "#009e73", "sideways, m/s": "#cc79a7", "turn, rad/s": "#0072b2"}
STRIDE_S = 0.55  # The true velocity is averaged over this, so that single steps do not show.
MOST_LABELS = 40
TIME, POSITION, YAW = 0, slice(1, 3), 6  # The columns of a trace.


def draw_timeline(axes: Axes, course: Course, result: Result) -> None:
    """Dashed lines are what was asked for, and the numbers are those on the path."""
    times_s, across_time = result.trace[:, TIME], axes.get_xaxis_transform()
    for (label, colour), curve in zip(CURVES.items(), _true_velocity(result.trace), strict=True):
        axes.plot(times_s, curve, color=colour, linewidth=1.1, label=label)
    small: dict[str, Any] = {"transform": across_time, "fontsize": 8, "clip_on": True}
    for number, command in enumerate(result.commands, 1):
        span_s = command.began_s, command.ended_s
        axes.axvspan(*span_s, color="#00000010" if number % 2 else "#00000005", linewidth=0)
        for colour, asked in zip(CURVES.values(), command.velocity or (), strict=False):
            if asked:
                axes.plot(span_s, (asked, asked), color=colour, linewidth=1.1, linestyle="--")
        if number <= len(result.commands) - MOST_LABELS:
            continue
        gait = "" if command.gait in (None, "trot") else f" ({command.gait})"
        row = 0.97 - 0.09 * ((number - 1) % 2)
        axes.text(command.began_s, row, f" {number} {command.verb}{gait}", va="top", **small)
        if setback := describe_setback(command):
            from_s = command.halted_s or command.began_s
            axes.axvspan(from_s, command.ended_s, ymax=0.025, color=FAILURE, alpha=0.6, linewidth=0)
            axes.text(from_s, 0.04 + 0.09 * (number % 3), setback, color=FAILURE, **small)
    for event in course.events[:MOST_LABELS] if result.commands else ():
        at_s = result.commands[0].began_s + event.at
        axes.axvline(at_s, color=EVENT, linewidth=1, linestyle=":")
        axes.text(at_s, 0.72, f" {event.kind} {event.size:.3g}", color=EVENT, **small)
    for harm in result.harms[:1]:
        axes.axvline(harm.time_s, color=FAILURE, linewidth=1.2)
    axes.margins(y=0.4)
    axes.set(xlim=(0, max(times_s[-1], POLICY_PERIOD_S)), xlabel="Time, s")
    axes.set_title("Commands (dashed) and the trunk's true motion", loc="left", fontsize=10)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderaxespad=0, fontsize=9)


def _true_velocity(trace: Floats) -> Floats:
    """Three rows: forward, sideways and turning, in the trunk's heading frame."""
    poses = np.column_stack([trace[:, POSITION], np.unwrap(trace[:, YAW])])
    x_mps, y_mps, turn_radps = np.diff(poses, axis=0, prepend=poses[:1]).T / POLICY_PERIOD_S
    cos, sin = np.cos(trace[:, YAW]), np.sin(trace[:, YAW])
    curves = [cos * x_mps + sin * y_mps, cos * y_mps - sin * x_mps, turn_radps]
    return np.asarray(uniform_filter1d(curves, round(STRIDE_S / POLICY_PERIOD_S), mode="nearest"))
