"""Maps the stamps of a camera's own clock onto the monotonic clock."""

import math

QUICKEST_LATENCY_S = 0.03  # Intervals cannot show how long the quickest frame took, so this is assumed.
MAX_DRIFT = 2e-4  # The two clocks' rates differ by this share at most.


class DeviceClock:
    """Follows one run of a stream, and trusts only the intervals between its stamps.

    The SDK's own mapping onto the wall clock can be hours off, and goes wrong when that clock is set.
    Here the quickest frame so far sets the origin, so a frame that was held up still shows its age.
    """

    def __init__(self) -> None:
        self._offset_s = self._last_stamp_s = math.inf

    def monotonic_s(self, stamp_s: float, arrival_s: float) -> float:
        elapsed_s, self._last_stamp_s = stamp_s - self._last_stamp_s, stamp_s
        allowed_s = self._offset_s + MAX_DRIFT * elapsed_s if elapsed_s > 0 else math.inf
        self._offset_s = min(allowed_s, arrival_s - stamp_s)
        return stamp_s + self._offset_s - QUICKEST_LATENCY_S
