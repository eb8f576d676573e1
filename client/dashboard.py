"""What `visloco top` shows. It fits a terminal of 80 by 24."""

import math
from collections import deque
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from visloco.client import Contacts, Footholds, Robot, State, Status, Timing, Torques
from visloco.runtime.records import JOINTS, LEGS

MESSAGES = (Status, Robot, State, Contacts, Torques, Timing, Footholds)
RECENT_TICKS = 500
COLUMN_TICKS = 8  # Each column of the gait diagram covers this many ticks.
PEAK_TICKS = 125
WARM_C = 60
BAR_COLUMNS = 10  # A motor's bar is this long at its torque limit.
NEAR_LIMIT_SHARE = 0.95
GAIT_LABEL_COLUMNS = 24  # The text beside the gait diagram takes this much room.
MODE_STYLES = {"walking": "black on green", "fault": "white on red", "passive": "reverse"}


def headline(status: Status) -> list[Text]:
    """The mode, what blocks the next one, and all that is wrong."""
    mode = Text.assemble((f" {status.mode.upper()} ", MODE_STYLES.get(status.mode, "black on cyan")))
    mode.append(f"  driven by {status.holder}" if status.holder else f"  next: {status.next}")
    faults = [Text(": ".join(pair), "red") for pair in zip(status.faults, status.explanations, strict=False)]
    guard = [Text(f"the guard has {sentence}", "yellow") for sentence in status.guard.values()]
    return [mode, *faults, *guard, *(Text(problem, "yellow") for problem in status.problems.values())]


class Dashboard:
    def __init__(self) -> None:
        self._recent: dict[type, deque[Any]] = {kind: deque(maxlen=RECENT_TICKS) for kind in MESSAGES}

    @property
    def has_status(self) -> bool:
        return bool(self._recent[Status])

    def take(self, message: Any) -> None:
        self._recent[type(message)].append(message)

    def render(self, width: int) -> RenderableType:
        status: Status = self._recent[Status][-1]
        parts: list[RenderableType] = [
            *headline(status),
            Text(status.robot + ("" if status.faults else ", no faults"), "dim"),
        ]
        parts += ["", self._stages(status)]
        if all(self._recent[kind] for kind in (Robot, State, Contacts, Torques, Timing)):
            parts += [self._latencies(status), "", self._motion(), "", self._gait(width), "", self._motors()]
        return Group(*parts)

    def _stages(self, status: Status) -> Table:
        table = _table("stage", "pid", "Hz", "p50 µs", "p99 µs", "max µs", "late", "restarts")
        for name, stage in status.stages.items():
            times = (f"{stage['step_us'][rank]:.0f}" for rank in ("p50", "p99", "max"))
            pid, counts = status.processes.get(name), map(str, (stage["late_steps"], status.restarts[name]))
            table.add_row(
                name,
                str(pid or "down"),
                f"{stage['rate_hz']:.1f}",
                *times,
                *counts,
                style=None if pid else "red",
            )
        return table

    def _latencies(self, status: Status) -> Text:
        late_s = sorted(timing.late_s for timing in self._recent[Timing])
        priority = "real-time" if status.realtime else "normal"
        p99_us = late_s[round(0.99 * (len(late_s) - 1))] * 1e6
        line = f"ticks {p99_us:.0f} µs late at p99 ({priority} priority)"
        if self._recent[Footholds]:
            now_s, action = self._recent[State][-1].time_s, self._recent[Footholds][-1]
            ages_ms = ", ".join(f"{1e3 * (now_s - time_s):.0f}" for time_s in action.image_time_s)
            line += f"; images {ages_ms} ms old"
        return Text(line, "dim")

    def _motion(self) -> Text:
        state: State = self._recent[State][-1]
        (roll, pitch, yaw), (x_mps, y_mps, _) = state.rpy_rad, state.velocity_odom_mps
        cos, sin = (math.cos(yaw), math.sin(yaw)) if math.isfinite(yaw) else (math.nan, math.nan)
        actual = cos * x_mps + sin * y_mps, cos * y_mps - sin * x_mps, state.angular_velocity_body_radps[2]
        forward, left, turn = (
            f"{is_:+.2f} ({asked:+.2f})" for is_, asked in zip(actual, state.command_heading, strict=True)
        )
        x_m, y_m, z_m = state.position_odom_m
        return Text(
            f"forward {forward}  left {left} m/s  turn {turn} rad/s\n"
            f"at {x_m:.2f}, {y_m:.2f}, {z_m:.2f} m  roll {math.degrees(roll):+.0f}°  "
            f"pitch {math.degrees(pitch):+.0f}°  yaw {math.degrees(yaw):+.0f}°"
        )

    def _gait(self, width: int) -> Text:
        """The last two seconds, filled where a foot is on the ground."""
        now: Contacts = self._recent[Contacts][-1]
        sampled = [each for each in self._recent[Contacts] if each.tick % COLUMN_TICKS == 0]
        columns = sampled[-max(width - GAIT_LABEL_COLUMNS, 1) :]
        lines = []
        for leg, name in enumerate(LEGS):
            bar = "".join("▆" if each.contact[leg] else "·" for each in columns)
            lines.append(
                Text.assemble(
                    f"{name} ", (bar, "cyan"), f" {now.foot_force_n[leg]:4.0f} N {now.leg_state[leg]}"
                )
            )
        return Text("\n").join(lines)

    def _motors(self) -> Table:
        """Each joint's peak torque over half a second, against its limit, and its temperature."""
        recent: list[Torques] = list(self._recent[Torques])[-PEAK_TICKS:]
        robot: Robot = self._recent[Robot][-1]
        limits_nm = [robot.description[joint]["torque_nm"] for joint in JOINTS]
        table = _table("braked" if recent[-1].brake else "", *(f"{joint}, peak N·m" for joint in JOINTS))
        for leg, name in enumerate(LEGS):
            peaks_nm = [max(abs(each.torque_nm[leg][joint]) for each in recent) for joint in range(3)]
            table.add_row(name, *map(_motor, peaks_nm, limits_nm, recent[-1].motor_temperature_c[leg]))
        return table


def _motor(torque_nm: float, limit_nm: float, temperature_c: float) -> Text:
    share = torque_nm / limit_nm if torque_nm < limit_nm else 1.0
    bar = (
        ("━" * round(BAR_COLUMNS * share)).ljust(BAR_COLUMNS, "·"),
        "red" if share > NEAR_LIMIT_SHARE else "green",
    )
    return Text.assemble(
        bar, f" {torque_nm:4.1f} ", (f"{temperature_c:3.0f}°C", "red" if temperature_c > WARM_C else "")
    )


def _table(first: str, *others: str) -> Table:
    table = Table(first, box=None, pad_edge=False)
    for name in others:
        table.add_column(name, justify="right", no_wrap=True)
    return table
