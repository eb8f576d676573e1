"""The datagrams of Unitree's `laikago_sdk` 1.x.

They are little-endian C structs. x86 and ARM lay records out alike, so each is sent as it lies in memory.
"""

from typing import Annotated

import numpy as np

from visloco.hw_backend.link.datagram import (
    LOW_LEVEL,
    POSITION_STOP,
    VELOCITY_STOP,
    Byte,
    Float32,
    Packet,
    Word,
    seal,
)
from visloco.runtime.record_types import Flags, Floats32, Record, Records

SERVO, BRAKE = 0x0A, 0x00
FIRST_JOINT_SLOT = 1
JOINT_SLOTS = slice(FIRST_JOINT_SLOT, FIRST_JOINT_SLOT + 12)
BOARD_TIMEOUT_S = 0.030  # The board brakes after this long without a command, but only until the next.
TICK_S = {"ms": 1e-3, "us": 1e-6}
TICK_WRAP = 2**32
A1_STATE_BYTES = 771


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


def new_command(mode: int) -> Packet[LowCommand]:
    """Return a sealed command with no gain and no torque. Only the slots that have a joint take `mode`."""
    packet = Packet(LowCommand)
    packet.fields.level = LOW_LEVEL
    motors = packet.fields.motors
    motors["mode"], motors["position"], motors["velocity"] = SERVO, POSITION_STOP, VELOCITY_STOP
    motors["mode"][JOINT_SLOTS] = mode
    seal(packet.words)
    return packet
