"""The UDP socket to the control board. It keeps the newest sound state, and counts all the rest."""

import socket
import struct
import time
from contextlib import suppress
from ipaddress import IPv4Address

from visloco.hw_backend.laikago.packets import (
    A1_STATE_BYTES,
    BOARD_TIMEOUT_S,
    TICK_WRAP,
    LowCommand,
    LowState,
)
from visloco.hw_backend.link.datagram import EMULATOR_MARK, LOW_LEVEL, Packet, intact
from visloco.hw_backend.link.report import LATCHES
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.errors import VislocoError

# These are the causes for which a datagram is dropped, and what each means when nothing else arrives.
DROPS = {
    "a1_packets": "sends the 771-byte packets of an A1 or Aliengo; visloco drives only the Laikago",
    "high_level": "is in its high-level mode; hang it up and restart it with no other program talking to it",
    "frozen_tick": "sends states with its tick frozen; switch it off and on again",
    "bad_crc": "sends packets that fail their CRC; replace the Ethernet cable",
    "bad_length": "sends packets of a wrong length; check laikago.port, and that it is in its low-level mode",
    "out_of_order": "has a tick that runs backwards; switch it off and on again",
}
SILENT = "is silent; check its power, the cable, and that this computer has an address on its subnet"
COUNTERS = ("commands", "send_errors", "states", *DROPS, *LATCHES)

MAX_SILENCE_S = 3 * BOARD_TIMEOUT_S
MOST_PER_DRAIN = 512  # This is more than the kernel queues, yet a flood cannot hold up a tick for long.
_SO_TIMESTAMPNS = 35  # Python has no name for this option of Linux's.
_TIMESPEC = struct.Struct("ll")
_STAMP_BYTES = socket.CMSG_SPACE(_TIMESPEC.size)


class Port:
    def __init__(self, settings: Laikago) -> None:
        self.counters = dict.fromkeys(COUNTERS, 0)
        self.state = Packet(LowState)
        self.state_s = -float("inf")  # It arrived at this time, on the monotonic clock.
        self._incoming = Packet(LowState)
        self._board, self._local_port = (settings.address, settings.port), settings.local_port
        self._began_s = self._drained_s = time.monotonic()
        self._last_drop: str | None = None
        self._tick = -1
        try:
            self._socket = self._open()
        except OSError as error:
            raise VislocoError(
                f"cannot use UDP port {settings.local_port} ({error.strerror}); "
                "stop the other program that talks to the robot, such as `systemctl stop visloco`"
            ) from None

    def send(self, packet: Packet[LowCommand]) -> bool:
        try:
            self._socket.send(packet.data)
        except OSError:
            self.counters["send_errors"] += 1
            return False
        self.counters["commands"] += 1
        return True

    def drain(self) -> bool:
        """Take all that has arrived, and say whether `state` is new."""
        before = self.counters["states"]
        for _ in range(MOST_PER_DRAIN):
            try:
                size, stamps, _, sender = self._socket.recvmsg_into(
                    (self._incoming.data,), _STAMP_BYTES, socket.MSG_TRUNC
                )
            except ConnectionRefusedError:  # This is the answer to an earlier command.
                continue
            except OSError:
                break
            if sender == self._board:
                self._take(size, self._arrival_s(stamps[0][2]))
        self._drained_s = time.monotonic()
        return self.counters["states"] > before

    def dropped_state(self) -> LowState | None:
        """Return the newest datagram if only its level flag or its tick was against it."""
        intact_drop = self._last_drop in ("high_level", "frozen_tick", "out_of_order")
        return self._incoming.fields if intact_drop else None

    def problem(self) -> str | None:
        if time.monotonic() - max(self.state_s, self._began_s) < MAX_SILENCE_S:
            return None
        return "the robot at {}:{} ".format(*self._board) + DROPS.get(self._last_drop or "", SILENT)

    def emulated(self) -> bool:
        marked = self.state.fields.motors["i_reserve"][0] == EMULATOR_MARK
        return bool(marked) and IPv4Address(self._board[0]).is_loopback

    def reopen(self) -> None:
        """A socket keeps the route that it found first, which at boot may be the wrong one, or none."""
        self._last_drop = None
        self._socket.close()
        with suppress(OSError):
            self._socket = self._open()

    def close(self) -> None:
        self._socket.close()

    def _open(self) -> socket.socket:
        udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            udp.bind(("", self._local_port))
        except OSError:
            udp.close()
            raise
        udp.setblocking(False)
        udp.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
        with suppress(OSError):
            udp.connect(self._board)
        return udp

    def _arrival_s(self, stamp: bytes) -> float:
        """The kernel's stamp shows a backlog's true age. It is wall time, which may step, so bound it."""
        seconds, nanoseconds = _TIMESPEC.unpack_from(stamp)
        now_s = time.monotonic()
        arrival_s: float = now_s - (time.time() - seconds - 1e-9 * nanoseconds)
        return min(max(arrival_s, self._drained_s - 1e-3, self.state_s), now_s)

    def _take(self, size: int, arrival_s: float) -> None:
        self._last_drop = self._defect(size, arrival_s)
        self.counters[self._last_drop or "states"] += 1
        if self._last_drop is None:
            self.state, self._incoming, self.state_s = self._incoming, self.state, arrival_s
            self._tick = int(self.state.fields.tick)

    def _defect(self, size: int, arrival_s: float) -> str | None:
        packet = self._incoming
        if size != len(packet.data):
            return "a1_packets" if size == A1_STATE_BYTES else "bad_length"
        if not intact(packet.words):
            return "bad_crc"
        if packet.fields.level != LOW_LEVEL:
            return "high_level"
        tick = int(packet.fields.tick)
        if tick == self._tick:
            return "frozen_tick"
        # After a silence any other tick will do: the board may have restarted.
        if (tick - self._tick) % TICK_WRAP >= TICK_WRAP // 2 and arrival_s - self.state_s < BOARD_TIMEOUT_S:
            return "out_of_order"
        return None
