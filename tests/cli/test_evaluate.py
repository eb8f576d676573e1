import json
import shutil
import subprocess
import sys

import cv2
import pytest
from constant_policy import write_constant_policy
from scipy.stats import binomtest

from visloco.cli.main import main
from visloco.runtime.recording.reader import Recording
from visloco.sim_backend.evaluation.scores import wilson_interval

SHORT = "finish_x = 0.6\n[[box]]\ncenter = [0, 0, -0.5]\nsize = [6, 3, 1]\n"


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    pytest.importorskip("onnx")
    return str(
        write_constant_policy(tmp_path_factory.mktemp("policy") / "blind.onnx", gaits=("trot", "walk"))
    )


@pytest.fixture
def evaluate(policy, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "short.toml").write_text(SHORT)

    def evaluate(*options):
        usual = {"--policy": policy, "--episodes": "2", "--first-seed": "7", "--jobs": "1"}
        unsaid = [word for pair in usual.items() if pair[0] not in options for word in pair]
        monkeypatch.setattr(sys, "argv", ["visloco", "eval", *unsaid, *options])
        with pytest.raises(SystemExit) as caught:
            main()
        return caught.value.code, *capsys.readouterr()

    return evaluate


def test_json_is_the_same_from_one_process_or_two(evaluate, policy):
    options = ["--course", "short.toml", "--terrain", "piles", "--json"]
    status, out, _ = evaluate(*options)
    report = json.loads(out)
    assert (status, report["success_rate"]) == (0, 0.5)
    assert [(entry["course"], entry["success_rate"]) for entry in report["courses"]] == [
        ("piles", 0),
        ("short", 1),
    ]
    assert 0.25 < report["mean_speed_mps"] < 0.4
    assert report["realtime_factor"] > 0
    episode = report["episodes"][-1]
    assert (episode["seed"], episode["outcome"]) == (8, "finished")
    assert episode["distance_m"] > 0.6
    assert {leg for _, leg, x_m, _, _ in episode["touchdowns"] if x_m > 0.6} == {0, 1, 2, 3}
    assert [z_m for *_, z_m in episode["touchdowns"]] == pytest.approx(
        [0.0265] * len(episode["touchdowns"]), abs=0.004
    )

    command = [sys.executable, "-m", "visloco.cli", "eval", "--policy", policy, *options]
    run = subprocess.run(
        [*command, "--episodes=2", "--first-seed=7", "--jobs=2"], capture_output=True, check=True
    )
    assert (json.loads(run.stdout)["episodes"], run.stderr) == (report["episodes"], b"")


def test_a_cluster_gives_the_same_episodes_without_the_files(evaluate, policy, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    shutil.copy(policy, "mine.onnx")
    options = "--course", "short.toml", "--policy", "mine.onnx", "--json"
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        local_directory=tmp_path,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    ) as cluster:
        monkeypatch.chdir(tmp_path)
        status, out, _ = evaluate(*options, "--scheduler", cluster.scheduler_address)
    assert (status, json.loads(out)["episodes"]) == (0, json.loads(evaluate(*options)[1])["episodes"])


def test_table_and_exit_status(evaluate):
    status, out, error = evaluate(
        "--terrain", "Piles, gaps", "--course", "short.toml", "--min-success", "0.9"
    )
    rows = {line.split()[0]: line.split() for line in out.splitlines()}
    assert rows["short"][:3] == ["short", "2/2", "34-100%"]
    assert rows["piles"][-2:] == ["7", "8"]
    assert rows["gaps"][3].endswith("/24")
    assert status == 1
    assert error.startswith("error: success is below 0.9 on piles (0)")


@pytest.mark.parametrize(
    "options",
    [
        ["--robot", "mesh"],
        ["--conditions", "field"],
        ["--native", "480x270"],
        ["--gait", "walk"],
        ["--speed", "0.2"],
        ["--config", "laden.toml"],
    ],
)
def test_each_option_changes_the_episode(evaluate, tmp_path, options):
    (tmp_path / "laden.toml").write_text("[payload]\nmass_kg = 3\n[camera.front]\npitch_deg = 60\n")
    usual = ["--course", "short.toml", "--episodes", "1", "--json"]
    plain, changed = (json.loads(evaluate(*usual, *extra)[1])["episodes"][0] for extra in ([], options))
    assert changed["outcome"] == "finished"
    assert changed["touchdowns"] != plain["touchdowns"]


def test_draws_the_footprints(evaluate):
    pytest.importorskip("matplotlib")
    assert evaluate("--terrain", "piles", "--draw", "walk.png")[0] == 0
    picture = cv2.imread("walk.png")
    below_legend = picture[picture.shape[0] // 8 :]
    assert (below_legend == (0xB2, 0x72, 0x00)).all(axis=2).sum() > 50  # the front left foot's blue


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--terrain", "lava"], "stones, piles"),
        (["--gait", "gallop"], "trot, pace, walk"),
        (["--gait", "pace"], "not trained for the pace"),
        (["--robot", "a1"], "laikago, mesh"),
        (["--robot", "unitree"], "now called laikago"),
        (["--robot", "missing.toml"], "missing.toml"),
        (["--robot", "go2"], "laikago"),
        (["--physics", "ode"], "pybullet, mujoco"),
        (["--physics", "mujoco", "--robot", "mesh"], "MuJoCo"),
        (["--conditions", "wet"], "paper, field"),
        (["--conditions", "field", "--physics", "PyBullet"], "runs in MuJoCo"),
        (["--speed", "0.2", "--speed=0.3"], "--speed was given 2 times"),
        (["--scheduler", "nonsense://"], "not an address"),
        (["--trace"], "needs --json"),
        (["--record", "short.toml"], "cannot make this folder"),
        (["--native", "1x1"], "480x270"),
        (["--policy", "missing.onnx"], "missing.onnx"),
        (["--course", "missing.toml"], "missing.toml"),
        (["--config", "short.toml"], "short.toml"),
        (["--episodes", "0"], "--episodes"),
        (["--speed", "nan"], "--speed"),
        (["--first-seed", "-1"], "--first-seed"),
        (["--min-success", "90"], "from 0 to 1"),
        (["--draw", "short.toml"], ".png"),
        (["--draw", "nowhere/a.png"], "cannot write"),
    ],
)
def test_bad_input_gets_one_line(evaluate, options, cause):
    status, out, error = evaluate(*options)
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert cause in error


def test_two_policies_are_compared_on_the_same_seeds(evaluate, policy):
    options = ["--terrain", "gaps", "--physics", "mujoco", "--episodes", "1", "--json", "--trace"]
    blind, stock = json.loads(evaluate("--policy", policy, "--policy", "stock", *options)[1])["policies"]
    assert [(each["policy"], each["successes"]) for each in (blind, stock)] == [(policy, 0), ("stock", 1)]
    assert stock["difference"] == stock["courses"][0]["difference"]
    assert [stock["difference"][key] for key in ("success_rate", "gained", "lost")] == [1, 1, 0]
    [episode] = stock["episodes"]
    assert [row[0] for row in episode["trunk"][:3]] == [0, 0.05, 0.1]
    assert episode["trunk"][-1][1:3] == pytest.approx([episode["distance_m"], 0], abs=0.1)


def test_a_failed_episode_leaves_a_recording_that_replays(evaluate, tmp_path, monkeypatch, capsys):
    (tmp_path / "failed").mkdir()
    (tmp_path / "failed" / "piles-7.mcap").write_text("precious")
    options = ["--terrain", "piles", "--course", "short.toml", "--episodes", "1", "--record", "failed"]
    failure = json.loads(evaluate(*options, "--json")[1])["episodes"][0]
    assert sorted(path.name for path in (tmp_path / "failed").iterdir()) == ["piles-7-2.mcap", "piles-7.mcap"]
    assert (tmp_path / "failed" / "piles-7.mcap").read_text() == "precious"
    recording = Recording(tmp_path / "failed" / "piles-7-2.mcap")
    *_, last = (batch.ticks for batch in recording.batches() if len(batch.ticks))
    end_s = failure["commands"][0]["began_s"] + failure["duration_s"]
    assert last["sensors"]["time_s"][-1] == pytest.approx(end_s, abs=0.005)
    monkeypatch.setattr(sys, "argv", ["visloco", "replay", "failed/piles-7-2.mcap"])
    with pytest.raises(SystemExit) as caught:
        main()
    assert (caught.value.code, "identical" in capsys.readouterr().out) == (0, True)


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (3, 7), (95, 100), (100, 100)])
def test_wilson_interval_is_scipys(successes, trials):
    expected = binomtest(successes, trials).proportion_ci(method="wilson")
    assert wilson_interval(successes, trials) == pytest.approx(tuple(expected), abs=1e-6)
