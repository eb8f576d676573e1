"""A RealSense D435 as a DepthCamera. A thread of its own makes every SDK call, so `read` never waits."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from typing import NamedTuple

from visloco.hw_backend.realsense.depth_feed import fed_device
from visloco.hw_backend.realsense.frame_timer import FrameTimer
from visloco.hw_backend.realsense.sdk import (
    CameraError,
    DepthStream,
    Device,
    StartError,
    check_recording,
    explain,
    info,
    recorded_device,
    start_stream,
)
from visloco.hw_backend.realsense.usb_cameras import usb_device
from visloco.runtime.config import Settings
from visloco.runtime.config.d435 import DepthMode
from visloco.runtime.errors import VislocoError
from visloco.runtime.pinhole import DepthFrame

Connect = Callable[[], AbstractContextManager[Device]]

MAX_RESETS = 2
MAX_LOST_SHARE = 0.1
LOST_FRAMES_FIX = "use a short USB 3 cable, and a port of its own or a powered hub"
MIN_LOST_TO_WARN = 30
MAX_BACKOFF = 4
_POLL_S = 0.05
_ONE_AT_A_TIME = threading.Lock()  # Cameras that open at the same moment collide.

log = logging.getLogger(__name__)


class Timeouts(NamedTuple):
    first_frame_s: float = 3.0
    next_frame_s: float = 0.25
    retry_s: float = 0.5  # This is the wait while the camera is absent. It grows with each failure.
    healthy_s: float = 10.0  # A stream that lasts this long wipes out earlier failures.
    hang_s: float = 8.0  # One call of the SDK may take this long.


class D435:
    """Connects and streams. If frames stop or never start, it restarts the stream, then resets the camera.

    After that it gives up. Giving up raises from `read`, so that the daemon replaces the process. A
    process that never had a frame is the replacement, and asks for a replug instead.
    """

    def __init__(
        self,
        connect: Connect,
        mode: DepthMode | None,
        role: str,
        arrived: threading.Event | None = None,
        timeouts: Timeouts | None = None,
    ) -> None:
        self.role, self.usb_type, self.frames, self.lost_frames = role, "", 0, 0
        self._connect, self._mode, self._timeouts = connect, mode, timeouts or Timeouts()
        self._arrived, self._stop = arrived or threading.Event(), threading.Event()
        self._newest: deque[DepthFrame] = deque(maxlen=1)
        self._problem: str | None = None
        self._failures, self._warned, self._alive_s = 0, False, time.monotonic()
        self._thread = threading.Thread(target=self._run, name=f"{role} camera", daemon=True)
        self._thread.start()

    def read(self) -> DepthFrame | None:
        if self._newest:
            return self._newest.pop()
        if not self._thread.is_alive():
            raise CameraError(self.problem() or f"{self.role} camera: its thread ended")
        if time.monotonic() - self._alive_s > self._timeouts.hang_s:
            raise CameraError(f"{self.role} camera: the RealSense SDK hangs")
        return None

    def problem(self) -> str | None:
        problem = self._problem
        return problem and f"{self.role} camera: {problem}"

    def close(self) -> None:
        """Stop the stream, since a camera left streaming may not start again. A hung SDK is abandoned."""
        self._stop.set()
        self._thread.join(2.0)

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                failed = self._connect_and_stream()
            except VislocoError as error:
                self._problem, failed = str(error), False
            except RuntimeError as error:
                self._problem, failed = explain(error), False
            if self._failures > 1 + MAX_RESETS and self.frames:
                return
            self._alive_s = time.monotonic()
            self._stop.wait(self._timeouts.retry_s * (min(self._failures - 1, MAX_BACKOFF) if failed else 1))

    def _connect_and_stream(self) -> bool:
        """Say whether the stream failed. Every handle is dropped on return, since a reset kills them."""
        with ExitStack() as handles:
            with _ONE_AT_A_TIME:
                device = handles.enter_context(self._connect())
            self.usb_type = info(device, "usb_type_descriptor")
            try:
                while self._stream(device):
                    pass  # A recording plays again.
            except StartError as error:
                self._note_failure(str(error))
            if self._stop.is_set():
                return False
            if 1 < self._failures <= 1 + MAX_RESETS:
                with suppress(RuntimeError):
                    device.hardware_reset()
        return True

    def _stream(self, device: Device) -> bool:
        """Pass on frames until they stop, and say whether that was the end of a recording."""
        with ExitStack() as handles:
            with _ONE_AT_A_TIME:
                stream = handles.enter_context(start_stream(device, self._mode))
            timer, streamed, started_s = FrameTimer(stream.period_s), False, time.monotonic()
            deadline_s = started_s + self._timeouts.first_frame_s
            while not self._stop.is_set():
                frame = self._next_frame(stream, timer)
                now_s = self._alive_s = time.monotonic()
                if frame:
                    self._deliver(frame)
                    streamed, deadline_s = True, now_s + self._timeouts.next_frame_s
                    if now_s - started_s > self._timeouts.healthy_s:
                        self._failures = 0
                elif stream.ended() and streamed:
                    return True
                elif now_s > deadline_s and not (streamed and device.is_playback()):
                    self._note_failure("frames stopped")  # Say so first, since stopping the stream may hang.
                    break
        return False

    def _next_frame(self, stream: DepthStream, timer: FrameTimer) -> DepthFrame | None:
        raw = stream.wait(_POLL_S)
        if raw is None or not timer.is_new(raw):
            return None
        time_s = timer.capture_s(raw, time.monotonic())
        self._count(timer.lost_frames)
        return None if time_s is None else DepthFrame(time_s, raw.depth, raw.scale_m, stream.intrinsics)

    def _deliver(self, frame: DepthFrame) -> None:
        self._problem = None
        self._newest.append(frame)
        self._arrived.set()

    def _count(self, lost: int) -> None:
        self.frames += 1
        self.lost_frames += lost
        if not self._warned and self.lost_frames > max(MIN_LOST_TO_WARN, MAX_LOST_SHARE * self.frames):
            self._warned = True
            log.warning("%s camera: %d frames lost; %s", self.role, self.lost_frames, LOST_FRAMES_FIX)

    def _note_failure(self, cause: str) -> None:
        self._failures += 1
        if self._failures == 1:
            self._problem = f"{cause}; restarting the stream"
        elif self._failures <= 1 + MAX_RESETS:
            self._problem = f"{cause}; resetting the camera"
        else:
            self._problem = f"{cause}; resetting did not help, so unplug it and plug it in again"


def open_camera(settings: Settings, role: str, arrived: threading.Event | None = None) -> D435:
    """Open the camera of this name, or its stand-in. `arrived` is set at each frame."""
    camera = settings.camera.mounted()[role]
    if camera.recording:
        return D435(partial(recorded_device, camera.recording), None, role, arrived)
    if camera.feed:
        return D435(partial(fed_device, camera.feed, camera.serial), camera.depth_mode, role, arrived)
    return D435(partial(usb_device, camera.serial), camera.depth_mode, role, arrived)


def check_cameras(settings: Settings) -> None:
    """Refuse what can be seen to be wrong without the SDK."""
    for camera in settings.camera.mounted().values():
        if camera.recording:
            check_recording(camera.recording)
