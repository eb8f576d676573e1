"""The Go2's low-level messages as C structs, which is the form that their CRC covers.

On the wire they are CDR. That differs from C in one place: the first motor's `mode` follows the field
before it with no padding, so everything after it comes four bytes sooner.
"""

from typing import Annotated, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from visloco.hw_backend.link.datagram import (
    LOW_LEVEL,
    POSITION_STOP,
    Byte,
    Float32,
    Packet,
    Word,
    Words,
    seal,
)
from visloco.runtime.config.go2 import Button
from visloco.runtime.record_types import Flags, Floats32, Integers16, Record, Records

COMMAND_TOPIC, STATE_TOPIC = "rt/lowcmd", "rt/lowstate"
CDR_HEADER = b"\x00\x01\x00\x00"  # This means plain CDR, little-endian.
HEAD = (0xFE, 0xEF)
JOINT_SLOTS = slice(0, 12)
SPARE_SLOT = 19
DRIVE_MODE = 1
DAMPING_NMSPRAD = 2.0  # This is the Go2's brake. The motors work it out themselves.

COMMAND_TIMEOUT_FLAG, REMOTE_TIMEOUT_FLAG = 0x01, 0x20  # These are bits of `bit_flag`.
BUTTONS: tuple[str, ...] = get_args(Button)
MAX_FOOT_COUNTS = 4095

HalfWord: TypeAlias = Annotated[int, np.uint16]
HalfWords: TypeAlias = Annotated[NDArray[np.uint16], np.uint16]
Celsius: TypeAlias = Annotated[int, np.int8]


class MotorCommand(Record):
    mode: Byte
    q: Float32
    dq: Float32
    tau: Float32
    kp: Float32
    kd: Float32
    reserve: Annotated[Words, 3]


class LowCommand(Record):
    head: Annotated[Flags, 2]
    level_flag: Byte
    frame_reserve: Byte
    sn: Annotated[Words, 2]
    version: Annotated[Words, 2]
    bandwidth: HalfWord
    motors: Annotated[Records[MotorCommand], 20]
    battery: Annotated[Flags, 4]  # This stays zero, since it can switch the battery off.
    remote: Annotated[Flags, 40]
    led: Annotated[Flags, 4, 3]
    fan: Annotated[Flags, 2]
    gpio: Byte  # This stays zero, since it can cut the motors' power.
    reserve: Word
    crc: Word


class Imu(Record):
    quaternion: Annotated[Floats32, 4]
    gyroscope: Annotated[Floats32, 3]
    accelerometer: Annotated[Floats32, 3]
    rpy: Annotated[Floats32, 3]
    temperature: Celsius


class MotorState(Record):
    mode: Byte
    q: Float32
    dq: Float32
    ddq: Float32
    tau_est: Float32
    raw: Annotated[Floats32, 3]
    temperature: Celsius
    lost: Word
    fault_bits: Word
    link_rate: Word


class Battery(Record):
    version: Annotated[Flags, 2]
    status: Byte
    percent: Byte
    current_ma: Annotated[int, np.int32]
    cycles: HalfWord
    temperatures: Annotated[Flags, 4]
    cells_mv: Annotated[HalfWords, 15]


class Remote(Record):
    head: Annotated[Flags, 2]
    buttons: HalfWord
    sticks: Annotated[Floats32, 5]
    spare: Annotated[Flags, 16]


class LowState(Record):
    head: Annotated[Flags, 2]
    level_flag: Byte
    frame_reserve: Byte
    sn: Annotated[Words, 2]
    version: Annotated[Words, 2]
    bandwidth: HalfWord
    imu: Imu
    motors: Annotated[Records[MotorState], 20]
    battery: Battery
    foot_counts: Annotated[Integers16, 4]
    foot_force_est: Annotated[Integers16, 4]
    tick: Word
    remote: Remote
    bit_flag: Byte
    adc_reel: Float32
    temperatures: Annotated[Flags, 2]
    power_v: Float32
    power_a: Float32
    fan_frequency: Annotated[HalfWords, 4]
    reserve: Word
    crc: Word


class CdrForm:
    """Converts a struct whose first motor's `mode` lies at these offsets in CDR and in C."""

    def __init__(self, struct_bytes: int, cdr_mode: int, c_mode: int) -> None:
        self._struct_bytes, self._cdr_mode, self._c_mode = struct_bytes, cdr_mode, c_mode
        self._mode_and_padding = slice(c_mode, 2 * c_mode - cdr_mode)

    def pack(self, struct: bytes | bytearray) -> bytes:
        before, after = struct[: self._cdr_mode], struct[self._c_mode + 4 :]
        return b"".join((CDR_HEADER, before, struct[self._mode_and_padding], after))

    def unpack(self, cdr: bytes, struct: bytearray) -> bool:
        """Fill the struct, and say whether the bytes were such a message."""
        if len(cdr) != self._struct_bytes or cdr[:2] != CDR_HEADER[:2]:
            return False
        mode = len(CDR_HEADER) + self._cdr_mode
        struct[: self._cdr_mode] = cdr[len(CDR_HEADER) : mode]
        struct[self._c_mode] = cdr[mode]
        struct[self._c_mode + 4 :] = cdr[self._c_mode + 4 :]  # The header makes up for the lost padding.
        return True


COMMAND_CDR = CdrForm(LowCommand.layout.itemsize, cdr_mode=22, c_mode=24)
STATE_CDR = CdrForm(LowState.layout.itemsize, cdr_mode=77, c_mode=80)


def new_command(damping_nmsprad: float) -> Packet[LowCommand]:
    """Return a sealed command that only damps the joints."""
    packet = Packet(LowCommand)
    packet.fields.head[:], packet.fields.level_flag = HEAD, LOW_LEVEL
    motors = packet.fields.motors
    motors["mode"], motors["q"] = DRIVE_MODE, POSITION_STOP
    motors["kd"][JOINT_SLOTS] = damping_nmsprad
    seal(packet.words)
    return packet


def button_mask(button: str) -> int:
    return 1 << BUTTONS.index(button)


DAMPING_CDR = COMMAND_CDR.pack(new_command(DAMPING_NMSPRAD).data)


def remote_is_heard(state: LowState) -> bool:
    return any(state.remote.tobytes()) and not state.bit_flag & REMOTE_TIMEOUT_FLAG
