"""The link against the emulated board, over real UDP but on a clock that the test turns."""

import socket
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from visloco.hw_backend.emulator.cable import Cable
from visloco.hw_backend.emulator.laikago import LOOPBACK, LaikagoBoard, free_port
from visloco.hw_backend.laikago import packets
from visloco.hw_backend.laikago.link import LaikagoLink
from visloco.hw_backend.link import datagram
from visloco.hw_backend.link.report import LATCHES
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.errors import VislocoError
from visloco.runtime.record_types import blank
from visloco.runtime.records import LegState, Sensors, State
from visloco.runtime.robot.description import load_robot

TORQUE_NM = np.arange(1.0, 13.0).reshape(4, 3)
ROBOT = load_robot("laikago").record()
ODD_BUILD = {
    "gyro_unit": "rad/s",
    "quaternion_order": "xyzw",
    "imu_axes": ("y", "-z", "-x"),
    "accel_sign": -1,
    "joint_signs": ((-1, 1, 1), (1, -1, 1), (1, 1, -1), (-1, -1, -1)),
    "joint_offsets_rad": ((0.1, 0.2, 0.3),) * 4,
    "tick_unit": "us",
    "foot_force_scale": 0.5,
    "foot_force_zero_n": (1, 2, 3, 4),
    "estop_byte": 2,
    "estop_mask": 0x20,
}


class Rig:
    """It also stands in for the `time` module: the board works while the link sleeps."""

    time = staticmethod(time.time)

    def __init__(self, **build):
        self.now_s, self.silent, self.applied = 1000.0, False, []
        self.board = LaikagoBoard(Laikago(address=LOOPBACK, **build), Cable())
        self.settings = Laikago(address=LOOPBACK, port=self.board.port, local_port=free_port(), **build)
        self.robot, self.sensors, self.state = blank(Sensors), blank(Sensors), blank(State)
        self.state["torque_nm"] = TORQUE_NM
        self.reports = []

    def monotonic(self):
        return self.now_s

    def sleep(self, duration_s):
        for _ in range(round(duration_s / 0.002)):
            self.applied.append(self.board.torque_nm(self.now_s))
            self.now_s += 0.002
            if not self.silent:
                self.board.report(self.robot, self.now_s)

    def tick(self, count=1, drive=True):
        for _ in range(count):
            self.link.wait()
            self.link.read(self.sensors)
            self.link.drive(self.state) if drive else self.link.brake()

    def start_driving(self):
        self.tick(3, drive=False)
        self.tick(3)
        assert self.driven()

    def driven(self):
        return np.array_equal(self.board.torque_nm(self.now_s), TORQUE_NM)

    def inject(self, data):
        self.board._socket.sendto(data, (LOOPBACK, self.settings.local_port))

    def inject_state(self, **fields):
        for name, value in fields.items():
            self.board.state.fields[name] = value
        datagram.seal(self.board.state.words)
        self.inject(self.board.state.data)

    @property
    def counters(self):
        return self.link.port.counters


@pytest.fixture
def rig(request, monkeypatch):
    rig = Rig(**getattr(request, "param", {}))
    for module in ("hw_backend.link.supervision", "hw_backend.laikago.port", "runtime.daemon.pacer"):
        monkeypatch.setattr(f"visloco.{module}.time", rig)
    rig.link = LaikagoLink(rig.settings, ROBOT, rig.reports.append)
    with closing(rig.board), closing(rig.link):
        yield rig


@pytest.mark.parametrize("rig", [{}, ODD_BUILD], indirect=True)
def test_readings_and_torques_cross_unchanged_however_the_robot_is_built(rig):
    random = np.random.default_rng(0)
    names = [name for name in Sensors.layout.names if rig.robot[name].shape]
    for name in names:
        rig.robot[name] = random.uniform(-0.5, 0.5, rig.robot[name].shape)
    rig.start_driving()
    for name in names:
        assert rig.sensors[name] == pytest.approx(rig.robot[name], abs=1e-5), name
    assert not rig.sensors["estop"]
    rig.robot["estop"] = True
    rig.tick()
    assert rig.sensors["estop"]


def test_it_sends_500_commands_a_second(rig):
    rig.start_driving()
    before = rig.board.counters["commands"], rig.now_s
    rig.tick(250)
    assert rig.driven()
    assert (rig.board.counters["commands"] - before[0], rig.now_s - before[1]) == pytest.approx((500, 1.0))


def test_it_starts_with_the_brake_latched(rig):
    rig.tick(10)
    assert rig.board.counters["commands"] > 10
    assert all(torque is None for torque in rig.applied)
    assert rig.sensors["brake_latched"]


def stall(rig, duration_s):
    rig.sleep(duration_s)


def silence(rig, duration_s):
    rig.silent = True
    rig.tick(round(duration_s / 0.004))
    rig.silent = False


def lose_commands(rig, duration_s):
    rig.board.inbound.cable = Cable(loss=1)
    rig.tick(round(duration_s / 0.004))
    rig.board.inbound.cable = Cable()


@pytest.mark.parametrize(
    ("gap", "cause"), [(stall, "send_gaps"), (silence, "state_gaps"), (lose_commands, "board_brakes")]
)
def test_a_gap_latches_the_brake_until_the_controller_has_braked(rig, gap, cause):
    rig.start_driving()
    gap(rig, 0.020)
    rig.tick(3)
    assert rig.driven()
    assert not rig.sensors["brake_latched"]

    gap(rig, 0.036)
    rig.applied.clear()
    rig.tick(50)
    assert all(torque is None for torque in rig.applied)
    assert rig.sensors["brake_latched"]
    assert {name: rig.counters[name] for name in LATCHES} == dict.fromkeys(LATCHES, 0) | {cause: 1}
    assert rig.board.counters["resumptions"] == 0

    rig.start_driving()
    assert not rig.sensors["brake_latched"]


def test_a_stall_between_reading_and_driving_sends_no_stale_torque(rig):
    rig.start_driving()
    rig.link.wait()
    rig.link.read(rig.sensors)
    rig.sleep(0.030)
    rig.link.drive(rig.state)
    assert not rig.driven()


def test_a_gap_while_passive_is_no_fault(rig):
    rig.tick(3, drive=False)
    rig.sleep(0.1)
    rig.tick(drive=False)
    assert not rig.sensors["brake_latched"]
    assert not any(rig.counters[name] for name in LATCHES)


def test_a_torque_is_repeated_for_10_ms_at_most(rig):
    rig.start_driving()
    before = rig.counters["commands"]
    for _ in range(20):
        rig.link.wait()
    assert 1 <= rig.counters["commands"] - before <= 3
    assert not rig.driven()


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_a_torque_that_is_not_finite_never_leaves(rig, poison):
    rig.start_driving()
    rig.state["torque_nm"][2, 1] = poison
    rig.tick(2)
    assert (rig.board.command.fields["motors"]["mode"][1:13] == packets.BRAKE).all()
    assert rig.sensors["brake_latched"]


def test_closing_brakes_at_once(rig):
    rig.start_driving()
    rig.link.close()
    assert not rig.driven()


def test_a_bad_cable_is_ridden_out_and_counted(rig):
    rig.start_driving()
    rig.board.inbound.cable = rig.board.outbound.cable = Cable(loss=0.02, corruption=0.01, delay_s=0.002)
    rig.applied.clear()
    rig.tick(1000)
    assert all(np.array_equal(torque, TORQUE_NM) for torque in rig.applied)
    assert 8 < rig.counters["bad_crc"] < 40
    assert 8 < rig.board.counters["bad_commands"] < 40
    assert 20 < rig.board.counters["states"] - rig.counters["states"] - rig.counters["bad_crc"] < 70
    assert rig.reports[-1].counters["bad_crc"] > 8


def test_it_drains_to_the_newest_sound_state_across_the_ticks_wrap(rig):
    rig.link.brake()
    for tick, force in [(2**32 - 3, 1), (2**32 - 1, 2), (1, 3), (2**32 - 2, 4), (1, 5)]:
        rig.inject_state(tick=tick, foot_force=force)
    rig.inject(bytes(684 * [255]))
    rig.inject(rig.board.state.data + b"\0")
    rig.inject(b"")
    rig.link.read(rig.sensors)
    assert rig.sensors["foot_force_n"][0] == 3
    expected = {"states": 3, "out_of_order": 1, "frozen_tick": 1, "bad_crc": 1, "bad_length": 2}
    assert expected.items() <= rig.counters.items()


def test_a_board_that_has_restarted_is_heard_again(rig):
    rig.start_driving()
    silence(rig, 0.1)
    rig.inject_state(tick=5, foot_force=9)
    rig.link.read(rig.sensors)
    assert rig.sensors["foot_force_n"][0] == 9
    assert rig.sensors["brake_latched"]


@pytest.mark.parametrize(
    ("send", "cause"),
    [
        (lambda rig: None, "is silent"),
        (lambda rig: rig.inject_state(), "tick frozen"),
        (lambda rig: rig.inject(bytes(771)), "an A1"),
        (lambda rig: rig.inject(bytes(300)), "wrong length"),
        (lambda rig: rig.inject(bytes(684)), "CRC"),
        (lambda rig: rig.inject_state(level=0), "high-level"),
    ],
)
def test_time_stands_still_without_sound_states_and_the_cause_is_named(rig, send, cause):
    rig.start_driving()
    assert rig.link.problem() is None
    last_s, rig.silent = float(rig.sensors["time_s"]), True
    for _ in range(60):
        send(rig)
        rig.tick()
    assert rig.sensors["time_s"] == last_s
    assert not rig.driven()
    assert cause in rig.link.problem()
    assert f"127.0.0.1:{rig.board.port}" in rig.reports[-1].problem


def test_a_robot_switched_on_late_is_found(rig):
    port = rig.board.port
    rig.board.close()
    for _ in range(3):
        rig.now_s += 0.6
        rig.link.read(rig.sensors)
        rig.link.brake()
    assert "silent" in rig.link.problem()
    rig.board = LaikagoBoard(rig.settings, Cable(), port=port)
    with closing(rig.board):
        rig.start_driving()


def test_only_the_board_is_listened_to(rig):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        datagram.seal(rig.board.state.words)
        other.sendto(rig.board.state.data, (LOOPBACK, rig.settings.local_port))
    rig.link.read(rig.sensors)
    assert rig.counters["states"] == 0


def test_a_second_link_is_refused(rig):
    with pytest.raises(VislocoError, match="stop the other program"):
        LaikagoLink(rig.settings, ROBOT)


@settings(deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.binary(max_size=2000) | st.binary(min_size=684, max_size=684))
def test_noise_never_becomes_a_reading(rig, data):
    rig.inject(data)
    rig.link.read(rig.sensors)
    assert rig.sensors.tobytes() == bytes(Sensors.layout.itemsize)


def test_feet_are_zeroed_in_the_air_and_nowhere_else(rig):
    rig.robot["foot_force_n"] = [30, 30, 30, np.nan]
    rig.state["leg_state"] = [LegState.SWING, LegState.STANCE, LegState.SWING, LegState.SWING]
    rig.state["phase"] = [0.3, 0.3, 0.9, 0.3]
    rig.start_driving()
    rig.tick(80)
    rig.robot["foot_force_n"] = 130
    rig.tick()
    assert rig.sensors["foot_force_n"] == pytest.approx([100, 130, 130, 130], abs=0.5)


def test_a_foot_that_reads_a_pull_is_zeroed_even_in_stance(rig):
    rig.robot["foot_force_n"] = [-80, 0, 0, 0]
    rig.start_driving()
    rig.tick(80)
    assert rig.sensors["foot_force_n"][0] > -21


def test_a_backlog_keeps_its_true_age():
    with closing(LaikagoBoard(Laikago(address=LOOPBACK), Cable())) as board:
        settings = Laikago(address=LOOPBACK, port=board.port, local_port=free_port())
        with closing(LaikagoLink(settings, ROBOT)) as link:
            sensors = blank(Sensors)
            link.brake()
            time.sleep(0.05)  # the kernel begins to stamp a moment after it is asked to
            board.torque_nm(0.0)
            board.report(blank(Sensors), 0.0)
            time.sleep(0.2)
            link.read(sensors)
            assert 0.19 < time.monotonic() - sensors["time_s"] < 60
