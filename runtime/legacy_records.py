"""Untyped records, for the modules that do not yet use record_types.py. It goes with the last of them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from visloco.runtime.records import Action, Command, Image, Sensors, State

AnyRecord: TypeAlias = Any
AnyRecords: TypeAlias = NDArray[Any]

CAMERAS = ("front", "rear")
SENSORS, COMMAND, IMAGE, ACTION, STATE = (kind.layout for kind in (Sensors, Command, Image, Action, State))


def layout(**fields: Any) -> np.dtype[np.void]:
    """A record type. Each field is a type, or a type and a shape."""
    return np.dtype(list(fields.items()), align=True)


def floats(*shape: int) -> tuple[type, tuple[int, ...]]:
    return np.float64, shape


def integers(*shape: int) -> tuple[type, tuple[int, ...]]:
    return np.int64, shape


def flags(*shape: int) -> tuple[type, tuple[int, ...]]:
    return np.uint8, shape  # Numba cannot nest an array of booleans in a record


def blank(dtype: np.dtype[np.void]) -> AnyRecord:
    """A zeroed record that can be written in place."""
    return np.zeros(1, dtype)[0]
