"""Memory and wake-up calls that the supervisor makes and its children inherit.

They are file descriptors without a name, so the kernel frees them with the last process, however it ends.
"""

import os
import select
from collections.abc import Callable
from mmap import mmap

from visloco.runtime.bus.ring import ByteRing, Ring
from visloco.runtime.record_types import SomeRecord


class Wakeup:
    """Wakes one process, through an eventfd. Several notifications before it waits count as one."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._poll = select.poll()
        self._poll.register(descriptor, select.POLLIN)

    def notify(self) -> None:
        os.eventfd_write(self._descriptor, 1)

    def wait(self, timeout_s: float) -> bool:
        return bool(self._poll.poll(max(timeout_s, 0.0) * 1000)) and os.eventfd_read(self._descriptor) > 0


class Shared:
    """The first process to ask for a name creates it; children started later get the same one."""

    def __init__(self, descriptors: dict[str, int] | None = None) -> None:
        self.descriptors = descriptors or {}

    def ring(self, name: str, kind: type[SomeRecord], capacity: int) -> Ring[SomeRecord]:
        return Ring(self._memory(name, ByteRing.size_bytes(kind.layout.itemsize, capacity)), kind, capacity)

    def byte_ring(self, name: str, entry_bytes: int, capacity: int) -> ByteRing:
        """Pages that are never written cost nothing, so `entry_bytes` may be generous."""
        return ByteRing(self._memory(name, ByteRing.size_bytes(entry_bytes, capacity)), entry_bytes, capacity)

    def wakeup(self, name: str) -> Wakeup:
        return Wakeup(self.descriptor(name, lambda: os.eventfd(0)))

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
