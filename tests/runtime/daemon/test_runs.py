"""Whole runs of `visloco-runtime`, from start to exit."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from daemons import Daemon, fill_cache, is_running

STAGES = {"camera": 30, "policy": 20, "control": 250}
SHORT_WALK = ("--terrain", "flat", "--duration", 2)


def test_two_runs_at_once_walk_on_a_loaded_computer():
    fill_cache()
    hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        with Daemon(*SHORT_WALK) as first, Daemon(*SHORT_WALK, "--seed", 1) as second:
            for daemon in (first, second):
                assert daemon.finish() == 0
                report = daemon.report
                assert report["outcome"] == "stopped"
                assert report["distance_m"] == pytest.approx(0.75, abs=0.25)
                assert 2 <= report["duration_s"] < 3.5
                assert len(report["touchdowns"]) >= 8
                assert len({report[stage]["pid"] for stage in STAGES}) == 3
                assert not any(is_running(report[stage]["pid"]) for stage in STAGES)
                assert not daemon.run_dir.exists()
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


@pytest.mark.unhurried
def test_lockstep_repeats_exactly():
    with Daemon(*SHORT_WALK, "--lockstep") as first, Daemon(*SHORT_WALK, "--lockstep") as second:
        assert (first.finish(), second.finish()) == (0, 0)
        one, other = first.report, second.report
    assert len(one["touchdowns"]) >= 8
    for key in ("touchdowns", "distance_m", "duration_s", "outcome"):
        assert one[key] == other[key]
    for stage, rate_hz in STAGES.items():
        assert one[stage]["steps"] == other[stage]["steps"]
        assert one[stage]["rate_hz"] == pytest.approx(rate_hz, rel=0.03)
        assert (
            0 < one[stage]["step_us"]["p50"] <= one[stage]["step_us"]["p99"] <= one[stage]["step_us"]["max"]
        )


@pytest.mark.unhurried
def test_the_default_run_crosses_its_stones():
    with Daemon("--lockstep") as daemon:
        assert (daemon.finish(), daemon.report["outcome"]) == (0, "finished")
        assert daemon.report["distance_m"] > 5


@pytest.mark.unhurried
def test_a_course_file_is_finished_and_a_cliff_is_not(tmp_path):
    platform = "[[box]]\ncenter = [0.5, 0, -0.5]\nsize = [3.0, 1.2, 1.0]\n"
    (tmp_path / "short.toml").write_text(f"finish_x = 0.6\n{platform}")
    (tmp_path / "cliff.toml").write_text(f"finish_x = 4.0\n{platform}")
    with Daemon("--course", tmp_path / "short.toml", "--lockstep") as daemon:
        assert (daemon.finish(), daemon.report["outcome"]) == (0, "finished")
    with Daemon("--course", tmp_path / "cliff.toml", "--lockstep") as daemon:
        assert daemon.finish() == 1
        assert daemon.report["outcome"] in ("halted", "edge", "fell", "timeout")


def test_ctrl_c_while_walking_stops_sits_and_leaves_nothing():
    memory_before = set(Path("/dev/shm").glob("*visloco*"))
    with Daemon("--terrain", "flat").ready() as daemon:
        daemon.await_mode("walking")
        pids, stalled = daemon.pids, daemon.client.stream("state", "depth")
        next(stalled)  # it reads no more, and must not hold up the exit
        assert daemon.finish(signal.SIGINT) == 1  # it neither finished nor lasted a duration
        stalled.close()
        modes = [line.partition(":")[0] for line in daemon.output.splitlines()]
        assert modes.index("walking") < modes.index("sitting") < len(modes) - modes[::-1].index("passive")
        assert daemon.report["outcome"] == "stopped"
        assert set(daemon.report["outcomes"]) <= {"halted"}
        assert "Traceback" not in daemon.output
        assert not any(map(is_running, pids.values()))
        assert not daemon.run_dir.exists()
    assert set(Path("/dev/shm").glob("*visloco*")) == memory_before


@pytest.mark.parametrize(
    ("option", "content", "cause"),
    [
        ("--config", None, "No such file"),
        ("--config", "[payload]\nmass_kg = 99", "0 to 6 kg"),
        ("--course", "finish_x = 1\n[[box]]\ncentre = [0, 0, 0]", "did you mean center?"),
        ("--policy", "not a model", "ONNX"),
    ],
)
@pytest.mark.unhurried
def test_a_bad_file_gets_one_line_and_no_run(tmp_path, option, content, cause):
    path = tmp_path / "input.file"
    if content:
        path.write_text(content)
    with Daemon(option, path) as daemon:
        assert daemon.finish() == 2
        [line] = daemon.output.splitlines()
        assert str(path) in line
        assert cause in line
        assert not daemon.run_dir.exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--speed", "nan"), "m/s"),
        (("--duration", "0"), "out of range"),
        (("--gait", "gallop"), "trot"),
        (("--terrain", "lava"), "stones"),
        (("--backend", "hw", "--seed", "1"), "--seed needs --backend sim"),
        (("--backend", "hw"), "laikago.address is required"),
        (("--report", "/no/such/folder/report.json"), "cannot write"),
    ],
)
@pytest.mark.unhurried
def test_bad_usage_gets_one_line(options, cause):
    with Daemon(*options) as daemon:
        assert daemon.finish() == 2
        [line] = daemon.output.splitlines()
        assert cause in line
