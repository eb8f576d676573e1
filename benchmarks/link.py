"""One command encoded and one state checked and decoded, beside `struct` and `zlib`."""

import struct
import zlib

import numpy as np
from figures import Figure, median_us

from visloco.hw_backend.laikago import packets
from visloco.hw_backend.laikago.wiring import Wiring
from visloco.hw_backend.link import datagram
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.record_types import blank
from visloco.runtime.records import Sensors, State
from visloco.runtime.robot.description import load_robot

REPEATS, CALLS = 200, 100
COMMAND = struct.Struct("<B3x" + 20 * "B3x5f" + "52x")
READING = struct.Struct("<B3x14f" + 20 * "B3x4fif" + "4fI40BI")
MIRROR = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def zlib_crc(data):
    """This is the standard library's quickest route, since its CRC-32 is this one seen in a mirror."""
    mirrored = np.frombuffer(data, "<u4").byteswap().tobytes().translate(MIRROR)
    return (zlib.crc32(mirrored) ^ 0xFFFFFFFF).to_bytes(4, "big").translate(MIRROR)


def packet_pair(options):
    random = np.random.default_rng(0)
    wiring, sensors, state = (
        Wiring(Laikago(address="127.0.0.1"), load_robot("laikago").record()),
        blank(Sensors),
        blank(State),
    )
    state.torque_nm = random.uniform(-18, 18, (4, 3))
    command, reading = packets.new_command(packets.SERVO), datagram.Packet(packets.LowState)
    reading.words.view("<f4")[:] = random.normal(size=len(reading.words))
    datagram.seal(reading.words)
    fields = [
        datagram.LOW_LEVEL,
        *20 * [packets.SERVO, datagram.POSITION_STOP, datagram.VELOCITY_STOP, 0, 0, 0],
    ]

    def ours():
        wiring.encode(state, command)
        assert datagram.intact(reading.words)
        wiring.decode(reading, sensors)
        return command.data

    def peer():
        """It stops at a tuple, with no units, signs or limits."""
        fields[12:84:6] = state.torque_nm.ravel().tolist()
        body = COMMAND.pack(*fields)
        assert zlib_crc(reading.data[:-4]) == reading.data[-4:]
        READING.unpack(reading.data)
        return body + zlib_crc(body)

    assert ours() == peer()
    times_us = median_us({"ours": (ours, CALLS), "peer": (peer, CALLS)}, REPEATS)
    beside = (Figure("`struct` and `zlib`", times_us["peer"], "µs"),)
    yield Figure(
        "One command encoded, one state checked and decoded", times_us["ours"], "µs", beside, at_most=20
    )
