"""What we ask of the RealSense SDK. It is imported on first use, since it breaks across a fork.

Streams go through a sensor, never a pipeline: starting a pipeline on an absent camera or an unfinished
recording blocks every thread of the process.
"""

import importlib
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from visloco.hw_backend.realsense.ros_bags import refuse_ros_bag
from visloco.runtime.config.d435 import RATE_HZ, DepthMode
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.extras import install_command
from visloco.runtime.pinhole import Intrinsics

Device: TypeAlias = Any

ACCESS_FIX = "install the udev rule with `sudo visloco install` (or 99-realsense-libusb.rules) and replug it"
RECORDING_MAGIC = {".bag": b"#ROSBAG V2", ".db3": b"SQLite format 3"}
SYSTEM_LIBRARIES = {"libusb-1.0": "libusb-1.0-0", "libudev": "libudev1"}

# What the vendor's viewer changes stays in the camera until it is unplugged, so every start sets these.
# None stands for the camera's own default. HDR comes first, since it locks the exposure while it is on.
OPTIONS = {
    "hdr_enabled": 0.0,
    "enable_auto_exposure": 1.0,
    "emitter_on_off": 0.0,  # This would turn the projector off for every other frame.
    "emitter_enabled": 1.0,
    "laser_power": None,
    "inter_cam_sync_mode": 0.0,  # In other modes the camera can wait for a trigger.
    "global_time_enabled": 0.0,  # Stamps then come from the camera's own clock.
}


class CameraError(VislocoError):
    """A camera cannot stream now. The text names the fix."""


class StartError(CameraError):
    """A camera is there and may be used, but its stream does not start. A reset may cure that."""


class RawFrame(NamedTuple):
    number: int
    stamp_s: float
    domain: str  # The stamp's clock is global_time, hardware_clock or system_time.
    depth: NDArray[np.uint16]
    scale_m: float


@cache
def sdk() -> Any:
    try:
        return importlib.import_module("pyrealsense2")
    except ModuleNotFoundError:
        raise CameraError(f"pyrealsense2 is not installed; run {install_command('hw')}") from None
    except ImportError as error:
        raise CameraError(f"pyrealsense2 does not load: {_explain_import(str(error))}") from None


def _explain_import(message: str) -> str:
    if needed := re.search(r"(GLIBC|GLIBCXX|CXXABI)_[\d.]+", message):
        return (
            f"its wheel needs {needed[0]}, which is newer than this system's; "
            "use a newer system, or build librealsense with its Python bindings here"
        )
    for library, package in SYSTEM_LIBRARIES.items():
        if library in message:
            return f"{library} is missing; install the package {package}"
    return message


def new_context() -> Any:
    return sdk().context('{"dds": {"enabled": false}}')  # It must not look for cameras on the network.


def info(device: Device, field: str) -> str:
    """Return a field such as `serial_number`. It is empty where the device does not say."""
    key = getattr(sdk().camera_info, field)
    return str(device.get_info(key)) if device.supports(key) else ""


def explain(error: Exception) -> str:
    return _outside_cause(error) or _one_line(error)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:200]


def _outside_cause(error: Exception) -> str | None:
    """Name a cause that lies outside the camera. The SDK raises RuntimeError for all, so go by its words."""
    text = _one_line(error)
    if any(words in text.lower() for words in ("permission", "power state", "status_access")):
        return f"no access to the camera ({text}); {ACCESS_FIX}"
    if "busy" in text.lower():
        return f"the camera is in use ({text}); close the other program, or stop the other daemon"
    return None


def _start_error(error: RuntimeError) -> CameraError:
    if cause := _outside_cause(error):
        return CameraError(cause)
    # The SDK replaces the cause of a failed start with the formats that were asked for.
    if "Formats:" in str(error):
        return StartError(
            "the stream does not start, most likely for lack of USB bandwidth or power, "
            "or because another program has the camera"
        )
    return StartError(f"the stream does not start ({_one_line(error)})")


def check_recording(path: Path) -> None:
    refuse_ros_bag(path)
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


def _set_options(sensor: Any) -> None:
    for name, value in OPTIONS.items():
        option = getattr(sdk().option, name)
        if sensor.supports(option) and not sensor.is_option_read_only(option):
            wanted = sensor.get_option_range(option).default if value is None else value
            if sensor.get_option(option) != wanted:
                sensor.set_option(option, wanted)


@contextmanager
def start_stream(device: Device, mode: DepthMode | None) -> Iterator["DepthStream"]:
    """Open a stream as DepthStream does, but raise a failed start as a CameraError that names its cause."""
    with ExitStack() as stack:
        try:
            stream = stack.enter_context(DepthStream(device, mode))
        except RuntimeError as error:
            raise _start_error(error) from None
        yield stream


class DepthStream:
    """Streams depth alone, in `mode` or else in the first mode that the device has. Use it in a `with`."""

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
        if self._playback is None:
            _set_options(self._sensor)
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
            with suppress(RuntimeError):  # The camera may have left the bus.
                end()

    def wait(self, timeout_s: float) -> RawFrame | None:
        arrived, frame = self._queue.try_wait_for_frame(round(1000 * timeout_s))
        if not arrived:
            return None
        depth = np.array(frame.get_data())  # This copies. A view would pin one of the SDK's 16 buffers.
        domain = frame.frame_timestamp_domain.name
        return RawFrame(frame.frame_number, frame.timestamp / 1000, domain, depth, self._scale_m)

    def ended(self) -> bool:
        """Say whether this is a recording whose every frame has been read."""
        stopped = self._playback and self._playback.current_status() == sdk().playback_status.stopped
        return bool(stopped) and self._queue.size() == 0
