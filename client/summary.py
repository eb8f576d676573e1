"""Reduces a recording of any length to what one page can show, in constant memory."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from visloco.client.shapes import heading_velocity_mps
from visloco.runtime.bus.rings import GroundMap
from visloco.runtime.record_types import Floats, Integers, Records
from visloco.runtime.recording.channels import GROUND_MAPS, STEPS, TICKS, StoredStep, StoredTick
from visloco.runtime.recording.events import Change, Changes
from visloco.runtime.recording.reader import Recording
from visloco.runtime.records import CONTROL_PERIOD_S, Mode

BINS = 4096
TRAIL_M = 12.0  # Only this much of the walk's end is kept. On more, the footprints would run together.
TRAIL_TICKS, STRIDE_M = 10, 0.1  # Two points of the trail are at least this far apart.
MAX_FOOTPRINTS = 1000
MAX_INCIDENTS = 20


class Envelope:
    """The least, mean and greatest of each column, in bins that widen as the run goes on."""

    def __init__(self, columns: int, width_ticks: int = 1) -> None:
        self._first_tick, self._width = -1, width_ticks
        self._low, self._high = np.full((2, BINS, columns), np.nan)
        self._sum, self._count = np.zeros((BINS, columns)), np.zeros((BINS, 1))

    def add(self, ticks: Integers, values: Floats) -> None:
        """Add a row of values for each tick. The ticks must rise."""
        if not len(ticks):
            return
        self._first_tick = int(ticks[0]) if self._first_tick < 0 else self._first_tick
        while ticks.max() - self._first_tick >= BINS * self._width:
            self._widen()
        bins, starts, counts = np.unique(
            (ticks - self._first_tick).clip(0) // self._width, return_index=True, return_counts=True
        )
        self._low[bins] = np.fmin(self._low[bins], np.fmin.reduceat(values, starts))
        self._high[bins] = np.fmax(self._high[bins], np.fmax.reduceat(values, starts))
        self._sum[bins] += np.add.reduceat(values, starts, dtype=float)
        self._count[bins, 0] += counts

    def curves(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Times, and the least, mean and greatest. They are NaN in a gap."""
        used = int(np.flatnonzero(self._count).max(initial=0)) + 1
        times_s = (self._first_tick + (np.arange(used) + 0.5) * self._width) * CONTROL_PERIOD_S
        means = self._sum / np.where(self._count, self._count, np.nan)
        return times_s, self._low[:used], means[:used], self._high[:used]

    def _widen(self) -> None:
        self._width *= 2
        merges = (self._low, np.fmin, np.nan), (self._high, np.fmax, np.nan), (self._sum, np.add, 0)
        for bins, merge, empty in (*merges, (self._count, np.add, 0)):
            bins[: BINS // 2], bins[BINS // 2 :] = merge(bins[::2], bins[1::2]), empty


class Footprint(NamedTuple):
    tick: int
    leg: int
    place_odom_m: Floats
    target_odom_m: Floats


class RunSummary:
    def __init__(self, recording: Recording) -> None:
        self.velocity = Envelope(6)  # Forward speed, sideways speed and yaw rate, and then their commands.
        self.contact, self.torque, self.control_us = Envelope(4), Envelope(3), Envelope(2)
        self.attitude_deg = Envelope(2)  # Roll and pitch.
        self.policy_us = Envelope(1, width_ticks=16)
        self.incidents: deque[Change] = deque(maxlen=MAX_INCIDENTS)
        self.footprints: deque[Footprint] = deque(maxlen=MAX_FOOTPRINTS)
        self.trail: deque[tuple[int, list[float]]] = deque(maxlen=round(TRAIL_M / STRIDE_M))
        self.maps: deque[GroundMap] = deque(maxlen=self.trail.maxlen)
        self.first_tick = self.last_tick = -1
        self.ticks = self.late_ticks = 0
        self.walked_m = 0.0
        self.last: Records[StoredTick] | None = None
        self._map_due, self._was_driven = True, False
        changes = Changes()
        with np.errstate(all="ignore"):  # A fault may have left NaN.
            for batch in recording.batches(TICKS, STEPS, GROUND_MAPS):
                if len(ticks := batch.ticks):
                    self._add_curves(ticks, batch.steps)
                    self._add_places(ticks, batch.ground_maps)
                    self.incidents += [now for before, now in changes.find(ticks) if now.is_incident(before)]

    def _add_curves(self, ticks: Records[StoredTick], steps: Records[StoredStep]) -> None:
        index, state, timing = ticks["tick"], ticks["state"], ticks["timing"]
        self.first_tick, self.last_tick = self.first_tick if self.ticks else int(index[0]), int(index[-1])
        self.ticks += len(ticks)
        self.late_ticks += int((timing["late_s"] + timing["step_s"] > CONTROL_PERIOD_S).sum())
        yaw_rate = state["angular_velocity_body_radps"][:, 2:]
        self.velocity.add(index, np.hstack([heading_velocity_mps(state), yaw_rate, state["command_heading"]]))
        self.attitude_deg.add(index, np.degrees(state["rpy_rad"][:, :2]))
        self.contact.add(index, state["contact"])
        self.torque.add(index, np.abs(state["torque_nm"]).max(axis=1))
        self.control_us.add(index, 1e6 * np.column_stack([timing["step_s"], timing["late_s"]]))
        self.policy_us.add(steps["tick"], 1e6 * steps["timing"]["step_s"][:, None])

    def _add_places(self, ticks: Records[StoredTick], maps: Records[GroundMap]) -> None:
        """The odometry stands still while a braked robot sinks, so what it sees then would bury the rest."""
        driven = ticks[ticks["state"]["brake"] == 0]
        self._was_driven |= len(driven) > 0
        if len(placed := driven if self._was_driven else ticks):
            self._add_footprints(placed)
            self._add_trail(placed, maps[maps["tick"] <= placed["tick"][-1]])

    def _add_footprints(self, ticks: Records[StoredTick]) -> None:
        """A leg's step number rises as it lands."""
        before = ticks[:1] if self.last is None else self.last
        state, self.last = ticks["state"], ticks[-1:]
        numbers = np.concatenate([before["state"]["step_number"], state["step_number"]])
        landed = (np.diff(numbers, axis=0) == 1) & (state["mode"] == Mode.WALKING)[:, None]
        for row, leg in np.argwhere(landed).tolist():
            target_m = (state[row - 1] if row else before["state"][0]).foothold_odom_m[leg]
            place_m = state["foot_odom_m"][row, leg]
            if np.isfinite(place_m - target_m).all():
                self.footprints.append(
                    Footprint(int(ticks["tick"][row]), leg, place_m.copy(), target_m.copy())
                )

    def _add_trail(self, ticks: Records[StoredTick], maps: Records[GroundMap]) -> None:
        """Of the maps from one place, the last is kept, since it has seen the most."""
        samples = ticks[ticks["tick"] % TRAIL_TICKS == 0]
        for tick, trunk_m in zip(
            samples["tick"].tolist(), samples["state"]["position_odom_m"].tolist(), strict=True
        ):
            before_m = self.trail[-1][1] if self.trail else trunk_m
            if math.isfinite(sum(trunk_m)) and (math.dist(trunk_m, before_m) > STRIDE_M or not self.trail):
                self.trail.append((tick, trunk_m))
                self.walked_m += math.dist(trunk_m[:2], before_m[:2])
                self._map_due = True
        if len(maps):
            if not self._map_due:
                self.maps.pop()
            self.maps.append(maps[-1:].copy()[0])
            self._map_due = False
