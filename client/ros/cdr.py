"""ROS 2's message types, and their bytes in CDR, which both DDS and bags carry."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.typesys import Stores, get_typestore

from visloco.runtime.record_types import Floats, Integers

TYPES = get_typestore(Stores.ROS2_HUMBLE)  # Those that we use are the same in later releases.

# No message holds these values by chance, so they show where a stamp or a number lies in its bytes.
_MARKED_STAMP_NS = 0x7A5B3C1D * 10**9 + 0x2E4F6071
_FIRST_MARK = 1.23456789e300


def new(kind: str, /, **fields: Any) -> Any:
    """A message of a kind such as `std_msgs/Header`."""
    return TYPES.types[full_name(kind)](**fields)


def full_name(kind: str) -> str:
    return kind.replace("/", "/msg/")


def stamp(time_ns: int) -> Any:
    seconds, nanoseconds = divmod(time_ns, 10**9)
    return new("builtin_interfaces/Time", sec=seconds, nanosec=nanoseconds)


def header(time_ns: int, frame: str) -> Any:
    return new("std_msgs/Header", stamp=stamp(time_ns), frame_id=frame)


def encode(message: Any) -> bytes:
    return bytes(TYPES.serialize_cdr(message, message.__msgtype__, little_endian=True))


def decode(cdr: bytes, kind: str) -> Any:
    return TYPES.deserialize_cdr(cdr, full_name(kind))


class Template:
    """Encodes messages that differ only in their stamps and their 64-bit floats.

    `build` makes one from a time and `count` numbers. It is called once, and later messages are copies of
    its bytes with other numbers written in. That is many times quicker than building each from objects.
    """

    def __init__(self, build: Callable[[int, Floats], Any], count: int) -> None:
        marks = _FIRST_MARK * np.arange(1.0, count + 1)
        cdr = encode(build(_MARKED_STAMP_NS, marks))
        self._blank = np.frombuffer(cdr, np.uint8)
        self._number_bytes = np.array([cdr.index(mark.tobytes()) + np.arange(8) for mark in marks]).ravel()
        marked_stamp = _stamp_bytes(np.array([_MARKED_STAMP_NS])).tobytes()
        starts = [start for start in range(len(cdr)) if cdr.startswith(marked_stamp, start)]
        self._stamp_bytes = np.add.outer(starts, np.arange(len(marked_stamp)))

    def encode(self, times_ns: Integers, *columns: Floats) -> list[bytes]:
        """One message for each time. The columns have a row for each, and together `count` numbers in it."""
        numbers = np.concatenate([part.reshape(len(times_ns), -1) for part in columns], axis=1, dtype="<f8")
        messages = np.repeat(self._blank[None], len(times_ns), axis=0)
        messages[:, self._number_bytes] = np.ascontiguousarray(numbers).view(np.uint8)
        messages[:, self._stamp_bytes] = _stamp_bytes(times_ns)[:, None]
        return [message.tobytes() for message in messages]


def _stamp_bytes(times_ns: Integers) -> NDArray[np.uint8]:
    return np.array(np.divmod(times_ns, 10**9), "<u4").T.copy().view(np.uint8)
