"""When the periodic loops are due."""

import time

from visloco.runtime.records import CONTROL_PERIOD_S, POLICY_PERIOD_S


def policy_slot(tick_index: int) -> int:
    """The policy steps right after the first tick of each slot, so its answer is in time for the next."""
    return tick_index * round(1 / POLICY_PERIOD_S) // round(1 / CONTROL_PERIOD_S)


class Pacer:
    """Aims at absolute deadlines, so that lateness never adds up, and skips those it has missed."""

    def __init__(self, period_s: float) -> None:
        self.period_s = period_s
        self._deadline_s: float | None = None

    def wait(self) -> float:
        """Sleep until the next deadline, and return how many seconds late we woke."""
        now_s = time.monotonic()
        deadline_s = now_s if self._deadline_s is None else self._deadline_s
        if deadline_s > now_s:
            time.sleep(deadline_s - now_s)
        late_s = max(time.monotonic() - deadline_s, 0.0)
        # The next step is always half a period away or more: a stall is not followed by a burst.
        self._deadline_s = deadline_s + (1 + round(late_s / self.period_s)) * self.period_s
        return late_s
