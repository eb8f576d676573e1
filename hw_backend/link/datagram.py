"""What Unitree's low-level packets have in common: they are C structs that end in a CRC."""

import zlib
from typing import Annotated, Generic, TypeAlias

import numpy as np
from numpy.typing import NDArray

from visloco.runtime.record_types import SomeRecord

LOW_LEVEL = 0xFF
POSITION_STOP, VELOCITY_STOP = 2.146e9, 16000.0  # These mark a motor's target as unused.
EMULATOR_MARK = 0x4C554D45  # The emulator puts this "EMUL" in a spare word of a slot that has no joint.

Byte: TypeAlias = Annotated[int, np.uint8]
Word: TypeAlias = Annotated[int, np.uint32]
Float32: TypeAlias = Annotated[float, np.float32]
Words: TypeAlias = Annotated[NDArray[np.uint32], np.uint32]

_MIRRORED_BYTES = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Packet(Generic[SomeRecord]):
    """One struct's memory, seen as bytes, as CRC words and as named fields."""

    def __init__(self, kind: type[SomeRecord]) -> None:
        self.data = bytearray(kind.layout.itemsize)
        self.words: Words = np.frombuffer(self.data, "<u4")
        self.fields: SomeRecord = np.frombuffer(self.data, kind.layout)[0]


def checksum(words: Words) -> int:
    """Return the CRC-32/MPEG-2 of the words, each fed from its most significant bit.

    zlib has the same polynomial, but feeds each byte from its other end and inverts the result.
    """
    mirrored = zlib.crc32(words.byteswap().tobytes().translate(_MIRRORED_BYTES)) ^ 0xFFFFFFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_MIRRORED_BYTES), "big")


def seal(words: Words) -> None:
    words[-1] = checksum(words[:-1])


def intact(words: Words) -> bool:
    return checksum(words) == 0  # Feeding a CRC its own value leaves no remainder.
