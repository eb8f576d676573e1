"""Rings in shared memory: one writer, any number of readers, and nobody ever waits.

Python has no memory barriers, and ARM may show a reader the writer's stores in any order. So a reader
trusts no counter: it copies a slot and checks a CRC that covers the entry's bytes and its index.
"""

import struct
from mmap import mmap
from typing import Generic, cast
from zlib import crc32

import numpy as np

from visloco.runtime.record_types import Records, SomeRecord

_COUNT_BYTES = 64
_HEADER = struct.Struct("II")  # The length of the entry, and its CRC.


class ByteRing:
    """The last `capacity` entries, each of up to `entry_bytes`. Indices count from 0 and never repeat."""

    def __init__(self, memory: mmap, entry_bytes: int, capacity: int) -> None:
        self.capacity = capacity
        self._memory = memory
        self._entry_bytes = entry_bytes
        self._count = memoryview(memory)[:8].cast("Q")

    @staticmethod
    def size_bytes(entry_bytes: int, capacity: int) -> int:
        return _COUNT_BYTES + capacity * (_HEADER.size + entry_bytes)

    @property
    def count(self) -> int:
        """How many entries have been written, by this writer and by those it has replaced."""
        return self._count[0]

    def write(self, entry: bytes) -> None:
        if len(entry) > self._entry_bytes:
            raise ValueError(f"{len(entry)} bytes do not fit a slot of {self._entry_bytes}")
        index = self._count[0]
        start = self._slot(index) + _HEADER.size
        self._memory[start : start + len(entry)] = entry
        _HEADER.pack_into(self._memory, start - _HEADER.size, len(entry), _checksum(entry, index))
        self._count[0] = index + 1

    def read(self, index: int) -> bytes | None:
        """The entry, or None if it is yet to come, half written or overwritten."""
        if not 0 <= index < self._count[0]:
            return None
        start = self._slot(index) + _HEADER.size
        length, checksum = _HEADER.unpack_from(self._memory, start - _HEADER.size)
        entry = self._memory[start : start + min(length, self._entry_bytes)]
        return entry if _checksum(entry, index) == checksum else None

    def read_newest(self) -> bytes | None:
        count = self._count[0]
        return self.read(count - 1) or self.read(count - 2)

    def read_since(self, index: int) -> tuple[list[bytes], int]:
        """The entries from `index` on that the ring still holds, and the index to ask for next."""
        count = self._count[0]
        entries = [self.read(each) for each in range(max(index, count - self.capacity, 0), count)]
        if entries and entries[-1] is None:
            count -= 1  # The writer's stores are still on their way.
        return [entry for entry in entries if entry is not None], count

    def _slot(self, index: int) -> int:
        return _COUNT_BYTES + index % self.capacity * (_HEADER.size + self._entry_bytes)


def _checksum(entry: bytes, index: int) -> int:
    return crc32(entry, (index + 1) & 0xFFFFFFFF)  # The 1 keeps an empty first slot from passing.


class Ring(ByteRing, Generic[SomeRecord]):
    """A ring of one record type. What it returns is the reader's own copy."""

    def __init__(self, memory: mmap, kind: type[SomeRecord], capacity: int) -> None:
        super().__init__(memory, kind.layout.itemsize, capacity)
        self.dtype = kind.layout

    def put(self, record: SomeRecord) -> None:
        self.write(record.tobytes())

    def get(self, index: int) -> SomeRecord | None:
        return self._record(self.read(index))

    def newest(self) -> SomeRecord | None:
        return self._record(self.read_newest())

    def since(self, index: int) -> tuple[Records[SomeRecord], int]:
        """The records from `index` on that the ring still holds, and the index to ask for next."""
        entries, following = self.read_since(index)
        return cast(Records[SomeRecord], np.frombuffer(bytearray().join(entries), self.dtype)), following

    def _record(self, entry: bytes | None) -> SomeRecord | None:
        return None if entry is None else np.frombuffer(bytearray(entry), self.dtype)[0]
