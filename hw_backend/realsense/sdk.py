"""What we ask of the RealSense SDK. It is imported on first use, since it breaks across a fork.

Streams go through a sensor, never a pipeline: starting a pipeline on an absent camera or an unfinished
recording blocks every thread of the process.
"""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from visloco.runtime.config.d435 import RATE_HZ, DepthMode
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.extras import install_command
from visloco.runtime.pinhole import Intrinsics

Device: TypeAlias = Any

ACCESS_FIX = "install the udev rule with `sudo visloco install` (or 99-realsense-libusb.rules) and replug it"
RECORDING_MAGIC = {".bag": b"#ROSBAG V2", ".db3": b"SQLite format 3"}


class CameraError(VislocoError):
    """A camera cannot stream now. The text names the fix."""


class RawFrame(NamedTuple):
    number: int
    stamp_s: float
    domain: str  # of the stamp: global_time, hardware_clock or system_time
    depth: NDArray[np.uint16]
    scale_m: float


@cache
def sdk() -> Any:
    try:
        return importlib.import_module("pyrealsense2")
    except ModuleNotFoundError:
        raise CameraError(f"pyrealsense2 is not installed; run {install_command('hw')}") from None
    except ImportError as error:
        raise CameraError(
            f"pyrealsense2 does not load ({error}); install libusb-1.0-0 and libudev1"
        ) from None


def new_context() -> Any:
    return sdk().context('{"dds": {"enabled": false}}')  # no discovery over the network


def info(device: Device, field: str) -> str:
    """Such as `serial_number`; empty where the device does not say."""
    key = getattr(sdk().camera_info, field)
    return str(device.get_info(key)) if device.supports(key) else ""


def explain(error: Exception) -> str:
    """The SDK raises a plain RuntimeError for everything, so only its words tell the causes apart."""
    text = " ".join(str(error).split())[:200]
    if any(words in text.lower() for words in ("permission", "power state", "status_access")):
        return f"no access to the camera ({text}); {ACCESS_FIX}"
    if "busy" in text.lower():
        return f"the camera is in use ({text}); close the other program, or stop the other daemon"
    return text


def check_recording(path: Path) -> None:
    magic = RECORDING_MAGIC.get(path.suffix.lower())
    try:
        with path.open("rb") as file:
            if magic is None or file.read(len(magic)) != magic:
                raise InputError(f"{path}: not a RealSense recording (.bag or .db3)")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


@contextmanager
def recorded_device(path: Path, real_time: bool = True) -> Iterator[Device]:
    check_recording(path)
    try:
        device = new_context().load_device(str(path))
    except (RuntimeError, ValueError) as error:
        raise InputError(f"{path}: damaged recording ({explain(error)})") from None
    if not any(sensor.is_depth_sensor() for sensor in device.query_sensors()):
        raise InputError(f"{path}: the recording holds no depth frames")
    device.set_real_time(real_time)
    yield device


def _choose_profile(device: Device, sensor: Any, mode: DepthMode | None) -> Any:
    rs = sdk()
    offered = {
        (video.width(), video.height(), video.fps()): video
        for profile in sensor.get_stream_profiles()
        if profile.stream_type() == rs.stream.depth and profile.format() == rs.format.z16
        for video in [profile.as_video_stream_profile()]
    }
    if not offered:
        raise CameraError("it offers no depth stream")
    if mode is None:
        return next(iter(offered.values()))
    if (*mode.size, RATE_HZ) in offered:
        return offered[mode.width, mode.height, RATE_HZ]
    modes = ", ".join(f"{width}x{height}" for width, height, rate in sorted(offered) if rate == RATE_HZ)
    usb = info(device, "usb_type_descriptor")
    fix = f"it is on USB {usb}, so use a USB 3 cable and port, or " if usb.startswith("2") else ""
    raise CameraError(f"no mode {mode.name} at {RATE_HZ} Hz; {fix}set mode to one it has: {modes or 'none'}")


class DepthStream:
    """Depth alone, in `mode` or else in the first mode that the device has. Use it in a `with`."""

    def __init__(self, device: Device, mode: DepthMode | None) -> None:
        self._playback = device.as_playback() if device.is_playback() else None
        self._sensor = device.first_depth_sensor()
        self._profile = _choose_profile(device, self._sensor, mode)
        self._queue = sdk().frame_queue(1)
        self._scale_m = self._sensor.get_depth_scale()
        self.period_s = 1 / self._profile.fps()
        lens = self._profile.get_intrinsics()
        self.intrinsics = Intrinsics(lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy)

    def __enter__(self) -> "DepthStream":
        self._sensor.open(self._profile)
        try:
            # By position it would count as a Python callback, which deadlocks on the GIL when it is full.
            self._sensor.start(queue=self._queue)
        except RuntimeError:
            self._sensor.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for end in self._sensor.stop, self._sensor.close:
            with suppress(RuntimeError):  # it may have left the bus
                end()

    def wait(self, timeout_s: float) -> RawFrame | None:
        arrived, frame = self._queue.try_wait_for_frame(round(1000 * timeout_s))
        if not arrived:
            return None
        depth = np.array(frame.get_data())  # a copy: a view would pin one of the SDK's 16 buffers
        domain = frame.frame_timestamp_domain.name
        return RawFrame(frame.frame_number, frame.timestamp / 1000, domain, depth, self._scale_m)

    def ended(self) -> bool:
        """It is a recording, and every frame has been read."""
        stopped = self._playback and self._playback.current_status() == sdk().playback_status.stopped
        return bool(stopped) and self._queue.size() == 0
