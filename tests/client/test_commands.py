"""The operator's commands and the telemetry, against one running daemon."""

import json
import re
import signal
import subprocess
import sys
from contextlib import closing, suppress
from itertools import islice, pairwise
from pathlib import Path

import pytest
import zmq
from daemons import Daemon, until, visloco

from visloco.client import TOPICS, Client, State, VislocoError
from visloco.runtime import addresses
from visloco.runtime.bus import wire

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def running():
    with Daemon("--idle", "--terrain", "flat").ready() as daemon:
        yield daemon


@pytest.fixture
def daemon(running):
    running.client.stop()
    running.client.reset()

    def stood():
        with suppress(VislocoError):  # it refuses while it still sinks from an estop
            running.client.stand()
            return True

    until(stood)
    return running


@pytest.fixture
def raw(daemon):
    """A socket that can say what a Client never would."""
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger, socket.rcvtimeo = 0, 20_000
        socket.connect(f"ipc://{daemon.run_dir / addresses.COMMAND}")
        yield socket


def start(daemon, *arguments):
    command = [sys.executable, "-m", "visloco.cli", *arguments, "--run-dir", daemon.run_dir]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_a_session_from_lying_to_lying(running):
    def mode():
        return json.loads(running.command("status", "--json").stdout)["mode"]

    assert mode() == "passive"
    refused = running.command("walk")
    assert (refused.returncode, "stand" in refused.stderr) == (1, True)
    assert (running.command("stand").returncode, mode()) == (0, "standing")
    assert running.command("walk", "--speed", "9").returncode == 2
    assert running.command("walk", "--speed", "0.3", "--duration", "1.5").returncode == 0
    state = running.client.latest(State)
    assert (state.mode, state.position_odom_m[0]) == ("standing", pytest.approx(0.45, abs=0.2))
    assert (running.command("sit").returncode, mode()) == (0, "passive")
    assert (running.command("estop").returncode, mode()) == (0, "fault")
    assert running.command("stand").returncode == 1
    assert re.search(r"emergency stop.*visloco reset", running.command("status").stdout, re.DOTALL)
    assert (running.command("reset").returncode, mode()) == (0, "passive")


def test_walk_turns_and_changes_gait(daemon):
    yaw_rad = daemon.client.latest(State).rpy_rad[2]
    assert daemon.command("walk", "--turn", "0.4", "--duration", "1.5", "--gait", "Trot").returncode == 0
    assert daemon.client.latest(State).rpy_rad[2] - yaw_rad == pytest.approx(0.6, abs=0.25)


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_a_walk_ends_with_its_sender(daemon, blow):
    with start(daemon, "walk", "--speed", "0.2", "--duration", "600") as sender:
        daemon.await_mode("walking")
        sender.send_signal(blow)
        daemon.await_mode("standing")
        assert "Traceback" not in sender.stderr.read()


def test_one_client_holds_control_and_anyone_may_stop(daemon):
    with start(daemon, "walk", "--speed", "0.2", "--duration", "600") as holder:
        until(lambda: f"pid {holder.pid}" in (daemon.client.status().holder or ""))
        for order in (daemon.client.start_walk, daemon.client.sit):
            with pytest.raises(VislocoError, match="holds control"):
                order()
        assert not daemon.client.steer(0.0)
        daemon.client.stop()
        assert (holder.wait(20), "another command" in holder.stderr.read()) == (1, True)
    daemon.client.walk(0.1, 0.2)


def test_bad_messages_are_refused_and_a_flood_blocks_nobody(daemon, raw):
    for frames, reason in [
        ([b"\xc1"], "not msgpack"),
        ([b"a", b"b"], "one frame"),
        ([wire.pack({"version": 2})], "wire version 2"),
        ([wire.pack({"id": 1, "verb": "fly"})], "verb"),
        ([wire.pack({"id": 1, "verb": "sit", "client": "c", "run": "old"})], "another run"),
    ]:
        raw.send_multipart(frames)
        assert reason in wire.unpack(raw.recv())["error"]
    for number in range(900):
        raw.send(wire.pack({"id": number, "verb": "hello"}))
    daemon.client.stop()
    raw.send(bytes(1 << 20))
    assert daemon.client.status().mode == "standing"
    daemon.client.estop()
    assert daemon.client.status().mode == "fault"


def test_estop_also_works_through_the_command_socket(daemon, raw):
    raw.send(wire.pack({"id": 1, "verb": "estop"}))
    reply = wire.unpack(raw.recv())
    assert (reply["error"], reply["mode"]) == (None, "fault")


def test_every_topic_arrives_typed_and_documented(running):
    page = (DOCS / "telemetry.md").read_text()
    for name, topic in TOPICS.items():
        assert type(running.client.latest(name)) is topic.message
        [row] = [line for line in page.splitlines() if line.startswith(f"| `{name}`")]
        assert {f"`{field}`" for field in topic.message._fields} - set(re.findall(r"`\w+`", row)) <= {
            "`time_s`",
            "`tick`",
        }
    assert [len(row) for row in running.client.latest("depth").depth_m] == [32] * 24


def test_the_documented_ten_lines_of_pyzmq_work(running):
    [code] = [block for block in (DOCS / "telemetry.md").read_text().split("```") if "import zmq" in block]
    code = code.removeprefix("python").strip().replace("/run/visloco", str(running.run_dir))
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=30).stdout
    assert len(code.splitlines()) <= 10
    assert len(output.splitlines()) == 250


def test_a_stalled_client_costs_nine_others_nothing(running):
    with zmq.Context() as context:
        sockets = [context.socket(zmq.SUB) for _ in range(10)]
        sockets[0].rcvhwm = 1
        for socket in sockets:
            socket.subscribe(b"")
            socket.connect(f"ipc://{running.run_dir / addresses.TELEMETRY}")
        ticks = [[] for _ in sockets[1:]]
        while len(ticks[0]) < 1100:  # past the stalled one's whole backlog
            for socket, seen in zip(sockets[1:], ticks, strict=True):
                topic, packed = socket.recv_multipart()
                seen += [wire.unpack(packed)["tick"]] if topic == b"state" else []
        context.destroy(linger=0)
    assert {later - earlier for seen in ticks for earlier, later in pairwise(seen)} == {1}


def test_a_stream_merges_topics(running):
    with closing(running.client.stream("state", "footholds")) as messages:
        assert {type(message).__name__ for message in islice(messages, 500)} == {"State", "Footholds"}


def test_echo_prints_each_tick_and_ends_quietly_with_its_pipe(running):
    with start(running, "echo", "state") as echo:
        ticks = [json.loads(echo.stdout.readline())["tick"] for _ in range(50)]
        echo.stdout.close()
        assert (echo.wait(20), echo.stderr.read()) == (0, "")
    assert ticks == list(range(ticks[0], ticks[0] + 50))
    assert running.command("echo", "stat").returncode == 2


def test_without_a_daemon_it_says_where_it_looked(tmp_path):
    result = visloco("status", "--run-dir", tmp_path)
    assert (result.returncode, result.stderr) == (1, f"error: no daemon is running: looked in {tmp_path}\n")


def test_it_finds_the_users_own_daemon_before_the_service(running, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(running.folder))
    monkeypatch.setattr(addresses, "SERVICE_RUN_DIR", tmp_path)
    with pytest.raises(VislocoError, match=f"looked in {running.folder}/visloco and {tmp_path}"):
        Client()
    monkeypatch.setattr(addresses, "SERVICE_RUN_DIR", running.run_dir)
    with Client() as client:
        assert client.endpoint.run_dir == running.run_dir
    (running.folder / "visloco").symlink_to(running.run_dir)
    with Client() as client:
        assert client.endpoint.run_dir == running.folder / "visloco"


def test_the_client_imports_nothing_heavy():
    code = "import sys, visloco.cli.watch, visloco.cli.operate; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "visloco.client" in modules
    assert not {"numpy", "numba", "pybullet", "pydantic"} & set(modules)
