"""Each stage's achieved rate and step time, gathered from the rings in constant memory."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from visloco.runtime.bus.ring import Ring
from visloco.runtime.bus.rings import Rings, Timing
from visloco.runtime.records import CAMERA_PERIOD_S, CONTROL_PERIOD_S, POLICY_PERIOD_S

RECENT_S = 2.0
_BINS_US = np.geomspace(1, 1e7, 1621)  # Each bin is 1% wider than the last.


class StageTimings:
    """A step is late if it ends after the next one was due. A frame from each camera counts as one step."""

    def __init__(self, rings: Sequence[Ring[Any]], period_s: float) -> None:
        self._rings, self._period_s = rings, period_s
        self._cursors = [0] * len(rings)
        self._histogram = np.zeros(len(_BINS_US) + 1, np.int64)
        self._late_steps = 0
        self._max_us = 0.0
        self._recent = np.zeros(0, Timing.layout)

    @property
    def steps(self) -> int:
        return max(ring.count for ring in self._rings)

    def gather(self, now_s: float) -> None:
        parts = [self._recent[self._recent["monotonic_s"] > now_s - RECENT_S]]
        for index, ring in enumerate(self._rings):
            steps, self._cursors[index] = ring.since(self._cursors[index])
            timing = steps["timing"]
            np.add.at(self._histogram, np.searchsorted(_BINS_US, timing["step_s"] * 1e6), 1)
            self._late_steps += int(np.sum(timing["late_s"] + timing["step_s"] > self._period_s))
            self._max_us = max(self._max_us, float(timing["step_s"].max(initial=0.0)) * 1e6)
            parts.append(timing)
        self._recent = np.concatenate(parts)

    def overall(self, duration_s: float) -> dict[str, Any]:
        totals = np.cumsum(self._histogram)
        edges_us = np.append(_BINS_US, np.inf)[np.searchsorted(totals, totals[-1] * np.array([0.5, 0.99]))]
        rate_hz = self.steps / duration_s if duration_s > 0 else 0.0
        return self._summary(rate_hz, *np.minimum(edges_us, self._max_us), self._max_us)

    def recent(self) -> dict[str, Any]:
        if len(self._recent) <= len(self._rings):
            return self._summary(0.0, 0.0, 0.0, 0.0)
        span_s = max(float(np.ptp(self._recent["monotonic_s"])), self._period_s)
        steps_us = np.sort(self._recent["step_s"]) * 1e6
        picks = (np.array([0.5, 0.99, 1.0]) * (len(steps_us) - 1)).round().astype(int)
        return self._summary((len(steps_us) / len(self._rings) - 1) / span_s, *steps_us[picks])

    def _summary(self, rate_hz: float, *steps_us: float) -> dict[str, Any]:
        rounded_us = (round(float(step_us), 1) for step_us in steps_us)
        return {
            "rate_hz": round(rate_hz, 2),
            "steps": self.steps,
            "late_steps": self._late_steps,
            "step_us": dict(zip(("p50", "p99", "max"), rounded_us, strict=True)),
        }


def stage_timings(rings: Rings, cameras: Iterable[str]) -> dict[str, StageTimings]:
    return {
        "camera": StageTimings([rings.camera_steps[name] for name in cameras], CAMERA_PERIOD_S),
        "policy": StageTimings([rings.policy_steps], POLICY_PERIOD_S),
        "control": StageTimings([rings.ticks], CONTROL_PERIOD_S),
    }
