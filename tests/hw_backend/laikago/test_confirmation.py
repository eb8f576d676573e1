import pytest

from visloco.hw_backend.laikago.identity import identify
from visloco.hw_backend.link.confirmation import confirm, why_unconfirmed, withdraw
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.errors import InputError
from visloco.runtime.toml_file import validate


@pytest.fixture
def settings(tmp_path):
    return Laikago(address="127.0.0.1", confirmation=tmp_path / "new" / "confirmed.json")


def test_a_confirmation_holds_for_one_robot_until_it_is_withdrawn(settings):
    robot = identify(settings, emulated=False)
    assert "visloco doctor --suspended" in why_unconfirmed(settings, robot)
    confirm(settings, robot)
    assert why_unconfirmed(settings, robot) is None
    assert why_unconfirmed(settings, identify(Laikago(address="127.0.0.2"), emulated=False))
    withdraw(settings, robot)
    assert why_unconfirmed(settings, robot)


def test_the_emulator_neither_confirms_nor_displaces_a_real_robot(settings):
    robot, emulator = identify(settings, emulated=False), identify(settings, emulated=True)
    confirm(settings, emulator)
    assert why_unconfirmed(settings, robot)
    confirm(settings, robot)
    confirm(settings, emulator)
    assert why_unconfirmed(settings, robot) is None


def test_two_robots_at_one_address_differ_by_their_mac(settings, tmp_path, monkeypatch):
    monkeypatch.setattr("visloco.hw_backend.laikago.identity.NEIGHBOURS", table := tmp_path / "arp")
    identities = set()
    for mac in ("02:00:00:00:00:01", "02:00:00:00:00:02"):
        table.write_text(f"IP address HW type Flags HW address Mask Device\n127.0.0.1 0x1 0x2 {mac} * eth0\n")
        identities.add(identify(settings, emulated=False))
    assert len(identities) == 2


@pytest.mark.parametrize(
    "change",
    [
        {"gyro_unit": "rad/s"},
        {"quaternion_order": "xyzw"},
        {"imu_axes": ("-x", "-y", "z")},
        {"accel_sign": -1},
        {"joint_signs": ((1, 1, -1),) * 4},
        {"joint_offsets_rad": ((0.0, 0.1, 0.0),) * 4},
        {"estop_byte": 2},
        {"estop_mask": 4},
    ],
)
def test_a_changed_fact_voids_it(settings, change):
    confirm(settings, "robot")
    assert why_unconfirmed(settings.model_copy(update={"foot_force_scale": 2}), "robot") is None
    assert f"{next(iter(change))} has changed" in why_unconfirmed(settings.model_copy(update=change), "robot")


@pytest.mark.parametrize("text", ["", "{", '{"version": 2, "robots": {}}', "[" * 100_000])
def test_an_unreadable_file_confirms_nothing_and_is_kept(settings, text):
    settings.confirmation.parent.mkdir()
    settings.confirmation.write_text(text)
    assert str(settings.confirmation) in why_unconfirmed(settings, "robot")
    with pytest.raises(InputError):
        confirm(settings, "robot")
    assert settings.confirmation.read_text() == text


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({}, "address is required"),
        ({"address": "laikago.local"}, "IPv4"),
        ({"address": "0.0.0.0"}, "one robot"),
        ({"address": "127.0.0.1", "imu_axes": ["x", "y", "-z"]}, "right-handed"),
        ({"address": "127.0.0.1", "imu_axes": ["x", "x", "z"]}, "right-handed"),
        ({"address": "127.0.0.1", "confirmation": "here.json"}, "whole path"),
        ({"address": "127.0.0.1", "estop_mask": 0}, "1 to 255"),
    ],
)
def test_bad_link_settings_are_named(table, cause):
    with pytest.raises(InputError, match=cause):
        validate(table, Laikago)


def test_a_file_of_the_first_release_still_confirms_its_robot(settings):
    settings.confirmation.parent.mkdir()
    settings.confirmation.write_text(
        '{"version":1,"robots":{"the robot at 127.0.0.1":{"gyro_unit":"deg/s","quaternion_order":"wxyz",'
        '"imu_axes":["x","y","z"],"accel_sign":1,"joint_signs":[[1,1,1],[1,1,1],[1,1,1],[1,1,1]],'
        '"joint_offsets_rad":[[0.0,0.0,0.0],[0.0,0.0,0.0],[0.0,0.0,0.0],[0.0,0.0,0.0]],'
        '"estop_byte":3,"estop_mask":2}}}\n'
    )
    assert why_unconfirmed(settings, identify(settings, emulated=False)) is None
