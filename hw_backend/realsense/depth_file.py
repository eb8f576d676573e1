"""Depth frames from a 16-bit PNG or a RealSense recording."""

import os
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from visloco.hw_backend.realsense.sdk import (
    RECORDING_MAGIC,
    CameraError,
    DepthStream,
    check_recording,
    explain,
    recorded_device,
    sdk,
)
from visloco.runtime.config.d435 import DEPTH_UNIT_M, nominal_intrinsics
from visloco.runtime.errors import InputError
from visloco.runtime.pinhole import DepthFrame

MAX_SIDE_PX = 4096
_PNG_HEAD = struct.Struct(">8s8xIIBB")  # It holds signature, width, height, bits and colour type.
_SILENCE_S = 5.0


def is_recording(path: Path) -> bool:
    return path.suffix.lower() in RECORDING_MAGIC


def read_frames(path: Path) -> Iterator[DepthFrame]:
    """Give at least one frame, or raise an InputError."""
    return _play(path) if is_recording(path) else iter([_read_png(path)])


@contextmanager
def _quiet_stderr() -> Iterator[None]:
    """libpng prints its own complaints, past Python and OpenCV."""
    with os.fdopen(os.dup(2)) as stderr, Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


def _read_png(path: Path) -> DepthFrame:
    try:
        with path.open("rb") as file:
            head = file.read(_PNG_HEAD.size)
            signature, width, height, bits, colour = _PNG_HEAD.unpack(head.ljust(_PNG_HEAD.size))
            if signature != b"\x89PNG\r\n\x1a\n":
                raise InputError(f"{path}: not a PNG, nor a recording (.bag or .db3)")
            content = head + file.read()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if max(width, height) > MAX_SIDE_PX:
        raise InputError(f"{path}: {width} × {height} is over the limit of {MAX_SIDE_PX} pixels a side")
    if (bits, colour) != (16, 0):
        kind = f"{bits}-bit {'greyscale' if colour == 0 else 'colour'}"
        raise InputError(f"{path}: a depth PNG is 16-bit greyscale, in millimetres, but this one is {kind}")
    with _quiet_stderr():
        depth = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYDEPTH)
    if depth is None:
        raise InputError(f"{path}: the PNG is damaged or cut short")
    return DepthFrame(0.0, depth.astype(np.uint16), DEPTH_UNIT_M, nominal_intrinsics(*depth.shape[::-1]))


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
