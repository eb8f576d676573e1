"""Times one command encoded and one state checked and decoded, beside `struct` and `zlib`.

python benchmarks/link.py [--json]
"""

import json
import struct
import sys
import time
import zlib

import numpy as np

from visloco.hw_backend import packets
from visloco.hw_backend.wiring import Wiring
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.records import SENSORS, STATE, blank

ROUNDS, CALLS = 200, 100
COMMAND = struct.Struct("<B3x" + 20 * "B3x5f" + "52x")
READING = struct.Struct("<B3x14f" + 20 * "B3x4fif" + "4fI40BI")
MIRROR = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def zlib_crc(data):
    """The quickest route in the standard library: its CRC-32 is this one seen in a mirror."""
    mirrored = np.frombuffer(data, "<u4").byteswap().tobytes().translate(MIRROR)
    return (zlib.crc32(mirrored) ^ 0xFFFFFFFF).to_bytes(4, "big").translate(MIRROR)


def measure():
    random = np.random.default_rng(0)
    wiring, sensors, state = Wiring(Laikago(address="127.0.0.1")), blank(SENSORS), blank(STATE)
    state["torque_nm"] = random.uniform(-18, 18, (4, 3))
    command, reading = packets.new_command(packets.SERVO), packets.Packet(packets.LOW_STATE)
    reading.words.view("<f4")[:] = random.normal(size=len(reading.words))
    packets.seal(reading.words)
    fields = [packets.LOW_LEVEL, *20 * [packets.SERVO, packets.POSITION_STOP, packets.VELOCITY_STOP, 0, 0, 0]]

    def ours():
        wiring.encode(state, command)
        assert packets.intact(reading.words)
        wiring.decode(reading, sensors)
        return command.data

    def peer():
        """It stops at a tuple, with no units, signs or limits."""
        fields[12:84:6] = state["torque_nm"].ravel().tolist()
        body = COMMAND.pack(*fields)
        assert zlib_crc(reading.data[:-4]) == reading.data[-4:]
        READING.unpack(reading.data)
        return body + zlib_crc(body)

    assert ours() == peer()
    pair_us = {"visloco": [], "struct": []}
    for _ in range(ROUNDS):
        for name, pair in (("visloco", ours), ("struct", peer)):
            start_ns = time.thread_time_ns()
            for _ in range(CALLS):
                pair()
            pair_us[name].append((time.thread_time_ns() - start_ns) / CALLS / 1000)
    return {name: round(float(np.median(times)), 2) for name, times in pair_us.items()}


if __name__ == "__main__":
    medians = measure()
    lines = (f"{name:8} {median:6.2f} µs a pair" for name, median in medians.items())
    print(json.dumps({"pair_us": medians}) if "--json" in sys.argv else "\n".join(lines))
