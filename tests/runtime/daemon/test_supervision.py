"""Processes that die or hang, the supervisor among them."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from daemons import Daemon, frozen, is_running, until, visloco

from visloco.client import VislocoError
from visloco.runtime.daemon.process import ANOTHER_VERSION
from visloco.runtime.daemon.version import release

IDLE = ("--idle", "--terrain", "flat")


@pytest.fixture(scope="module")
def standing():
    with Daemon(*IDLE).ready() as daemon:
        daemon.client.stand()
        yield daemon


@pytest.mark.parametrize("name", ["camera", "policy", "telemetry"])
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["dies", "hangs"])
def test_a_process_is_replaced_while_the_robot_stands(standing, name, blow):
    before = standing.client.status()
    os.kill(before.processes[name], blow)
    until(lambda: not is_running(before.processes[name]))

    def recovered():
        now = standing.client.status()
        return now.restarts[name] > before.restarts[name] and not now.problems and not now.faults and now

    after = until(recovered, 60)
    assert after.mode == "standing"
    assert is_running(after.processes[name])
    assert after.processes["control"] == before.processes["control"]


def test_a_walk_ends_with_the_policy_and_resumes_only_when_told(standing):
    client = standing.client
    client.start_walk(0.2)
    said = standing.output.count("no fresh action")
    os.kill(standing.pids["policy"], signal.SIGKILL)
    until(lambda: not client.steer(0.2))
    until(lambda: (now := client.status()).mode == "standing" and not now.faults and not now.problems, 60)
    assert not client.steer(0.2)
    assert 1 <= standing.output.count("no fresh action") - said <= 2  # walking, then standing
    client.walk(0.2, 0.5)


def test_status_gives_the_rates_and_the_next_command(standing):
    status = standing.client.status()
    assert status.next == "visloco walk, or visloco sit"
    assert status.stages["control"]["rate_hz"] > 0
    assert status.stages["control"]["late_steps"] >= 0


def test_only_the_processes_that_need_them_load_the_big_libraries(standing):
    pids = standing.pids | {"supervisor": standing.process.pid}
    maps = {name: Path(f"/proc/{pid}/maps").read_text() for name, pid in pids.items()}
    assert [name for name in maps if "onnxruntime" in maps[name]] == ["policy"]
    assert [name for name in maps if "pybullet" in maps[name]] == ["simulator"]
    assert not [name for name in ("supervisor", "telemetry") if "llvmlite" in maps[name]]
    assert not [name for name in maps if "libtorch" in maps[name]]


def test_a_second_daemon_is_refused_and_harms_nothing(standing):
    with Daemon(*IDLE, run_dir=standing.run_dir) as second:
        assert second.finish() == 1
        assert "already runs" in second.output
    assert standing.command("stand").returncode == 0


def test_estop_is_acknowledged_while_every_other_process_hangs(standing):
    others = [pid for name, pid in standing.pids.items() if name not in ("control", "simulator")]
    with frozen(standing.process.pid, *others):
        standing.client.estop()
    standing.await_mode("fault")
    assert standing.client.latest("torques").brake


def test_a_connected_client_can_estop_after_the_run_folder_is_gone():
    """As when its owner logs out, while another computer drives."""
    with Daemon(*IDLE).ready() as daemon:
        daemon.client.stand()
        shutil.rmtree(daemon.run_dir)
        daemon.client.estop()  # returns only once control has braked


def test_a_killed_supervisor_leaves_nothing_and_the_next_start_is_passive():
    with Daemon(*IDLE).ready() as daemon:
        daemon.client.stand()
        first = daemon.client.status()
        for name in ("camera", "control"):
            os.kill(first.processes[name], signal.SIGSTOP)
        daemon.finish(signal.SIGKILL)
        until(lambda: not any(map(is_running, first.processes.values())))
        assert list(daemon.run_dir.iterdir()) == []
        with pytest.raises(VislocoError, match="no daemon"):
            daemon.client.status()
        with Daemon(*IDLE, run_dir=daemon.run_dir).ready() as successor:
            second = daemon.client.status()  # the old client finds it
            assert (second.mode, second.run != first.run) == ("passive", True)
            with pytest.raises(VislocoError, match="another run"):
                daemon.client.steer(0.2)
            daemon.client.reset()
            assert successor.finish(signal.SIGTERM) == 0


def test_the_run_fails_with_the_control_process():
    with Daemon(*IDLE).ready() as daemon:
        pids = daemon.pids
        os.kill(pids["control"], signal.SIGKILL)
        assert daemon.finish() == 1
        assert "the control process died" in daemon.output
        assert daemon.report["outcome"] == "fault"
        assert not any(map(is_running, pids.values()))


def test_systemd_hears_of_readiness_and_is_fed_only_while_control_ticks(tmp_path):
    def heard():
        messages = []
        with suppress(TimeoutError):
            while len(messages) < 100:
                messages.append(systemd.recv(256))
        return messages

    address = f"visloco-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{address}")
        systemd.settimeout(240)
        with Daemon(*IDLE, env={"NOTIFY_SOCKET": f"@{address}"}) as daemon:
            for message in (b"READY=1", b"WATCHDOG=1"):
                while systemd.recv(256) != message:
                    pass
            assert daemon.client.status().mode == "passive"
            os.kill(daemon.pids["control"], signal.SIGSTOP)
            systemd.settimeout(0.5)
            heard()  # what was sent before the stop
            assert daemon.finish() == 1
            assert b"WATCHDOG=1" not in heard()
            assert "the control process hung" in daemon.output


def test_a_child_of_another_version_does_not_start():
    launch = json.dumps({"release": "0.0.0+00000000"})
    child = subprocess.run(
        [sys.executable, "-m", "visloco.runtime.daemon", "camera"], input=launch, text=True
    )
    assert child.returncode == ANOTHER_VERSION


@pytest.mark.parametrize(
    "changed", ["runtime/records.py", "hw_backend/laikago/link.py", "sim_backend/link.py"]
)
def test_a_change_to_any_source_that_a_child_runs_is_another_version(changed, monkeypatch):
    before, read = release(), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b"#" * path.match(changed))
    assert release() != before


@pytest.mark.unhurried
def test_check_passes_good_files_and_names_a_bad_one(tmp_path):
    (tmp_path / "good.toml").write_text("[payload]\nmass_kg = 1")
    (tmp_path / "moved.toml").write_text("[camera.front]\npitch_deg = 10")
    assert visloco("check", "--config", tmp_path / "good.toml").returncode == 0
    refused = visloco("check", "--config", tmp_path / "moved.toml")
    assert (refused.returncode, "camera.front" in refused.stderr) == (2, True)
