"""The Go2's packets, against the vendor's and against Cyclone DDS's own encoder. Nothing here opens DDS."""

import json
from pathlib import Path

import numpy as np
import pytest

from visloco.hw_backend.go2 import messages, packets, services
from visloco.hw_backend.go2.packets import COMMAND_CDR, STATE_CDR, LowCommand, LowState
from visloco.hw_backend.go2.wiring import Wiring
from visloco.hw_backend.link.datagram import Packet, checksum, intact, seal
from visloco.runtime.config.go2 import Go2
from visloco.runtime.config.load import load_settings
from visloco.runtime.errors import InputError
from visloco.runtime.record_types import blank
from visloco.runtime.records import Sensors, State
from visloco.runtime.robot.description import load_robot

GOLDEN = Path(__file__).parents[3] / "shared/data/unitree"


def golden(name):
    if not GOLDEN.exists():
        pytest.skip("the vendor's packets are not here")
    packet = json.loads((GOLDEN / f"go2_{name}.json").read_text())
    return packet, bytes.fromhex(packet["cdr_hex"])


def new_wiring(**settings):
    return Wiring(Go2(interface="lo", **settings), load_robot("go2").record())


def leaves(value):
    """Every number of a message or a struct, in order."""
    if hasattr(value, "__dataclass_fields__"):
        value = [getattr(value, name) for name in value.__dataclass_fields__]
    if isinstance(value, np.void | np.ndarray):
        value = value.tolist()
    return [leaf for part in value for leaf in leaves(part)] if hasattr(value, "__len__") else [value]


def randomise(struct, random):
    for name in struct.dtype.names:
        if struct[name].dtype.names:
            randomise(struct[name], random)
        else:
            struct[name] = random.integers(0, 128, struct[name].shape)


@pytest.mark.parametrize(
    ("kind", "digest"),
    [(messages.LowCmd, "832876ceec9737d69f6ed62a3f63"), (messages.LowState, "853a99e23d0daa1610b65c526b40")],
)
def test_the_types_have_the_hashes_of_the_vendor_s_headers(kind, digest):
    assert kind.__idl__.get_type_info().minimal.typeid_with_size.type_id.equivalence_hash.hex() == digest


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("record", "form", "kind"),
    [(LowCommand, COMMAND_CDR, messages.LowCmd), (LowState, STATE_CDR, messages.LowState)],
)
def test_the_quick_path_agrees_with_cyclone_s_encoder(record, form, kind, seed):
    packet, received = Packet(record), Packet(record)
    randomise(np.frombuffer(packet.data, record.layout), np.random.default_rng(seed))
    seal(packet.words)
    message = kind.deserialize(form.pack(packet.data))
    assert services.to_cdr(message) == form.pack(packet.data)
    ours, theirs = leaves(packet.fields), leaves(message)
    # The two differ only in how they see the remote's 40 bytes.
    assert (ours[:300], ours[-12:]) == (theirs[:300], theirs[-12:])
    assert form.unpack(services.to_cdr(message), received.data)
    assert received.data == packet.data
    assert intact(received.words)
    assert not form.unpack(services.to_cdr(message)[:-4], received.data)


def test_a_command_is_the_vendor_s_byte_for_byte():
    vendor, cdr = golden("lowcmd")
    packet = packets.new_command(0.0)
    for name in ("mode", "q", "dq", "tau", "kp", "kd"):
        packet.fields.motors[name] = [motor[name] for motor in vendor["fields"]["motor_cmd"]]
    seal(packet.words)
    assert COMMAND_CDR.pack(packet.data) == cdr


def test_the_vendor_s_state_is_read():
    vendor, cdr = golden("lowstate")
    packet, sensors, fields = Packet(LowState), blank(Sensors), vendor["fields"]
    assert STATE_CDR.unpack(cdr, packet.data)
    assert checksum(packet.words[:-1]) == vendor["crc"]
    new_wiring().decode(packet.fields, sensors, 0.004)
    for ours, theirs in (
        ("joint_rad", "q"),
        ("joint_torque_nm", "tau_est"),
        ("motor_temperature_c", "temperature"),
    ):
        assert sensors[ours].ravel().tolist() == [motor[theirs] for motor in fields["motor_state"][:12]]
    assert sensors.quaternion.tolist() == fields["imu_state"]["quaternion"]
    assert packet.fields.foot_counts.tolist() == fields["foot_force"]
    assert (sensors.battery_percent, sensors.battery_v, sensors.estop) == (87, 28.5, True)


def test_a_request_and_an_answer_are_the_vendor_s():
    assert services.request_cdr(123456789, services.RELEASE_MODE, {}) == golden("release_request")[1]
    cdr = golden("check_response")[1]
    assert services.identity_of(cdr) == (123456789, services.CHECK_MODE)
    assert services.mode_name(services.Answer(0, messages.Response.deserialize(cdr).data)) == "normal"


@pytest.mark.parametrize(
    "answer", [(7001, '{"name": ""}'), (0, ""), (0, "[]"), (0, "{}"), (0, '{"name": null}')]
)
def test_only_a_sound_answer_says_that_the_built_in_controller_is_off(answer):
    assert services.mode_name(services.Answer(*answer)) is None


def test_a_command_has_bounded_torques_and_never_cuts_the_power():
    wiring, state, command = new_wiring(), blank(State), packets.new_command(0.5)
    reading = Packet(LowState).fields
    reading.motors["dq"][:2] = np.nan, 1.5
    wiring.decode(reading, blank(Sensors), 0.004)
    state.torque_nm[0] = 1e9, -1e9, 3.0
    assert wiring.encode(state, command)
    sent = messages.LowCmd.deserialize(COMMAND_CDR.pack(command.data))
    assert [(motor.tau, motor.dq) for motor in sent.motor_cmd[:3]] == [
        pytest.approx(pair) for pair in ((23.7, 0), (-23.7, 1.5), (3, 0))
    ]
    assert (sent.gpio, sent.bms_cmd.off, intact(command.words)) == (0, 0, True)
    state.torque_nm[3, 2] = np.nan
    assert not wiring.encode(state, command)


def test_an_empty_battery_is_not_taken_for_an_absent_one():
    wiring, reading, sensors = new_wiring(), Packet(LowState).fields, blank(Sensors)
    wiring.decode(reading, sensors, 0.004)
    assert sensors.battery_percent == 0
    reading.battery.cells_mv[:8] = 3000
    wiring.decode(reading, sensors, 0.004)
    assert sensors.battery_percent == 1


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("", "go2.interface is required"),
        ('interface = "192.168.123.161"', "not the name of a network interface"),
        ("""interface = 'a"/><b'""", "not the name of a network interface"),
        ('interface = "lo"\ndomain = 300', "go2.domain"),
        ('interface = "lo"\nestop_button = "Z"', "go2.estop_button"),
    ],
)
def test_bad_settings_are_named(tmp_path, table, cause):
    (tmp_path / "go2.toml").write_text(f'robot = "go2"\n[go2]\n{table}')
    with pytest.raises(InputError, match=cause):
        load_settings(tmp_path / "go2.toml")
