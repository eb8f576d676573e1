"""A cable that can be made bad."""

import random
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from visloco.hw_backend.link.supervision import SEND_PERIOD_S

# A delayed packet comes this much early, so that jitter in the emulator's pace adds no whole step.
EARLY_S = 0.4 * SEND_PERIOD_S


class Cable(NamedTuple):
    """What happens to packets, in each direction."""

    loss: float = 0.0  # This share of them vanishes.
    corruption: float = 0.0  # This share of them has one bit flipped.
    delay_s: float = 0.0


class PacketQueue:
    """The packets that are on their way in one direction."""

    def __init__(self, cable: Cable, draws: random.Random) -> None:
        self.cable, self._draws = cable, draws
        self._packets: deque[tuple[float, bytes]] = deque()

    def put(self, data: bytes, now_s: float) -> None:
        cable, draws = self.cable, self._draws
        if draws.random() < cable.loss:
            return
        if data and draws.random() < cable.corruption:
            damaged = bytearray(data)
            damaged[draws.randrange(len(data))] ^= 1 << draws.randrange(8)
            data = bytes(damaged)
        self._packets.append((now_s + max(cable.delay_s - EARLY_S, 0.0), data))

    def arrivals(self, now_s: float) -> Iterator[tuple[float, bytes]]:
        """Give each packet that is due, with the time at which it arrived."""
        while self._packets and self._packets[0][0] <= now_s:
            yield self._packets.popleft()
