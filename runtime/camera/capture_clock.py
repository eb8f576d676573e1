"""Decides when a frame was captured, and disbelieves a stamp that the other evidence contradicts.

Three things tell of a frame's time: its stamp, its number in the camera's steady cadence, and its
arrival. Where two of them agree, the third is outvoted. Where none agree, the frame has no usable time.
"""

import math

from visloco.runtime.records import CAMERA_PERIOD_S

# A D435's frames are reported to take from 9 to 70 ms between capture and arrival.
TYPICAL_LATENCY_S = 0.04
MAX_MEAN_LATENCY_S = 0.07
MAX_LATENCY_S = 0.08  # This is for a single frame, whose stamp may also jitter.
STAMP_JITTER_S = 0.017
ARRIVAL_JITTER_S = 0.04

AVERAGED_FRAMES = 64
FRAMES_TO_SET_CADENCE = 3
FRAMES_TO_JUDGE_LATENCY = 16
FRAMES_TO_REGAIN_TRUST = 30


class CaptureClock:
    """Follows one run of one camera's stream. Stamps and arrivals must be on the same clock."""

    def __init__(self, period_s: float = CAMERA_PERIOD_S) -> None:
        self.disbelieved_frames = 0
        self._period_s = period_s
        self._last_number = math.inf
        self._first_arrival_s = 0.0  # The cadence has frame number 0 arrive at this time.
        self._latency_s = TYPICAL_LATENCY_S
        self._averaged_frames = 0
        self._frames_until_trusted = 0

    def capture_s(self, number: int, stamp_s: float, arrival_s: float) -> float | None:
        """Return the stamp itself if it is sound, else the best estimate, or None to drop the frame.

        `number` counts the frames that the camera has exposed, those lost or never read included.
        `arrival_s` is when the frame reached the computer, however much later it is read.
        """
        counter_restarted, self._last_number = number <= self._last_number, number
        late_s = arrival_s - self._due_s(number)
        if counter_restarted or late_s < -ARRIVAL_JITTER_S:
            return self._restart(number, stamp_s, arrival_s)

        on_cadence = abs(self._due_s(number) - self._latency_s - stamp_s) <= self._tolerance_s()
        believed = on_cadence and stamp_s <= arrival_s
        if late_s > ARRIVAL_JITTER_S:
            if believed:
                return stamp_s  # The frame was held up on its way, and must show its age.
            if _is_possible_latency(arrival_s - stamp_s):
                return self._restart(number, stamp_s, arrival_s)  # It was the counter that slipped.
            self._disbelieve()
            return None

        self._averaged_frames = min(self._averaged_frames + 1, AVERAGED_FRAMES)
        self._first_arrival_s += late_s / self._averaged_frames
        if believed:
            self._learn_latency(arrival_s - stamp_s)
            return stamp_s
        self._disbelieve()
        if self._averaged_frames < FRAMES_TO_SET_CADENCE:
            return None
        return min(self._due_s(number) - self._latency_s, arrival_s)

    def _due_s(self, number: int) -> float:
        return self._first_arrival_s + number * self._period_s

    def _tolerance_s(self) -> float:
        """Allow for this stamp's jitter, and for the jitter that is left in the average of the others."""
        return STAMP_JITTER_S * (1 + min(1.0, 3 / math.sqrt(self._averaged_frames)))

    def _restart(self, number: int, stamp_s: float, arrival_s: float) -> float | None:
        """Begin a new cadence at this frame. Only its latency can vouch for its stamp."""
        self._first_arrival_s = arrival_s - number * self._period_s
        self._averaged_frames = 1
        if not _is_possible_latency(arrival_s - stamp_s):
            self._disbelieve()
            return None
        self._latency_s, self._frames_until_trusted = arrival_s - stamp_s, 0
        return stamp_s

    def _learn_latency(self, latency_s: float) -> None:
        # Among wrong stamps a few pass by chance. Learning from those would let in more and more.
        if self._frames_until_trusted > 0:
            self._frames_until_trusted -= 1
            return
        self._latency_s += (latency_s - self._latency_s) / self._averaged_frames
        if self._averaged_frames >= FRAMES_TO_JUDGE_LATENCY and self._latency_s > MAX_MEAN_LATENCY_S:
            # The stamps were wrong from the start, or went wrong too slowly to break the cadence.
            self._latency_s, self._frames_until_trusted = TYPICAL_LATENCY_S, FRAMES_TO_REGAIN_TRUST

    def _disbelieve(self) -> None:
        self.disbelieved_frames += 1
        self._frames_until_trusted = FRAMES_TO_REGAIN_TRUST


def _is_possible_latency(latency_s: float) -> bool:
    return 0.0 <= latency_s <= MAX_LATENCY_S
