"""`visloco ros` as a process, between a stepped simulation and a peer."""

import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from daemons import until, visloco
from ros_peer import Peer

from visloco.client import Imu, SimulatedRobot, State
from visloco.client.ros.cdr import decode
from visloco.client.ros.topics import PUBLISHED

PATIENCE_S = 60


@pytest.fixture(scope="module")
def robot(network):
    with SimulatedRobot("--terrain", "flat") as simulated:
        simulated.sleep(1.0)
        yield simulated


@contextmanager
def bridge(robot, *options):
    command = [sys.executable, "-m", "visloco.cli", "ros", "--run-dir", str(robot.endpoint), "--domain", "0"]
    with subprocess.Popen([*command, *options], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "publishing" in process.stderr.readline()
            yield process
        finally:
            process.terminate()
            print(process.stderr.read())
    assert process.returncode == 0


def run_until(robot, condition, meanwhile=lambda: None):
    def step():
        meanwhile()
        robot.sleep(0.04)
        return condition(robot.latest(State))

    until(step, PATIENCE_S)


def in_mode(mode):
    return lambda state: state.mode == mode


def report(peer, name):
    statuses = peer.listen()["diagnostics"].status if "diagnostics" in peer.listen() else []
    return next((status.message for status in statuses if status.name == f"visloco: {name}"), "")


def test_by_default_it_publishes_everything_and_obeys_nothing(robot):
    with bridge(robot), closing(Peer()) as peer:
        run_until(robot, lambda _: len(peer.listen()) == len(PUBLISHED), lambda: peer.order("stand"))
        for _ in range(10):
            peer.order("stand")
            time.sleep(0.02)
            robot.sleep(0.02)
        state, imu = robot.latest(State), robot.latest(Imu)
        assert state.mode == "passive"
        until(lambda: peer.listen()["imu"].linear_acceleration.z == imu.accel_body_mps2[2])
        heard = peer.listen()
        assert heard["odom"].pose.pose.position.z == state.position_odom_m[2]
        assert heard["joint_states"].position[7] == state.joint_rad[2][1]
        assert heard["odom"].header.stamp.sec == pytest.approx(time.time(), abs=PATIENCE_S)
        assert '<robot name="laikago">' in heard["robot_description"].data
        assert (report(peer, "robot"), "--allow-commands" in report(peer, "cmd_vel")) == ("passive", True)


def test_it_drives_the_robot_only_as_asked(robot):
    with bridge(robot, "--allow-commands", "--namespace", "/dog") as process, closing(Peer("dog")) as peer:

        def forward():
            peer.drive(0.2, 0.0, 0.1)

        def stays_standing():
            for _ in range(15):
                forward()
                time.sleep(0.02)
                robot.sleep(0.04)
                assert robot.latest(State).mode == "standing"
            run_until(robot, lambda _: report(peer, "cmd_vel") == "ready", lambda: peer.drive(0.0))

        # A command that came while the robot lay does not set it off once it stands.
        run_until(robot, lambda _: "not standing" in report(peer, "cmd_vel"), forward)
        peer.order("stand")
        run_until(robot, in_mode("standing"), forward)
        stays_standing()
        run_until(robot, lambda state: state.command_heading == pytest.approx([0.2, 0, 0.1]), forward)
        run_until(robot, in_mode("standing"))
        run_until(robot, in_mode("walking"), forward)
        robot.stop()
        run_until(robot, lambda _: "was stopped" in report(peer, "cmd_vel"), forward)
        stays_standing()
        run_until(robot, in_mode("walking"), forward)
        process.send_signal(signal.SIGINT)
        process.wait()
        assert robot._commander.ask("hello")["obeying"] == "stop"
    robot.sit()


@pytest.mark.skipif(not Path("/usr/include/fastdds").exists(), reason="libfastrtps-dev is not installed")
def test_fast_dds_hears_every_topic_and_is_obeyed(robot, tmp_path):
    program, output = tmp_path / "peer", tmp_path / "heard"
    source = Path(__file__).with_name("fast_dds_peer.cpp")
    subprocess.run(["g++", "-std=c++17", source, "-o", program, "-lfastrtps", "-lfastcdr"], check=True)
    with (
        bridge(robot, "--allow-commands"),
        output.open("w") as file,
        subprocess.Popen([program], stdin=subprocess.PIPE, stdout=file, text=True) as peer,
    ):

        def say(*words):
            print(*words, file=peer.stdin, flush=True)

        def heard():
            return dict(line.split(" ", 1) for line in output.read_text().split("\n")[:-1])

        try:
            for name, kind, latched in PUBLISHED:
                say("subscribe", f"rt/{name}", kind.replace("/", "::msg::dds_::") + "_", int(latched))
            run_until(robot, lambda _: all(f"rt/{topic.name}" in heard() for topic in PUBLISHED))
            say("empty rt/stand")
            run_until(robot, in_mode("standing"))
            run_until(robot, lambda state: state.command_heading[0] == 0.25, lambda: say("twist 0 0.25 0 0"))
            run_until(
                robot, lambda state: state.command_heading[2] == 0.125, lambda: say("twist 1 .2 0 .125")
            )
            say("empty rt/stop")
            run_until(robot, in_mode("standing"), lambda: say("twist 0 0.25 0 0"))
        finally:
            peer.kill()
    messages = {name: decode(bytes.fromhex(heard()[f"rt/{name}"]), kind) for name, kind, _ in PUBLISHED}
    odom = messages["odom"]
    assert heard()["fields"] == f"{odom.header.stamp.sec} odom base_link {odom.pose.pose.orientation.w:f}"
    assert messages["robot_description"].data.endswith("</robot>\n")
    robot.sit()


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--interface", "absent0"], "no IPv4 address"), (["--namespace", "a b"], "letters, digits")],
)
def test_a_bad_option_gets_one_line(tmp_path, options, cause):
    done = visloco("ros", "--run-dir", tmp_path, *options)
    assert (done.returncode, done.stderr.count("\n"), cause in done.stderr) == (2, 1, True)
