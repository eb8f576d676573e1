"""The commands that an owner types, as real processes in real time."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
from constant_policy import write_constant_policy
from daemons import Daemon, until, visloco

from visloco.hw_backend.go2 import messages, packets
from visloco.hw_backend.go2.dds import Participant
from visloco.runtime.bus.dds import _LOOPBACK_CONFIG
from visloco.runtime.config.go2 import Go2

OLD_DDS = Path(__file__).parents[3] / ".venv/dds-0.10"
# This is the robot's side, with nothing but message objects. It echoes a command's CRC in its state.
OLD_PEER = """
import importlib.metadata, time
assert importlib.metadata.version("cyclonedds").startswith("0.10")
from cyclonedds import pub, sub, topic
from cyclonedds.domain import Domain, DomainParticipant
from visloco.hw_backend.go2 import messages
domain, participant = Domain(1, input()), DomainParticipant(1)
commands = sub.DataReader(participant, topic.Topic(participant, "rt/lowcmd", messages.LowCmd))
states = pub.DataWriter(participant, topic.Topic(participant, "rt/lowstate", messages.LowState))
state = messages.LowState.deserialize(bytes([0, 1]) + bytes(1178))
while True:
    for command in commands.take():
        state.tick = getattr(command, "crc", 0)
        states.write(state)
    time.sleep(0.01)
"""


@contextmanager
def background(*command, **options):
    with subprocess.Popen([str(word) for word in command], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def start(stack, *arguments):
    command = sys.executable, "-m", "visloco.cli", *arguments
    return stack.enter_context(background(*command, stdout=subprocess.PIPE))


def test_an_owner_takes_over_and_must_reset_after_control_was_killed(tmp_path):
    policy = write_constant_policy(tmp_path / "constant.onnx", robot="go2")
    with ExitStack() as stack:
        emulator = start(stack, "emulate", "--robot", "go2", "--battery", 64)
        stack.callback(emulator.wait)
        stack.callback(emulator.terminate)
        config = emulator.stdout.readline().split()[-1]
        options = "--backend", "hw", "--config", config, "--policy", policy
        daemon = stack.enter_context(Daemon(*options).ready())
        until(lambda: "visloco take-over" in daemon.client.status().next)
        assert "is off" in visloco("take-over", "--config", config).stdout
        until(lambda: "watchdog does not answer" in daemon.command("stand").stderr)
        start(stack, "watchdog", "--config", config)
        until(lambda: daemon.client.status().next == "visloco stand")
        assert "percent 64" in daemon.command("status").stdout
        assert daemon.client.latest("health").battery_percent == 64
        control = daemon.pids["control"]
        start(stack, "stand", "--run-dir", daemon.run_dir)
        until(lambda: not daemon.client.latest("torques").brake)  # A busy computer might not let it finish.
        os.kill(control, signal.SIGKILL)
        assert daemon.finish() == 1

        daemon = stack.enter_context(Daemon(*options).ready())
        until(lambda: "visloco reset" in daemon.client.status().next)
        daemon.client.reset()
        until(lambda: daemon.client.status().next == "visloco stand")


def test_a_peer_of_the_robot_s_version_understands_us():
    if not OLD_DDS.exists():
        pytest.skip("Cyclone DDS 0.10 is not built; `make test` does that if cyclonedds-dev is installed")
    source = {"PYTHONPATH": os.pathsep.join([str(OLD_DDS), os.environ.get("PYTHONPATH", "")])}
    with (
        background(sys.executable, "-c", OLD_PEER, stdin=subprocess.PIPE, env=os.environ | source) as peer,
        closing(Participant(Go2(interface="lo", domain=1))) as participant,
    ):
        print(_LOOPBACK_CONFIG.replace("\n", ""), file=peer.stdin, flush=True)
        commands = participant.writer(packets.COMMAND_TOPIC, messages.LowCmd)
        states = participant.reader(packets.STATE_TOPIC, messages.LowState)

        def answer():
            assert peer.poll() is None
            commands.write(packets.DAMPING_CDR)
            time.sleep(0.02)
            return states.take()

        state = messages.LowState.deserialize(until(answer)[0].cdr)
        assert state.tick == packets.new_command(packets.DAMPING_NMSPRAD).fields.crc


def test_no_command_opens_dds_where_it_is_forbidden():
    done = visloco("emulate", "--robot", "go2", "--duration", 0, env=os.environ | {"VISLOCO_NO_DDS": "1"})
    assert (done.returncode, done.stderr.count("\n"), "forbidden" in done.stderr) == (1, 1, True)


@pytest.mark.parametrize(
    ("command", "text", "cause"),
    [
        ("take-over", 'robot = "go2"', "go2.interface is required"),
        ("hand-back", '[go2]\ninterface = "lo"', 'put robot = "go2"'),
    ],
)
def test_wrong_settings_get_one_line(tmp_path, command, text, cause):
    (tmp_path / "go2.toml").write_text(text)
    done = visloco(command, "--config", tmp_path / "go2.toml")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr
