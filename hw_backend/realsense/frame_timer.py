"""Gives each frame of a stream its capture time, and counts the frames that were lost."""

from visloco.hw_backend.realsense.device_clock import DeviceClock
from visloco.hw_backend.realsense.sdk import RawFrame
from visloco.runtime.camera.capture_clock import CaptureClock


class FrameTimer:
    """Follows one run of a stream."""

    def __init__(self, period_s: float) -> None:
        self.lost_frames = 0  # This many were lost just before the newest frame.
        self._period_s = period_s
        self._device_clock, self._capture_clock = DeviceClock(), CaptureClock(period_s)
        self._last_number: int | None = None
        self._first_stamp_s = self._last_stamp_s = 0.0
        self._exposure = 0  # Unlike the frames' own numbers, this count never restarts.

    def is_new(self, raw: RawFrame) -> bool:
        """Any change of number counts, since a D435's counter can restart in mid-stream."""
        return raw.number != self._last_number

    def capture_s(self, raw: RawFrame, arrival_s: float) -> float | None:
        """Return a new frame's capture time on the monotonic clock, or None if it has no usable one."""
        stamp_s = self._device_clock.monotonic_s(raw.stamp_s, arrival_s)
        # Without UVC metadata the host stamps and numbers the frames that reach it. It skips no number,
        # and the numbers then say nothing by which to judge a stamp.
        host_numbered = raw.domain == "system_time"
        if self._last_number is None:
            periods, self._first_stamp_s = 1, stamp_s - self._period_s
        elif host_numbered:
            periods = max(1, round((stamp_s - self._first_stamp_s) / self._period_s) - self._exposure)
        elif raw.number < self._last_number:
            periods = max(1, round((stamp_s - self._last_stamp_s) / self._period_s))
        else:
            periods = raw.number - self._last_number
        self.lost_frames = periods - 1
        self._exposure += periods
        self._last_number, self._last_stamp_s = raw.number, stamp_s
        if host_numbered:
            return stamp_s
        return self._capture_clock.capture_s(self._exposure, stamp_s, arrival_s)
