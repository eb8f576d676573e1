"""The datagrams of Unitree's `laikago_sdk` 1.x: little-endian C structs, sent as they lie in memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, AnyRecords, layout

LOW_LEVEL = 0xFF
SERVO, BRAKE = 0x0A, 0x00
POSITION_STOP, VELOCITY_STOP = 2.146e9, 16000.0  # switch the board's own loops off
JOINT_SLOTS = slice(1, 13)
SEND_PERIOD_S = 0.002
BOARD_TIMEOUT_S = 0.030  # the board brakes after this long without a command, but only until the next
TICK_S = {"ms": 1e-3, "us": 1e-6}
A1_STATE_BYTES = 771
EMULATOR_MARK = 0x4C554D45  # "EMUL", in the spare word of slot 0, which has no joint

MOTOR_COMMAND = layout(
    mode="u1",
    position="<f4",
    velocity="<f4",
    position_stiffness="<f4",
    velocity_stiffness="<f4",
    torque="<f4",
)
MOTOR_STATE = layout(
    mode="u1",
    position="<f4",
    velocity="<f4",
    torque="<f4",
    temperature="<f4",
    i_reserve="<i4",
    f_reserve="<f4",
)
LOW_COMMAND = layout(
    level="u1", motors=(MOTOR_COMMAND, (20,)), led=("u1", (4, 3)), remote=("u1", (40,)), crc="<u4"
)
LOW_STATE = layout(
    level="u1",
    quaternion=("<f4", (4,)),
    gyroscope=("<f4", (3,)),
    acceleration=("<f4", (3,)),
    rpy_deg=("<f4", (3,)),
    temperature="<f4",
    motors=(MOTOR_STATE, (20,)),
    foot_force=("<f4", (4,)),
    tick="<u4",
    remote=("u1", (40,)),
    crc="<u4",
)

Words = NDArray[np.uint32]


class Packet:
    """One datagram's memory, seen as bytes, as CRC words and as named fields."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.data = bytearray(dtype.itemsize)
        self.words: Words = np.frombuffer(self.data, "<u4")
        self.boxed: AnyRecords = np.frombuffer(
            self.data, dtype
        )  # enters a kernel far faster than a bare record
        self.fields: AnyRecord = self.boxed[0]


def new_command(mode: int) -> Packet:
    """A sealed command with no gain and no torque. Only the slots that have a joint take `mode`."""
    packet = Packet(LOW_COMMAND)
    packet.fields["level"] = LOW_LEVEL
    motors = packet.fields["motors"]
    motors["mode"], motors["position"], motors["velocity"] = SERVO, POSITION_STOP, VELOCITY_STOP
    motors["mode"][JOINT_SLOTS] = mode
    seal(packet.words)
    return packet


def _crc_tables() -> Words:
    """Row n gives what a byte does to the CRC when n more bytes follow it."""
    remainders = np.arange(256, dtype=np.uint32) << 24
    rows = []
    for _ in range(8):
        for _ in range(8):
            remainders = (remainders << 1) ^ ((remainders >> 31) * np.uint32(0x04C11DB7))
        rows.append(remainders)
    return np.array(rows)


_TABLES = _crc_tables()


@kernel
def _fold(word: int, row: int) -> int:
    folded = 0
    for byte in range(4):
        folded ^= _TABLES[row + byte, (word >> 8 * byte) & 0xFF]
    return folded


@kernel
def checksum(words: Words, count: int) -> int:
    """CRC-32/MPEG-2 of the first `count` words, each fed from its most significant bit."""
    crc = 0xFFFFFFFF
    for index in range(0, count - 1, 2):
        crc = _fold(crc ^ words[index], 4) ^ _fold(np.int64(words[index + 1]), 0)  # type: ignore[arg-type]
    return _fold(crc ^ words[count - 1], 0) if count % 2 else crc


@kernel
def seal(words: Words) -> None:
    words[-1] = checksum(words, len(words) - 1)


@kernel
def intact(words: Words) -> bool:
    return bool(words[-1] == checksum(words, len(words) - 1))
