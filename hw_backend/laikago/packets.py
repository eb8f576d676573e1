"""The datagrams of Unitree's `laikago_sdk` 1.x.

They are little-endian C structs. x86 and ARM lay records out alike, so each is sent as it lies in memory.
"""

from typing import Annotated, Generic, TypeAlias

import numpy as np
from numpy.typing import NDArray

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Flags, Floats32, Record, Records, SomeRecord

LOW_LEVEL = 0xFF
SERVO, BRAKE = 0x0A, 0x00
POSITION_STOP, VELOCITY_STOP = 2.146e9, 16000.0  # These switch the board's own loops off.
FIRST_JOINT_SLOT = 1
JOINT_SLOTS = slice(FIRST_JOINT_SLOT, FIRST_JOINT_SLOT + 12)
BOARD_TIMEOUT_S = 0.030  # The board brakes after this long without a command, but only until the next.
TICK_S = {"ms": 1e-3, "us": 1e-6}
TICK_WRAP = 2**32
A1_STATE_BYTES = 771
EMULATOR_MARK = 0x4C554D45  # The emulator puts this "EMUL" in the spare word of slot 0, which has no joint.
CRC_POLYNOMIAL = 0x04C11DB7

Byte: TypeAlias = Annotated[int, np.uint8]
Word: TypeAlias = Annotated[int, np.uint32]
Float32: TypeAlias = Annotated[float, np.float32]
Words: TypeAlias = NDArray[np.uint32]


class MotorCommand(Record):
    mode: Byte
    position: Float32
    velocity: Float32
    position_stiffness: Float32
    velocity_stiffness: Float32
    torque: Float32


class MotorState(Record):
    mode: Byte
    position: Float32
    velocity: Float32
    torque: Float32
    temperature: Float32
    i_reserve: Annotated[int, np.int32]
    f_reserve: Float32


class LowCommand(Record):
    level: Byte
    motors: Annotated[Records[MotorCommand], 20]
    led: Annotated[Flags, 4, 3]
    remote: Annotated[Flags, 40]
    crc: Word


class LowState(Record):
    level: Byte
    quaternion: Annotated[Floats32, 4]
    gyroscope: Annotated[Floats32, 3]
    acceleration: Annotated[Floats32, 3]
    rpy_deg: Annotated[Floats32, 3]
    temperature: Float32
    motors: Annotated[Records[MotorState], 20]
    foot_force: Annotated[Floats32, 4]
    tick: Word
    remote: Annotated[Flags, 40]
    crc: Word


class Packet(Generic[SomeRecord]):
    """One datagram's memory, seen as bytes, as CRC words and as named fields."""

    def __init__(self, kind: type[SomeRecord]) -> None:
        self.data = bytearray(kind.layout.itemsize)
        self.words: Words = np.frombuffer(self.data, "<u4")
        self.fields: SomeRecord = np.frombuffer(self.data, kind.layout)[0]


def new_command(mode: int) -> Packet[LowCommand]:
    """Return a sealed command with no gain and no torque. Only the slots that have a joint take `mode`."""
    packet = Packet(LowCommand)
    packet.fields.level = LOW_LEVEL
    motors = packet.fields.motors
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
            remainders = (remainders << 1) ^ ((remainders >> 31) * np.uint32(CRC_POLYNOMIAL))
        rows.append(remainders)
    return np.array(rows)


_TABLES = _crc_tables()


@kernel
def _fold(word: int, row: int) -> int:
    """Return what a word does to the CRC when `row` more bytes follow it."""
    folded = 0
    for byte in range(4):
        folded ^= _TABLES[row + byte, (word >> 8 * byte) & 0xFF]
    return folded


@kernel
def checksum(words: Words, count: int) -> int:
    """Return the CRC-32/MPEG-2 of the first `count` words, each fed from its most significant bit."""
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
