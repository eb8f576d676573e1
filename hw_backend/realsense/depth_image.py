"""One depth image from a file, as people save them: PNG, TIFF, NumPy, or the RealSense Viewer's raw file."""

import math
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from visloco.runtime.config.d435 import DEFAULT_MODE, DEPTH_UNIT_M, MODES, nominal_intrinsics
from visloco.runtime.errors import InputError
from visloco.runtime.pinhole import DepthFrame

MAX_SIDE_PX = 4096
UNITS_M = {"m": 1.0, "cm": 0.01, "mm": 0.001, "0.1mm": 0.0001}
# An image whose median lies outside these distances is taken to be in another unit.
FARTHEST_ASSUMED_M = 5.0
STATED_RANGE_M = (0.02, 30.0)
_MOST_COUNTS = np.iinfo(np.uint16).max  # Some programs mark a pixel without depth by this.
_FINE_UNIT_M = 0.0001  # 16 bits of these reach well beyond what the pipeline uses.
_PICTURES = {b"\x89PNG": "PNG", b"II*\0": "TIFF", b"MM\0*": "TIFF"}


def parse_unit(text: str) -> float:
    """The metres in a unit, which is given by its name or as that number."""
    with suppress(ValueError):
        if 1e-6 <= (unit_m := UNITS_M.get(text.lower().replace(" ", "")) or float(text)) <= 1:
            return unit_m
    raise InputError(f"--unit {text}: give {', '.join(UNITS_M)}, or the metres in one count, such as 0.0002")


def read_image(path: Path, unit_m: float | None = None) -> DepthFrame:
    """Without a unit, whole numbers are millimetres and floats are metres."""
    try:
        pixels = _one_channel(_read_pixels(path))
        assumed_m = UNITS_M["m"] if pixels.dtype.kind == "f" else DEPTH_UNIT_M
        _check_unit(pixels, unit_m or assumed_m, stated=unit_m is not None)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    unit_m, intrinsics = unit_m or assumed_m, nominal_intrinsics(*pixels.shape[::-1])
    if pixels.dtype == np.uint16:
        return DepthFrame(0.0, np.array(pixels), unit_m, intrinsics)
    depth_m = np.nan_to_num(pixels.astype(float), posinf=0.0, neginf=0.0) * unit_m
    counts = np.rint(depth_m.clip(0, _MOST_COUNTS * _FINE_UNIT_M) / _FINE_UNIT_M)
    return DepthFrame(0.0, counts.astype(np.uint16), _FINE_UNIT_M, intrinsics)


def _read_pixels(path: Path) -> NDArray[Any]:
    if path.suffix.lower() == ".raw":
        return _read_raw(path)
    with path.open("rb") as file:
        magic = file.read(4)
    if magic in _PICTURES:
        return _read_picture(path, _PICTURES[magic])
    if magic != b"\x93NUM":
        raise InputError("not a PNG, TIFF, .npy or .raw file, nor a RealSense recording (.bag or .db3)")
    try:
        return np.asarray(np.load(path, mmap_mode="r"))
    except (ValueError, EOFError):
        raise InputError("the .npy file is damaged or cut short, or holds objects and not numbers") from None


def _read_raw(path: Path) -> NDArray[Any]:
    for width, height in MODES:
        if path.stat().st_size == 2 * width * height:
            return np.fromfile(path, "<u2").reshape(height, width)
    raise InputError("its size is not that of a 16-bit image in any mode of a D435")


def _read_picture(path: Path, kind: str) -> NDArray[Any]:
    # Pillow gives the size without decoding, and OpenCV decodes more kinds of pixel.
    with _quiet_stderr(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            with suppress(OSError, ValueError), Image.open(path) as picture:
                _check_size(*picture.size)
        except Image.DecompressionBombError:
            raise InputError(f"it is over the limit of {MAX_SIDE_PX} pixels a side") from None
        with suppress(cv2.error):
            if (pixels := cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)) is not None:
                return pixels
    raise InputError(f"the {kind} is damaged or cut short")


@contextmanager
def _quiet_stderr() -> Iterator[None]:
    """libpng and libtiff print their own complaints, past Python and OpenCV."""
    with os.fdopen(os.dup(2)) as stderr, Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


def _check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE_PX:
        raise InputError(f"{width} × {height} is over the limit of {MAX_SIDE_PX} pixels a side")


def _one_channel(pixels: NDArray[Any]) -> NDArray[Any]:
    """The rows and columns of a depth image, without any other axis of length 1."""
    pixels = pixels.squeeze() if pixels.ndim > 2 else pixels
    is_colour = pixels.ndim == 3 and pixels.shape[2] in (3, 4)
    if is_colour or pixels.dtype in (np.uint8, np.int8):
        raise InputError(
            f"this is {8 * pixels.itemsize}-bit {'colour' if is_colour else 'greyscale'}, so it is a picture "
            "of depth and holds no distances; give the .raw file that the RealSense Viewer saves beside its "
            "snapshot, a recording, or the depth as 16-bit numbers or floats"
        )
    if pixels.ndim != 2 or not pixels.size or pixels.dtype.kind not in "fiu":
        raise InputError(
            f"it holds {pixels.dtype.name} in the shape {pixels.shape}; save one image, as rows of numbers"
        )
    _check_size(*pixels.shape[::-1])
    return pixels


def _check_unit(pixels: NDArray[Any], unit_m: float, stated: bool) -> None:
    measured = pixels[np.isfinite(pixels) & (pixels != 0) & (pixels.astype(float) != _MOST_COUNTS)]
    if not measured.size:
        return
    median = float(np.median(measured.astype(float)))
    if median < 0:
        raise InputError("its depths are negative; save the distance ahead of the camera")
    assumed_range_m = MODES.get((pixels.shape[1], len(pixels)), DEFAULT_MODE).min_range_m, FARTHEST_ASSUMED_M
    nearest_m, farthest_m = STATED_RANGE_M if stated else assumed_range_m
    if not nearest_m <= median * unit_m <= farthest_m:
        # A robot's camera sees the ground about a metre away.
        likely = min(UNITS_M, key=lambda name: abs(math.log(max(median, 1e-9) * UNITS_M[name])))
        used = next((name for name, metres in UNITS_M.items() if metres == unit_m), f"{unit_m:g} m")
        raise InputError(
            f"it seems to be in another unit than {used}, which would put its median depth at "
            f"{median * unit_m:.3g} m; state the unit, as in --unit {likely}"
        )
