"""Reads a grid of heights from a `.npy` file or a 16-bit greyscale PNG."""

import tokenize
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from visloco.runtime.errors import InputError
from visloco.runtime.record_types import Floats32

MAX_HEIGHTS = 25_000_000  # In all the height fields of a course.
MAX_HEIGHT_M = 1000.0


def read_heights(path: Path, metres_per_count: float | None, most: int = MAX_HEIGHTS) -> Floats32:
    """The heights in metres, at most `most` of them. An InputError gives the cause, but not the file."""
    readers = {".npy": _read_npy, ".png": _read_png}
    if path.suffix.lower() not in readers:
        raise InputError("it must be a .npy or a .png file")
    if path.suffix.lower() == ".png" and metres_per_count is None:
        raise InputError("a PNG needs metres_per_count")
    try:
        if path.exists() and not path.is_file():
            raise InputError("it is not a file")
        values = readers[path.suffix.lower()](path, most)
    except OSError as error:
        raise InputError(error.strerror or "the file is damaged or cut short") from None
    with np.errstate(over="ignore", invalid="ignore"):
        heights_m = np.multiply(
            values, metres_per_count or 1.0, dtype=np.float32, order="C", casting="unsafe"
        )
    sound = np.abs(heights_m) <= MAX_HEIGHT_M
    if not sound.all():
        row, column = np.unravel_index(sound.argmin(), sound.shape)
        raise InputError(
            f"entry [{row}, {column}] is {heights_m[row, column]:g}, "
            f"but a height must be a number from -{MAX_HEIGHT_M:g} to {MAX_HEIGHT_M:g} m"
        )
    return np.asarray(heights_m)


def _read_npy(path: Path, most: int) -> NDArray[np.generic]:
    try:
        # Mapping reads only the header, and never unpickles.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            values: NDArray[np.generic] = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, SyntaxError, TypeError, OverflowError, tokenize.TokenError):
        raise InputError("it is not a whole array of plain numbers, as numpy.save writes one") from None
    if values.dtype.kind not in "fiu":
        raise InputError(f"it holds {values.dtype!s:.40}, but heights must be real numbers")
    _check_shape(values.shape, most)
    return values


def _read_png(path: Path, most: int) -> NDArray[np.generic]:
    try:
        with PngImagePlugin.PngImageFile(path) as image:
            if image.mode != "I;16":
                found = "has 8 bits or fewer" if image.mode in ("1", "L") else "has colour or transparency"
                raise InputError(f"the PNG {found}, but it must be 16-bit greyscale")
            _check_shape((image.height, image.width), most)
            return np.asarray(image)
    except (SyntaxError, ValueError, Image.DecompressionBombError):
        raise InputError("it is not a PNG, or is damaged") from None


def _check_shape(shape: tuple[int, ...], most: int) -> None:
    if len(shape) != 2 or min(shape) < 2:
        raise InputError(f"its shape is {shape}, but it must have two dimensions of at least 2")
    if shape[0] * shape[1] > most:
        raise InputError(
            f"its {shape[0]:,} × {shape[1]:,} heights take the course past the limit of {MAX_HEIGHTS:,}"
        )
