import json
import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visloco.hw_backend.laikago import packets
from visloco.hw_backend.laikago.packets import LowCommand, LowState
from visloco.hw_backend.laikago.wiring import Wiring
from visloco.hw_backend.link import datagram
from visloco.hw_backend.link.datagram import Packet
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.record_types import blank
from visloco.runtime.records import Sensors, State
from visloco.runtime.robot.description import load_robot

GOLDEN = Path(__file__).parents[4] / "shared/data/laikago-packets.json"
PLAIN = Laikago(address="127.0.0.1")
ROBOT = load_robot("laikago").record()
MOTOR_NAMES = {
    "LowCmd": ("mode", "position", "velocity", "positionStiffness", "velocityStiffness", "torque"),
    "LowState": ("mode", "position", "velocity", "torque", "temperature", "iReserve", "fReserve"),
}


@pytest.fixture(scope="module")
def golden():
    if not GOLDEN.exists():
        pytest.skip("no golden packets beside the repository")
    return json.loads(GOLDEN.read_text())


def bitwise_crc(words):
    crc = 0xFFFFFFFF
    for word in words:
        crc ^= word
        for _ in range(32):
            crc = (crc << 1) ^ (0x104C11DB7 if crc >> 31 else 0)
    return crc


def from_fields(kind, fields):
    motors = fields["motorCmd" if kind == "LowCmd" else "motorState"]
    values = {
        "level": fields["levelFlag"],
        "motors": [tuple(motor[name] for name in MOTOR_NAMES[kind]) for motor in motors],
        "remote": fields["wirelessRemote"],
    }
    if kind == "LowCmd":
        values["led"] = fields["led"]
    else:
        imu = fields["imu"]
        values |= {name: imu[name] for name in ("quaternion", "gyroscope", "acceleration")}
        values |= {"rpy_deg": imu["rpy"], "temperature": imu["temp"]}
        values |= {"foot_force": fields["footForce"], "tick": fields["tick"]}
    packet = Packet(LowCommand if kind == "LowCmd" else LowState)
    for name, value in values.items():
        if name != "motors":
            packet.fields[name] = value
    for name, column in zip(
        packet.fields["motors"].dtype.names, zip(*values["motors"], strict=True), strict=True
    ):
        packet.fields["motors"][name] = column
    datagram.seal(packet.words)
    return packet


def test_every_golden_packet_is_read_and_written_exactly(golden):
    assert len(golden["vectors"]) == 9
    for vector in golden["vectors"]:
        built = from_fields(vector["type"], vector["fields"])
        received = Packet(type(built.fields))
        received.data[:] = bytes.fromhex(vector["hex"])
        assert datagram.intact(received.words)
        for name in set(built.fields.dtype.names) - {"crc"}:
            assert np.array_equal(received.fields[name], built.fields[name]), (vector["name"], name)
        assert (built.data == received.data) == (vector["name"] != "state_nonzero_padding")


def test_golden_crcs(golden):
    for vector in golden["crc_vectors"]:
        words = np.frombuffer(bytearray.fromhex(vector["hex"]), "<u4")
        assert datagram.checksum(words) == vector["crc"]


def test_what_the_link_sends_is_the_vendors_own_bytes(golden):
    vectors = {vector["name"]: vector for vector in golden["vectors"]}
    packet, state = packets.new_command(packets.SERVO), blank(State)
    assert packet.data.hex() == vectors["cmd_sdk_default"]["hex"]
    motors = vectors["cmd_pure_torque"]["fields"]["motorCmd"][1:13]
    state["torque_nm"] = np.reshape([motor["torque"] for motor in motors], (4, 3))
    assert Wiring(PLAIN, ROBOT).encode(state, packet)
    assert packet.data.hex() == vectors["cmd_pure_torque"]["hex"]


def test_golden_a1_states_have_the_length_that_we_recognise(golden):
    sizes = {each["size"] for each in golden["vectors_legged_sdk_v3_2"] if each["type"] == "LowState"}
    assert sizes == {packets.A1_STATE_BYTES}


@settings(deadline=None, derandomize=True, max_examples=50)
@given(st.lists(st.integers(0, 2**32 - 1), min_size=1, max_size=171))
def test_the_crc_agrees_with_long_division(words):
    assert datagram.checksum(np.array(words, np.uint32)) == bitwise_crc(words)


def test_any_flipped_bit_is_noticed():
    packet = packets.new_command(packets.SERVO)
    for bit in range(8 * len(packet.data)):
        packet.data[bit // 8] ^= 1 << bit % 8
        assert not datagram.intact(packet.words)
        packet.data[bit // 8] ^= 1 << bit % 8
    assert datagram.intact(packet.words)


def test_a_command_is_pure_torque_in_slots_1_to_12_within_the_limits():
    packet, state = packets.new_command(packets.SERVO), blank(State)
    state["torque_nm"] = [[1, 2, 3], [4, 5, 6], [7, 8, 9], [-100, 100, -100]]
    Wiring(PLAIN.model_copy(update={"joint_signs": ((1, -1, 1),) + ((1, 1, 1),) * 3}), ROBOT).encode(
        state, packet
    )
    torques = [0, 1, -2, 3, 4, 5, 6, 7, 8, 9, -18.954, 40, -40] + [0] * 7
    body = b"\xff\0\0\0" + b"".join(struct.pack("<B3x5f", 10, 2.146e9, 16000, 0, 0, t) for t in torques)
    body += bytes(52)
    assert packet.data == body + struct.pack("<I", bitwise_crc(struct.unpack("<134I", body)))


def test_a_state_is_read_from_the_documented_offsets():
    packet, sensors = Packet(LowState), blank(Sensors)
    struct.pack_into("<10f", packet.data, 4, 0.5, 0.1, 0.2, 0.3, 180, -90, 0, 1, 2, 9)
    for slot in range(20):
        struct.pack_into("<B3x4f", packet.data, 60 + 28 * slot, 10, slot, 2 * slot, 3 * slot, 4 * slot)
    struct.pack_into("<4fI4B", packet.data, 620, 10, 20, 30, 40, 7, 0, 0, 0, 2)
    assert len(packet.data) == 684
    assert not Wiring(PLAIN, ROBOT).decode(packet, sensors)
    assert sensors["quaternion"] == pytest.approx([0.5, 0.1, 0.2, 0.3])
    assert sensors["gyro_body_radps"] == pytest.approx([np.pi, -np.pi / 2, 0])
    assert sensors["accel_body_mps2"].tolist() == [1, 2, 9]
    for times, name in enumerate(("joint_rad", "joint_radps", "joint_torque_nm", "motor_temperature_c"), 1):
        assert sensors[name].ravel().tolist() == [times * slot for slot in range(1, 13)]
    assert sensors["foot_force_n"].tolist() == [10, 20, 30, 40]
    assert sensors["estop"]
