"""The stream of a Go2's states. It keeps the newest sound one, and counts the rest."""

import math
import time

from visloco.hw_backend.go2 import messages
from visloco.hw_backend.go2.dds import Participant
from visloco.hw_backend.go2.packets import STATE_CDR, STATE_TOPIC, LowState
from visloco.hw_backend.link.datagram import Packet, intact
from visloco.runtime.bus.dds import Reader, Sample

# These are the causes for which a state is dropped, and what each means when nothing else arrives.
DROPS = {
    "bad_length": "sends states in an encoding that visloco does not know",
    "bad_crc": "sends states that fail their CRC; replace the Ethernet cable",
    "frozen_tick": "sends states with its tick frozen; switch it off and on again",
    "second_robot": "is not alone: two robots or simulators share this go2.domain, and both would obey",
}
SAME_WRITER_S = 0.1  # After a longer silence, a new writer is the same robot, restarted.
STAMP_SLACK_S = 0.001
# The stamps creep forward until the promptest states arrive on time, whichever clock is faster.
CREEP = 1.001
TICK_S, MAX_STEP_TICKS = 0.001, 100
TICK_BYTES = slice(1100, 1104)  # Reading the field by its name takes far longer.
NO_TICK = bytearray(4)  # A simulator may leave it at zero.


class States:
    def __init__(self, counters: dict[str, int]) -> None:
        self.newest, self._incoming = Packet(LowState), Packet(LowState)
        self.newest_s = -math.inf  # It arrived at this time, on the monotonic clock.
        self.step_s = 0.0  # By the robot's own clock, it was read this long after the one before.
        self.last_drop: str | None = None
        self.second_robot_s = -math.inf
        # Nobody knows whether a real robot fills in the CRC, so it counts once one has been right.
        self.has_crc = False
        self._counters = counters
        self._reader: Reader | None = None
        self._writer, self._written_s, self._drained_s = 0, 0.0, time.monotonic()
        self._tick = NO_TICK

    def listen(self, participant: Participant | None) -> None:
        self._reader = participant.reader(STATE_TOPIC, messages.LowState) if participant else None
        self._drained_s = time.monotonic()

    def drain(self) -> bool:
        """Take what has arrived, and say whether `newest` is new."""
        samples, now_s = self._reader.take() if self._reader else [], time.monotonic()
        for sample in samples:
            self.last_drop = self._defect(sample, now_s)
            self._counters[self.last_drop or "states"] += 1
            if self.last_drop is None:
                self._keep(sample, now_s)
        self._drained_s = now_s
        return bool(samples) and self.last_drop is None

    def _defect(self, sample: Sample, now_s: float) -> str | None:
        packet = self._incoming
        if sample.writer != self._writer:
            if now_s - self.newest_s < SAME_WRITER_S:
                self.second_robot_s = now_s
                return "second_robot"
            self.has_crc = False
        if not STATE_CDR.unpack(sample.cdr, packet.data):
            return "bad_length"
        if intact(packet.words):
            self.has_crc = True
        elif self.has_crc:
            return "bad_crc"
        if packet.data[TICK_BYTES] == self._tick != NO_TICK:
            return "frozen_tick"
        return None

    def _keep(self, sample: Sample, now_s: float) -> None:
        """The robot's clocks space the readings truly. They may be set wrong or step, so ours bounds them."""
        tick = self._incoming.data[TICK_BYTES]
        ticks = int.from_bytes(tick, "little") - int.from_bytes(self._tick, "little")
        self.step_s = ticks * TICK_S if 0 < ticks < MAX_STEP_TICKS else sample.written_s - self._written_s
        spaced_s = self.newest_s + self.step_s * CREEP
        self.newest_s = min(max(spaced_s, self._drained_s - STAMP_SLACK_S, self.newest_s + 1e-6), now_s)
        self.newest, self._incoming = self._incoming, self.newest
        self._writer, self._written_s, self._tick = sample.writer, sample.written_s, tick
