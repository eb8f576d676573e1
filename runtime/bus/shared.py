"""Memory and wake-up calls that the supervisor makes and its children inherit.

They are file descriptors without a name, so the kernel frees them with the last process, however it ends.
"""

import os
import select
from collections.abc import Callable
from mmap import mmap
from typing import Any

import numpy as np

from visloco.runtime.bus.ring import ByteRing, Ring


class Bell:
    """Wakes one process. Several rings before it listens count as one."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._poll = select.poll()
        self._poll.register(descriptor, select.POLLIN)

    def ring(self) -> None:
        os.eventfd_write(self._descriptor, 1)

    def wait(self, timeout_s: float) -> bool:
        return bool(self._poll.poll(max(timeout_s, 0.0) * 1000)) and os.eventfd_read(self._descriptor) > 0


class Shared:
    """The first process to ask for a name creates it; children started later get the same one."""

    def __init__(self, descriptors: dict[str, int] | None = None) -> None:
        self.descriptors = descriptors or {}

    def ring(self, name: str, dtype: np.dtype[Any], capacity: int) -> Ring:
        return Ring(self._memory(name, ByteRing.size_bytes(dtype.itemsize, capacity)), dtype, capacity)

    def byte_ring(self, name: str, entry_bytes: int, capacity: int) -> ByteRing:
        """Pages that are never written cost nothing, so `entry_bytes` may be generous."""
        return ByteRing(self._memory(name, ByteRing.size_bytes(entry_bytes, capacity)), entry_bytes, capacity)

    def bell(self, name: str) -> Bell:
        return Bell(self.descriptor(name, lambda: os.eventfd(0)))

    def descriptor(self, name: str, create: Callable[[], int]) -> int:
        if name not in self.descriptors:
            self.descriptors[name] = create()
        return self.descriptors[name]

    def close(self) -> None:
        while self.descriptors:
            os.close(self.descriptors.popitem()[1])

    def _memory(self, name: str, size_bytes: int) -> mmap:
        def create() -> int:
            descriptor = os.memfd_create(f"visloco-{name}")
            os.ftruncate(descriptor, size_bytes)
            return descriptor

        return mmap(self.descriptor(name, create), size_bytes)
