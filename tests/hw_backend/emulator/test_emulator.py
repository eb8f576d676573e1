"""The real daemon on its hardware backend, against `visloco emulate`."""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import numpy as np
import pytest
from daemons import START_S, Daemon, frozen, until, visloco
from depth_devices import needs_sdk

from visloco.cli.emulate import _with_priority_if_allowed
from visloco.client import Client
from visloco.hw_backend.emulator.settings_file import as_toml
from visloco.hw_backend.laikago.identity import identify
from visloco.hw_backend.link.confirmation import confirm
from visloco.hw_backend.link.report import LATCHES
from visloco.runtime.config import Settings
from visloco.runtime.config.load import load_settings
from visloco.runtime.errors import VislocoError
from visloco.runtime.jit import cache_root
from visloco.runtime.robot.description import load_robot

REPOSITORY = Path(__file__).parents[3]
NOBODY = 65534


@contextmanager
def emulator(folder, *options):
    """Yields the settings that it prints, saved as a person would save them."""
    config, report = folder / "emulator.toml", folder / "emulator.json"
    command = [sys.executable, "-m", "visloco.cli", "emulate", "--report", report, *map(str, options)]
    with config.open("w") as output, subprocess.Popen(command, stdout=output) as process:
        try:
            until(lambda: config.stat().st_size or process.poll() is not None, START_S)
            yield config
        finally:
            process.terminate()
    assert process.returncode == 0


def hardware(config):
    return Daemon("--backend", "hw", "--config", config).ready()


def stand(client):
    """A loaded computer may itself cause a gap, which rightly brakes the robot."""

    def stood():
        with suppress(VislocoError):
            client.reset()
            client.stand()
            return True

    until(stood, 60)


@needs_sdk
def test_it_starts_still_then_walks_over_a_bad_cable(tmp_path):
    cable = ("--loss", 0.02, "--corruption", 0.01)
    with emulator(tmp_path, *cable) as config, hardware(config) as daemon:
        client = daemon.client
        until(lambda: not client.status().problems)
        assert client.status().mode == "passive"

        def walked():
            stand(client)
            with suppress(VislocoError):
                client.walk(duration_s=2.0)
                return True

        until(walked, 120)
        counters = client.status().backend_status["link"]
        assert 0 < counters["bad_crc"] < counters["states"] / 30
    report = json.loads((tmp_path / "emulator.json").read_text())
    assert report["board"]["bad_commands"] > 0
    if not any(counters[name] for name in LATCHES):
        assert report["distance_m"] > 0.3
        assert len(report["touchdowns"]) >= 8


def test_stopping_and_continuing_control_latches_the_brake(tmp_path):
    with emulator(tmp_path) as config, hardware(config) as daemon:
        client, control = daemon.client, daemon.pids["control"]
        stand(client)
        with frozen(control):
            time.sleep(0.2)
        daemon.await_mode("fault")
        until(lambda: client.status().backend_status["link"]["send_gaps"])
        with pytest.raises(VislocoError, match="fault"):
            client.stand()
        client.reset()
        assert client.status().mode == "passive"
    board = json.loads((tmp_path / "emulator.json").read_text())["board"]
    assert board["timeouts"] >= 1
    assert board["resumptions"] == 0


def test_it_rises_only_once_confirmed_and_walks_only_with_both_cameras(tmp_path):
    with emulator(tmp_path, "--unconfirmed") as config:
        config.write_text(re.sub(r"rear\.depth", "absent.depth", config.read_text()))
        laikago = load_settings(config).laikago
        doctor = visloco("doctor", "--config", config, "--only", "link")
        assert doctor.returncode == 1
        assert "FAIL confirmation" in doctor.stdout
        with hardware(config) as daemon:
            confirm(laikago, identify(laikago, emulated=False))
            until(lambda: "doctor --suspended" in daemon.command("stand").stderr)
            assert "stop the other program" in visloco("doctor", "--config", config, "--only", "link").stderr
            confirm(laikago, identify(laikago, emulated=True))
            stand(daemon.client)
            until(lambda: "camera" in daemon.client.status().problems)
            with pytest.raises(VislocoError, match=r"camera|fault"):
                daemon.client.walk(duration_s=1.0)


def test_the_daemon_the_doctor_and_calibration_need_no_physics_engine(tmp_path):
    for engine in ("pybullet", "mujoco"):
        (tmp_path / f"{engine}.py").write_text("raise ModuleNotFoundError('absent')")
    bare = {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    assert "absent" in visloco("emulate", "--duration", 0, env=os.environ | bare).stderr
    with emulator(tmp_path) as config:
        doctor = visloco(
            "doctor", "--config", config, "--only", "computer", "--only", "link", env=os.environ | bare
        )
        assert "tick time: " in doctor.stdout
        assert "states a second" in doctor.stdout
        with Daemon("--backend", "hw", "--config", config, env=bare).ready() as daemon:
            until(lambda: daemon.client.status().backend_status.get("link", {}).get("states"))
            lying = visloco(
                "calibrate", "--config", config, "--run-dir", daemon.run_dir, env=os.environ | bare
            )
    assert "the mode is passive" in lying.stderr


def test_a_user_without_real_time_priority_gets_settings_that_do_without(monkeypatch, tmp_path):
    monkeypatch.setattr("visloco.cli.emulate.realtime", lambda: nullcontext(False))
    (tmp_path / "settings.toml").write_text(as_toml(_with_priority_if_allowed(Settings())))
    assert not load_settings(tmp_path / "settings.toml").daemon.realtime


@needs_sdk
def test_the_doctor_sees_swapped_cameras(tmp_path):
    with emulator(tmp_path, "--suspended") as config:
        swap = {"camera.front": "camera.rear", "camera.rear": "camera.front"}
        config.write_text(re.sub(r"camera\.\w+", lambda found: swap[found[0]], config.read_text()))
        doctor = visloco("doctor", "--config", config)
    assert doctor.returncode == 1
    assert "front and rear are swapped" in doctor.stdout
    assert re.findall(r"^.... ([\w -]+):", doctor.stdout, re.M)[:4] == [
        "tick time",
        "priority",
        "wake-ups",
        "link",
    ]


@pytest.mark.parametrize("changes", [{}, {"foot": {"radius_m": 0.03}}])
def test_printed_settings_read_back_the_same(tmp_path, changes):
    robot = load_robot("laikago").model_dump(exclude_none=True)
    settings = Settings(
        robot=robot | {name: robot[name] | keys for name, keys in changes.items()},
        laikago={"address": "127.0.0.1", "imu_axes": ("-x", "-y", "z"), "confirmation": '/a "b"\n[é]'},
        camera={"rear": {"enabled": False}, "left": {"position_m": (0, 0.1, 0), "pitch_deg": 60.5}},
        daemon={"realtime": False},
    )
    (tmp_path / "settings.toml").write_text(as_toml(settings), encoding="utf-8")
    assert load_settings(tmp_path / "settings.toml") == settings


@pytest.mark.parametrize(
    "options",
    [
        ("--loss", 2),
        ("--delay", "nan"),
        ("--terrain", "lava"),
        ("--robot", "unitree"),
        ("--physics", "ode"),
    ],
)
@pytest.mark.unhurried
def test_bad_options_get_one_line(options):
    done = visloco("emulate", *options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_it_emulates_a_version_2_ground_with_four_cameras_in_field_conditions(tmp_path):
    np.save(tmp_path / "yard.npy", np.zeros((20, 20)))
    (tmp_path / "course.toml").write_text(
        "version = 2\n[[box]]\ncenter = [0, 0, -0.5]\nsize = [2, 2, 1]\npitch = 0.01\n"
        '[[heightfield]]\nfile = "yard.npy"\ncorner = [1, -0.2, 0]\ncell = 0.02\n'
        '[[command]]\nverb = "walk"\nseconds = 1\n'
    )
    side = "position_m = [0, 0, 0]\npitch_deg = 60\n"
    (tmp_path / "robot.toml").write_text(f"[camera.left]\n{side}[camera.right]\n{side}")
    files = "--course", tmp_path / "course.toml", "--config", tmp_path / "robot.toml"
    done = visloco(
        "emulate", *files, "--conditions", "field", "--duration", 0.1, "--report", tmp_path / "report"
    )
    assert done.returncode == 0, done.stderr
    assert "only its ground is used" in done.stderr
    assert json.loads((tmp_path / "report").read_text())["outcome"] == "stopped"
    (tmp_path / "printed.toml").write_text(done.stdout)
    cameras = load_settings(tmp_path / "printed.toml").camera.mounted().values()
    assert len({camera.serial for camera in cameras}) == len({camera.feed for camera in cameras}) == 4


def as_nobody(command, **options):
    return subprocess.Popen(command, user=NOBODY, group=NOBODY, extra_groups=[], cwd="/", **options)


def python_for_nobody():
    """Ours may lie in root's home."""
    for python in (sys.executable, f"/usr/bin/python3.{sys.version_info.minor}"):
        with suppress(OSError):
            if as_nobody([python, "-c", "import numpy"], env=library_path()).wait() == 0:
                return python
    return pytest.skip("no Python that another user may run")


def library_path(*first):
    return {"PYTHONPATH": os.pathsep.join(map(str, [*first, sysconfig.get_path("purelib")]))}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_the_units_command_runs_unprivileged_from_a_read_only_install_with_no_home():
    python = python_for_nobody()
    with (
        tempfile.TemporaryDirectory() as name,
        emulator(root := Path(name)) as config,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
    ):
        root.chmod(0o755)
        shutil.copytree(REPOSITORY / ".ci/path", root / "lib", ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copytree(cache_root(), root / "cache")  # to save a minute
        for folder in ("run", "state"):
            (root / folder).mkdir()
        for owned in (root / "run", root / "state", root / "cache", *(root / "cache").rglob("*")):
            os.chown(owned, NOBODY, NOBODY)
        os.chown(load_settings(config).laikago.confirmation.parent, NOBODY, NOBODY)
        systemd.bind(str(root / "notify"))
        systemd.settimeout(START_S)
        (root / "notify").chmod(0o666)

        unit = (REPOSITORY / "systemd/visloco.service").read_text()
        places = {"/etc/visloco/visloco.toml": config, "/run/visloco": root / "run"}
        options = [places.get(word, word) for word in shlex.split(re.search("ExecStart=(.*)", unit)[1])[2:]]
        env = library_path(root / "lib") | {
            "HOME": "/nonexistent",
            "NOTIFY_SOCKET": root / "notify",
            "WATCHDOG_USEC": "5000000",
            "CACHE_DIRECTORY": root / "cache",
            "STATE_DIRECTORY": root / "state",
        }
        with as_nobody([python, "-m", "visloco.cli.runtime", *options], env=env, umask=0o027) as daemon:
            try:
                for message in (b"READY=1", b"WATCHDOG=1"):
                    while message not in systemd.recv(4096):
                        pass
                with Client(root / "run", timeout_s=20) as client:
                    until(lambda: client.status().backend_status.get("link", {}).get("states"))
                    assert client.status().mode == "passive"
            finally:
                daemon.send_signal(signal.SIGTERM)
        assert daemon.returncode == 0
