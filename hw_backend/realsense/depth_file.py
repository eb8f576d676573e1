"""Depth frames from an image or a RealSense recording."""

import time
from collections.abc import Iterator
from pathlib import Path

from visloco.hw_backend.realsense.depth_image import read_image
from visloco.hw_backend.realsense.ros_bags import refuse_ros_bag
from visloco.hw_backend.realsense.sdk import (
    RECORDING_MAGIC,
    CameraError,
    DepthStream,
    check_recording,
    explain,
    recorded_device,
    sdk,
)
from visloco.runtime.errors import InputError
from visloco.runtime.pinhole import DepthFrame

_SILENCE_S = 5.0


def is_recording(path: Path) -> bool:
    return path.suffix.lower() in RECORDING_MAGIC


def read_frames(path: Path, unit_m: float | None = None) -> Iterator[DepthFrame]:
    """Give at least one frame, or raise an InputError. `unit_m` is that of an image's numbers."""
    refuse_ros_bag(path)
    if not is_recording(path):
        return iter([read_image(path, unit_m)])
    if unit_m is not None:
        raise InputError(f"{path}: a recording states its own unit, so leave out --unit")
    return _play(path)


def _play(path: Path) -> Iterator[DepthFrame]:
    check_recording(path)
    sdk()  # A missing SDK must not be blamed on the file.
    frames = 0
    try:
        with recorded_device(path, real_time=False) as device, DepthStream(device, None) as stream:
            heard_s = time.monotonic()
            while (raw := stream.wait(0.05)) or not stream.ended():
                if raw:
                    yield DepthFrame(raw.stamp_s, raw.depth, raw.scale_m, stream.intrinsics)
                    frames, heard_s = frames + 1, time.monotonic()
                elif time.monotonic() - heard_s > _SILENCE_S:
                    raise InputError(f"{path}: damaged recording (it stops after {frames} frames)")
    except (RuntimeError, CameraError) as error:
        raise InputError(f"{path}: damaged recording ({explain(error)})") from None
    if not frames:
        raise InputError(f"{path}: the recording holds no depth frames")
