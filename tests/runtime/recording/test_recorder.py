"""The recorder in the real daemon, in real time."""

import os
import resource
import signal
import zipfile

import cv2
import numpy as np
import pytest
from daemons import Daemon, frozen, is_running, until, visloco
from mcap.reader import make_reader
from recordings import read_all, seeing_policy

from visloco.client import State
from visloco.runtime.recording import flight
from visloco.runtime.recording.reader import Recording


def service(state, *options):
    options = "--idle", "--terrain", "flat", "--policy", seeing_policy(), *options
    return Daemon(*options, env={"STATE_DIRECTORY": str(state)}).ready()


def last_tick(path):
    return int(read_all(path, "tick")["tick"][-1])


def faults(state):
    return [entry for entry in flight.entries(state / "flight") if entry.is_fault]


def test_a_fault_is_kept_explained_and_replayed(tmp_path):
    with service(tmp_path, "--record", tmp_path / "run.mcap") as daemon:
        client = daemon.client
        client.stand()
        client.walk(0.2, 1.0)
        os.kill(daemon.pids["policy"], signal.SIGKILL)
        until(lambda: (now := client.status()).restarts["policy"] and not (now.problems or now.faults))
        client.walk(0.2, 0.5)
        with frozen(daemon.pids["camera"]):
            until(lambda: client.status().faults)
            client.estop()
        until(lambda: len(faults(tmp_path)) == 3)
        assert daemon.finish(signal.SIGTERM) == 0
        assert len(read_all(tmp_path / "run.mcap", "tick")) == daemon.report["control"]["steps"]
    result = visloco("replay", tmp_path / "run.mcap")
    assert result.returncode == 0, result.stdout
    assert f"policy   {len(read_all(tmp_path / 'run.mcap', 'policy'))} steps" in result.stdout

    journal = tmp_path / "journalctl"
    journal.write_text('#!/bin/sh\necho "$@"\n')
    journal.chmod(0o755)
    env = os.environ | {"STATE_DIRECTORY": str(tmp_path), "PATH": str(tmp_path)}
    result = visloco("incident", cwd=tmp_path, env=env)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("first cause  camera_stale:")
    assert "command estop, fault estop" in result.stdout
    (bundle,) = tmp_path.glob("incident-*.zip")
    zipfile.ZipFile(bundle).extractall(unpacked := tmp_path / "unpacked")
    assert (unpacked / "summary.txt").read_text() in result.stdout
    assert "--unit=visloco" in (unpacked / "journal.txt").read_text()
    assert 200 < np.median(cv2.imread(str(unpacked / "front.png"), cv2.IMREAD_UNCHANGED)) < 700  # mm
    assert np.ptp(read_all(unpacked / "raw-depth.mcap", "raw/rear")["time_s"]) > 2.5
    assert visloco("replay", unpacked / "recording.mcap").returncode == 0


def test_a_sick_recorder_leaves_control_alone_and_a_kill_loses_under_a_second(tmp_path):
    path = tmp_path / "run.mcap"
    with service(tmp_path, "--record", path) as daemon:
        client, recorder = daemon.client, daemon.pids["recorder"]
        client.stand()
        with frozen(recorder):
            client.walk(0.2, 0.5)
        limits = resource.prlimit(recorder, resource.RLIMIT_FSIZE)
        resource.prlimit(recorder, resource.RLIMIT_FSIZE, (1, limits[1]))
        until(
            lambda: f"not recording to {path}: File too large" in client.status().problems.get("recorder", "")
        )
        client.walk(0.2, 1.0)
        resource.prlimit(recorder, resource.RLIMIT_FSIZE, limits)
        until(lambda: not client.status().problems)
        assert daemon.pids["recorder"] == recorder

        os.kill(recorder, signal.SIGKILL)
        until(lambda: not is_running(recorder))
        first_part, second_part = path.read_bytes(), tmp_path / "run.1.mcap"
        until(lambda: second_part.exists() and second_part.stat().st_size)
        client.walk(0.2, 1.0)
        until(lambda: client.latest(State).tick - last_tick(second_part) < 125)
        pids = daemon.pids
        tick = client.latest(State).tick
        daemon.finish(signal.SIGKILL)
        until(lambda: not any(map(is_running, pids.values())))
    assert path.read_bytes() == first_part
    assert tick - last_tick(second_part) < 250
    for part in (path, second_part):
        with part.open("rb") as file:
            assert sum(1 for _ in make_reader(file).iter_messages(["tick"])) == len(read_all(part, "tick"))
        assert visloco("replay", part).returncode == 0

    assert not faults(tmp_path)
    with service(tmp_path) as daemon:  # the next start finds that the last run was cut off
        until(lambda: faults(tmp_path))
        assert "ends with the motors driven" in visloco("incident", tmp_path, cwd=tmp_path).stdout
        daemon.client.stand()
        os.kill(daemon.pids["control"], signal.SIGKILL)
        assert daemon.finish() == 1
    assert "raw/front" in Recording(faults(tmp_path)[1].path).layouts


@pytest.mark.parametrize("name", ["old.mcap", "link.mcap", "absent/new.mcap"])
@pytest.mark.unhurried
def test_record_never_overwrites(tmp_path, name):
    (tmp_path / "old.mcap").write_text("precious")
    (tmp_path / "link.mcap").symlink_to("elsewhere")
    with Daemon("--record", tmp_path / name) as daemon:
        assert daemon.finish() == 2
        assert (daemon.output.count("\n"), name in daemon.output) == (1, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link.mcap", "old.mcap"]
    assert (tmp_path / "old.mcap").read_text() == "precious"
