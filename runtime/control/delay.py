"""Measures the delay from a reading to the torque that answers it.

The motors report their torque. Its changes from tick to tick repeat those of the torques that were sent, a
few ticks late, and the lag at which the two agree best gives the delay.
"""

import math
from typing import Annotated

from visloco.runtime.faults import MAX_DELAY_S
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.records import CONTROL_PERIOD_S
from visloco.runtime.vectors import clamp

LAGS = 17
AVERAGING_S = 0.04  # A delay that grows must be noticed before the trunk begins to shake.
CLEAR_MATCH = 0.8  # The best lag counts if it leaves under this share of the reported changes unexplained.
TOO_LONG_S = 0.2
FIRM_HOLD_S = 0.014  # Up to this delay, a pose is held with the full gains.
SLOWEST_PACE = 0.45  # Any softer, and the legs could not take the weight.


class Delay(Record):
    delay_s: float  # It is 0 until the motors have first been driven.
    too_long_s: float  # For how long it has been over MAX_DELAY_S.
    reported_nm: Annotated[Floats, 4, 3]
    due_nm: Annotated[Floats, 4, 3]  # What the motors should be reporting, by the measured delay.
    sent_nm: Annotated[Floats, LAGS + 1, 4, 3]  # A ring, with a row for each tick.
    newest: int
    mismatch_nm2: Annotated[Floats, LAGS]
    apart_nm2: Annotated[Floats, LAGS]  # The mismatch between the sent changes of each lag and the next.
    changes_nm2: float


@kernel
def measure_delay(delay: Delay, sent_nm: Floats, reported_nm: Floats, driving: bool) -> None:
    """Take in the torques that were sent on the tick before, and those that the motors now report."""
    delay.newest = (delay.newest + 1) % (LAGS + 1)
    kept = 1 - CONTROL_PERIOD_S / AVERAGING_S if driving else 0.0
    delay.changes_nm2 *= kept
    for lag in range(LAGS):
        delay.mismatch_nm2[lag] *= kept
        delay.apart_nm2[lag] *= kept
    for leg in range(4):
        for joint in range(3):
            _compare_changes(delay, leg, joint, sent_nm[leg, joint], reported_nm[leg, joint])
    lag_ticks = _best_lag_ticks(delay)
    if not driving:
        delay.too_long_s = 0.0
    elif lag_ticks >= 0:
        # The torque came somewhere between two readings, and the middle is taken.
        delay.delay_s = (lag_ticks + 0.5) * CONTROL_PERIOD_S
        delay.too_long_s = delay.too_long_s + CONTROL_PERIOD_S if delay.delay_s > MAX_DELAY_S else 0.0


@kernel
def is_too_long(delay: Delay) -> bool:
    return delay.too_long_s > TOO_LONG_S


@kernel
def holding_pace(delay_s: float) -> float:
    """The share of its natural frequency at which a pose can be held without shaking.

    A held leg may press on the ground, and then prediction cannot make up for the delay.
    """
    return max(FIRM_HOLD_S / max(delay_s, FIRM_HOLD_S), SLOWEST_PACE)


@kernel
def _compare_changes(delay: Delay, leg: int, joint: int, sent_nm: float, reported_nm: float) -> None:
    reported_change_nm = reported_nm - delay.reported_nm[leg, joint]
    delay.sent_nm[delay.newest, leg, joint], delay.reported_nm[leg, joint] = sent_nm, reported_nm
    delay.changes_nm2 += reported_change_nm**2
    due_row = delay.newest - int(delay.delay_s / CONTROL_PERIOD_S)
    delay.due_nm[leg, joint] = delay.sent_nm[due_row, leg, joint]
    newer_change_nm = 0.0
    for lag in range(LAGS):
        row = delay.newest - lag
        sent_change_nm = delay.sent_nm[row, leg, joint] - delay.sent_nm[row - 1, leg, joint]
        delay.mismatch_nm2[lag] += (reported_change_nm - sent_change_nm) ** 2
        if lag > 0:
            delay.apart_nm2[lag - 1] += (newer_change_nm - sent_change_nm) ** 2
        newer_change_nm = sent_change_nm


@kernel
def _best_lag_ticks(delay: Delay) -> float:
    """The lag that explains the reported changes best, or -1 if none stands out.

    A torque that comes between two readings is a blend of two whole lags, and may match neither alone.
    """
    best_ticks, least_nm2, mean_nm2 = -1.0, math.inf, 0.0
    for lag in range(LAGS - 1):
        early_nm2, late_nm2, apart_nm2 = (
            delay.mismatch_nm2[lag],
            delay.mismatch_nm2[lag + 1],
            delay.apart_nm2[lag],
        )
        share = clamp(0.5 + (early_nm2 - late_nm2) / (2 * apart_nm2), 0.0, 1.0) if apart_nm2 > 0 else 0.0
        blend_nm2 = (1 - share) * early_nm2 + share * late_nm2 - share * (1 - share) * apart_nm2
        mean_nm2 += blend_nm2 / (LAGS - 1)
        if blend_nm2 < least_nm2:
            best_ticks, least_nm2 = lag + share, blend_nm2
    # A steady ramp matches every lag alike.
    return best_ticks if least_nm2 < CLEAR_MATCH * min(delay.changes_nm2, mean_nm2) else -1.0
