"""The checks on a hanging robot, against the emulator, on a clock that runs as fast as the physics."""

import re
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest

from visloco.hw_backend.doctor import prompts
from visloco.hw_backend.doctor.bring_up import check_suspended
from visloco.hw_backend.doctor.delay_check import check_delay
from visloco.hw_backend.doctor.joint_checks import check_joints
from visloco.hw_backend.doctor.laikago.foot_checks import check_feet
from visloco.hw_backend.doctor.laikago.imu_checks import check_imu
from visloco.hw_backend.doctor.laikago.link_checks import check_link, check_remote
from visloco.hw_backend.doctor.laikago.timeout_check import check_timeout
from visloco.hw_backend.doctor.laikago.under_test import LaikagoUnderTest
from visloco.hw_backend.doctor.motor_checks import check_torques, check_trot
from visloco.hw_backend.emulator.cable import Cable
from visloco.hw_backend.emulator.emulator import Emulator
from visloco.hw_backend.emulator.laikago import LOOPBACK, LaikagoBoard
from visloco.hw_backend.link import datagram
from visloco.hw_backend.link.confirmation import why_unconfirmed
from visloco.runtime.config import Settings
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.errors import VislocoError
from visloco.runtime.faults import MAX_DELAY_S
from visloco.runtime.robot.description import load_robot
from visloco.runtime.robot.kinematics import leg_points
from visloco.runtime.toml_file import tomllib
from visloco.runtime.vectors import Vec
from visloco.sim_backend.injection.robot_faults import kill_motor
from visloco.sim_backend.terrain.generators import make_course
from visloco.sim_backend.world import World


class Bench:
    """It is the `time` module and the operator too. The doctor starts from the default settings."""

    time = staticmethod(time.time)

    def __init__(self, stack, seed, build):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        robot = Settings(laikago=Laikago(address=LOOPBACK, **build))
        world = stack.enter_context(World(make_course("flat", 0), seed, robot, suspended=True))
        board = stack.enter_context(closing(LaikagoBoard(robot.laikago, Cable(), seed)))
        emulator = Emulator(world, board, robot, seed, folder, suspended=True)
        self.emulator = stack.enter_context(closing(emulator))
        emulator._cameras = []
        where = emulator.settings.laikago.model_dump(
            include={"address", "port", "local_port", "confirmation"}
        )
        self.settings = Laikago(**where)
        self.now_s, self.most_nm, self.refused = 1000.0, 0.0, "nothing"

    def monotonic(self):
        return self.now_s

    def sleep(self, duration_s):
        for _ in range(round(duration_s / 0.002)):
            self.now_s += 0.002
            self.emulator.step(self.now_s)
            self.most_nm = max(
                self.most_nm, np.abs(self.emulator.board.command.fields["motors"]["torque"]).max()
            )

    def use(self, cable):
        self.emulator.board.inbound.cable = self.emulator.board.outbound.cable = cable

    def tell(self, text):
        pass

    def agrees(self, question):
        return self.refused not in question

    def is_ready(self):
        return True

    def run(self, check):
        with closing(LaikagoUnderTest(self.settings, self.emulator.world.robot, self)) as robot:
            robot.run(0.1)
            found = check(robot)
            return {each.name: each for each in ([found] if isinstance(found, tuple) else found)}

    def mend(self, finding):
        """Do as the finding says."""
        assert not finding.ok
        lines = re.findall(r'\w+ = (?:\[.*?\](?= under)|[-"\w./]+)', finding.text)
        self.settings = Laikago(**self.settings.model_dump() | tomllib.loads("\n".join(lines)))

    @property
    def confirmed(self):
        return why_unconfirmed(self.settings, "the emulator") is None


@pytest.fixture
def hang(monkeypatch):
    with ExitStack() as stack:

        def hang(seed=0, **build):
            bench = Bench(stack, seed, build)
            for module in ("hw_backend.link.supervision", "hw_backend.laikago.port", "runtime.daemon.pacer"):
                monkeypatch.setattr(f"visloco.{module}.time", bench)
            return bench

        yield hang


def test_a_sound_robot_passes_gently_and_is_confirmed(hang):
    bench = hang()
    found = bench.run(check_link) | bench.run(check_suspended)
    assert [each for each in found.values() if not each.ok] == []
    assert {"link", "IMU", "joint signs", "remote", "delay", "timeout", "foot forces", "trot"} <= set(found)
    assert bench.confirmed
    assert 0 < bench.most_nm <= 8.0


def test_a_failure_withdraws_the_confirmation_and_powers_no_motor(hang):
    bench = hang(gyro_unit="rad/s")
    bench.emulator.board.confirm(bench.emulator.settings)
    assert not bench.run(check_suspended)["IMU"].ok
    assert why_unconfirmed(bench.emulator.settings.laikago, "the emulator")
    assert bench.most_nm == 0


def test_no_motor_is_powered_without_consent(hang):
    bench = hang()
    bench.refused = "twitch"
    assert not bench.run(check_suspended)["confirmation"].ok
    assert (bench.most_nm, bench.confirmed) == (0, False)


@pytest.mark.parametrize(
    "build",
    [
        {"gyro_unit": "rad/s"},
        {"quaternion_order": "xyzw"},
        {"accel_sign": -1},
        {"imu_axes": ("-x", "-y", "z")},
        {"imu_axes": ("y", "-z", "-x"), "gyro_unit": "rad/s", "quaternion_order": "xyzw"},
    ],
)
def test_it_names_the_imus_true_settings(hang, build):
    bench = hang(1, **build)
    bench.mend(bench.run(check_imu)["IMU"])
    assert bench.settings == bench.emulator.settings.laikago


def test_it_names_the_true_joint_signs_and_then_the_zeros(hang):
    signs, offsets_rad = ((-1, 1, 1), (1, 1, 1), (1, -1, 1), (1, 1, -1)), ((0, 0.6, -0.5),) + ((0, 0, 0),) * 3
    bench = hang(joint_signs=signs, joint_offsets_rad=offsets_rad)
    bench.mend(bench.run(check_joints)["joint signs"])
    assert bench.settings.joint_signs == signs
    bench.mend(bench.run(check_joints)["joint zeros"])
    assert np.allclose(bench.settings.joint_offsets_rad, offsets_rad, atol=0.015)


def test_it_names_the_true_tick_unit_and_button(hang):
    bench = hang(tick_unit="us", estop_byte=2, estop_mask=0x20)
    bench.mend(bench.run(check_link)["tick"])
    bench.mend(bench.run(check_remote)["remote"])
    assert bench.settings == bench.emulator.settings.laikago


def test_it_names_the_true_foot_scale_and_zeros(hang):
    bench = hang(foot_force_scale=0.25, foot_force_zero_n=(40, 0, 0, -30))
    bench.mend(bench.run(check_feet)["foot forces"])
    assert bench.settings.foot_force_scale == pytest.approx(0.25, rel=0.2)
    bench.mend(bench.run(check_feet)["foot zeros"])
    assert bench.settings.foot_force_zero_n == pytest.approx((40, 0, 0, -30), abs=8)


def test_a_dead_motor_is_named(hang):
    bench = hang()
    kill_motor(bench.emulator.world, 1, 2)
    assert bench.run(check_torques)["torques"].text.startswith("FL calf ignored")
    assert bench.run(check_trot)["trot"].text.startswith("FL calf did not follow")


def test_a_motor_that_turns_against_its_angle_is_named(hang):
    bench = hang()
    bench.emulator.world.motors["strength"][2, 1] *= -1
    assert bench.run(check_torques)["torques"].text.startswith("RR thigh turned against")


def test_a_board_that_never_brakes_is_not_confirmed(hang, monkeypatch):
    bench = hang()
    monkeypatch.setattr("visloco.hw_backend.laikago.packets.BOARD_TIMEOUT_S", 10.0)
    assert not bench.run(check_suspended)["timeout"].ok
    assert not bench.confirmed


@pytest.mark.parametrize("brakes", [True, False])
def test_a_board_that_speaks_only_when_spoken_to_is_judged_rightly(hang, monkeypatch, brakes):
    def report(sensors, now_s):
        if board._command_s == now_s:
            stream(sensors, now_s)

    bench = hang()
    board = bench.emulator.board
    stream, board.report = board.report, report
    monkeypatch.setattr("visloco.hw_backend.laikago.packets.BOARD_TIMEOUT_S", 0.03 if brakes else 10.0)
    assert bench.run(check_timeout)["timeout"].ok == brakes


def test_an_enter_pressed_too_early_is_not_taken_for_a_straight_leg(hang):
    class StopError(Exception):
        pass

    def tell(text):
        if text != prompts.STRAIGHTENINGS[0].text:
            raise StopError

    bench = hang()
    presses_s = [bench.now_s, bench.now_s + 1.5]
    bench.tell, bench.is_ready = tell, lambda: presses_s[0] <= bench.now_s and presses_s.pop(0)
    with pytest.raises(StopError):
        bench.run(check_joints)
    assert presses_s == []


def test_the_remote_stops_the_trot(hang):
    bench = hang()
    with pytest.raises(VislocoError, match="emergency button"):
        bench.run(lambda robot: robot.ask(prompts.BUTTON) or check_trot(robot))
    assert bench.emulator.board.torque_nm(bench.now_s) is None


@pytest.mark.parametrize(
    ("cable", "cause"),
    [(Cable(loss=1), "silent"), (Cable(loss=0.6), "500 are due"), (Cable(corruption=0.2), "CRC")],
)
def test_a_bad_cable_is_named(hang, cable, cause):
    bench = hang()
    bench.use(cable)
    finding = bench.run(check_link)["link"]
    assert not finding.ok
    assert cause in finding.text


@pytest.mark.parametrize(("error_rad", "passes"), [(0.015, True), (0.045, False)])
def test_a_joint_zero_past_what_walking_tolerates_is_named(hang, error_rad, passes):
    bench = hang()
    errors_rad = error_rad * np.array([[1, 0, 0], [0, -1, 0], [0, 0, 1], [0, 0, 0]])
    world = bench.emulator.world
    world.sensor_errors.joint_offset_rad += errors_rad
    finding = bench.run(check_joints)["joint zeros"]
    assert finding.ok == passes
    if not passes:
        assert finding.text.startswith("FR hip, FL thigh, RR calf off")
        bench.mend(finding)
        assert np.allclose(bench.settings.joint_offsets_rad, -errors_rad, atol=0.015)


@pytest.mark.parametrize("name", ["laikago", "go2"])
def test_the_plumb_pose_puts_each_foot_below_its_thigh_however_the_trunk_hangs(name):
    robot, up = load_robot(name).record(), np.array([0.1, -0.15, 1]) / np.linalg.norm([0.1, -0.15, 1])
    robot.calf_m *= 1.1
    for leg, q_rad in enumerate(prompts.plumb_pose_rad(robot, up).tolist()):
        thigh_m, _, foot_m = leg_points(robot, leg, Vec(*q_rad))
        assert np.cross(thigh_m - foot_m, up) == pytest.approx([0, 0, 0], abs=1e-12)


@pytest.mark.parametrize(
    ("cable_s", "motors_s"), [(0, 0), (0.002, 0), (0, 0.004), (0.004, 0.012), (0.008, 0.012)]
)
def test_it_measures_the_delay_of_cable_and_motors_together(hang, cable_s, motors_s):
    bench = hang()
    bench.use(Cable(delay_s=cable_s))
    bench.emulator.world.set_delay(motors_s)
    finding = bench.run(check_delay)["delay"]
    # The emulator obeys a command in the step after the one whose reading it answers.
    true_ms = 1000 * (0.002 + 2 * cable_s + motors_s)
    assert float(finding.text.split()[0]) == pytest.approx(true_ms, abs=1.01)
    assert finding.ok == (true_ms < 1000 * MAX_DELAY_S)


def test_a_motor_that_reports_no_torque_gives_no_delay(hang):
    bench = hang()
    kill_motor(bench.emulator.world, 0, 1)
    assert bench.run(check_delay)["delay"].text.startswith("FR thigh reported no torque")


def test_a_robot_with_a_slow_link_is_not_confirmed(hang):
    bench = hang()
    bench.use(Cable(delay_s=MAX_DELAY_S / 2))  # The emulator adds 2 ms to the two ways.
    assert not bench.run(check_suspended)["delay"].ok
    assert not bench.confirmed


@pytest.mark.parametrize(
    ("fields", "flag", "tick"),
    [
        ({"level": 0x07}, "0x07 in sound", "advances"),
        ({"tick": 5}, "0xff, which", "stays at 5 although the readings change"),
        ({"level": 0, "tick": 0}, "0x00 in sound", "stays at 0 although"),
        (None, "0xff, which", "hangs and repeats one state"),
    ],
)
def test_a_wrong_level_flag_is_told_from_a_tick_that_stands_still(hang, fields, flag, tick):
    def fill(sensors, now_s):
        if fields:
            sound_fill(sensors, now_s)
            for name, value in fields.items():
                board.state.fields[name] = value
        datagram.seal(board.state.words)

    bench = hang()
    board = bench.emulator.board
    sound_fill, board._fill = board._fill, fill
    found = bench.run(check_link)
    assert not found["link"].ok
    assert flag in found["level flag"].text
    assert tick in found["tick"].text
