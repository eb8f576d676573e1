"""Map a camera's timestamps onto the monotonic clock."""

import math

TYPICAL_LATENCY_S = 0.03  # from capture to arrival, where the stamps cannot tell
MAX_BELIEVED_AGE_S = 0.5
MAX_DRIFT = 2e-4  # of the camera's clock against the host's


class CaptureClock:
    """One for each run of a stream.

    A `global_time` stamp is capture time on the host's wall clock, and is used while it is plausible: the
    SDK's mapping can be hours off. Other stamps give only intervals. The quickest frame so far then sets
    the origin, so that a frame which was held up still shows its age.
    """

    def __init__(self) -> None:
        self._offset_s = self._last_stamp_s = math.inf

    def capture_s(self, domain: str, stamp_s: float, arrival_s: float, arrival_wall_s: float) -> float:
        elapsed_s, self._last_stamp_s = stamp_s - self._last_stamp_s, stamp_s
        allowed_s = self._offset_s + MAX_DRIFT * elapsed_s if elapsed_s > 0 else math.inf
        self._offset_s = min(allowed_s, arrival_s - stamp_s)
        age_s = arrival_wall_s - stamp_s
        if domain == "global_time" and 0 <= age_s < MAX_BELIEVED_AGE_S:
            return arrival_s - age_s
        return stamp_s + self._offset_s - TYPICAL_LATENCY_S
