"""Whole training runs, of a few very short episodes."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")

import psutil
import torch
from daemons import START_S, is_running, until
from distributed import LocalCluster
from training_runs import ARS, COURSE, Inline, new_run, write_recipe

from visloco.cli.train import train
from visloco.policies.check import make_up
from visloco.policies.training import ars as search
from visloco.policies.training import cluster
from visloco.policies.training.ars_rollouts import ScoredRollout
from visloco.policies.training.checkpoint import claim, load_checkpoint, read_arrays, write_arrays
from visloco.policies.training.dagger import dagger
from visloco.policies.training.weights import read_weights
from visloco.runtime.config import Settings
from visloco.runtime.config.load import load_settings
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.policy.contract import Decision, Observation
from visloco.runtime.policy.network import Network, load_policy
from visloco.runtime.policy.shipped import shipped_policies
from visloco.runtime.record_types import blank

VERSION_1 = Path(__file__).parent / "version-1"  # The first release trained this run.
DAGGER = "[dagger]\nrounds = 4\nepisodes = 2\nsteps = 40\nbatch = 8\n"
BOTH = 'network = "paper"\n' + DAGGER + ARS


def finish(run, pool):
    return [*dagger(run, pool), *search.ars(run, pool)]


def figures(folder):
    history = load_checkpoint(folder / "checkpoint.npz").history
    return [(entry["stage"], entry["samples"], entry.get("reward")) for entry in history]


def assert_same_weights(ours, theirs):
    for name, array in read_weights(ours.read_bytes()).items():
        np.testing.assert_allclose(array, read_weights(theirs.read_bytes())[name], atol=1e-6)


@contextmanager
def training(folder):
    command = [sys.executable, "-m", "visloco.cli", "train", "tiny.toml", "--out", ".", "--jobs", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def children(process):
    return [child.pid for child in psutil.Process(process.pid).children()]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    torch.set_num_threads(1)  # as with two jobs
    folder = tmp_path_factory.mktemp("unbroken")
    finish(new_run(folder, BOTH), Inline())
    return folder


@pytest.fixture
def finished(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "run")


def test_dagger_lowers_the_loss_and_leaves_a_policy_that_loads(unbroken):
    history = load_checkpoint(unbroken / "checkpoint.npz").history
    assert [entry["stage"] for entry in history] == ["dagger"] * 4 + ["ars"] * 2 + ["check"]
    assert [entry["walker"] for entry in history[:4]] == ["teacher"] * 2 + ["student"] * 2
    assert history[3]["loss"] < history[1]["loss"]
    assert load_policy(str(unbroken / "policy.onnx"), Settings()).metadata.gaits == ("trot",)


def test_a_run_that_is_interrupted_and_then_killed_ends_as_an_unbroken_one(unbroken, tmp_path):
    write_recipe(tmp_path, BOTH)
    with training(tmp_path) as process:
        assert process.stdout.readline().startswith("DAgger round 1/4")
        workers = children(process)
        with pytest.raises(InputError, match="another `visloco train` is running there"):
            train(str(tmp_path / "tiny.toml"), tmp_path)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(START_S) == 130
        assert process.stderr.read() == "Stopped. The same command resumes from the last round saved in .\n"
    with training(tmp_path) as process:
        assert process.stdout.readline().startswith("Resuming . after DAgger round")
        next(line for line in process.stdout if line.startswith("ARS iteration 1/2"))
        workers += children(process)
    assert len(workers) >= 4
    until(lambda: not any(map(is_running, workers)))
    with training(tmp_path) as process:
        output, errors = process.communicate(timeout=START_S)
    assert (process.returncode, errors) == (0, "")
    assert "short.toml, trot at 0.375 m/s - 6/6 Done: policy.onnx" in " ".join(output.split())
    assert figures(tmp_path) == figures(unbroken)
    assert_same_weights(tmp_path / "ars.onnx", unbroken / "ars.onnx")
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_a_cluster_gives_the_same_run_without_the_course_file(unbroken, tmp_path):
    run = new_run(tmp_path, BOTH)
    (tmp_path / "short.toml").unlink()
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, local_directory=tmp_path, **loopback) as workers,
        cluster.dask_workers(workers.scheduler_address) as pool,
    ):
        ours = (psutil.Process(), *psutil.Process().children())
        listening = [
            each for process in ours for each in process.net_connections() if each.status == "LISTEN"
        ]
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
        finish(run, pool)
        assert not workers.get_client().run(lambda: "torch" in __import__("sys").modules).popitem()[1]
    assert figures(tmp_path) == figures(unbroken)


def test_a_scheduler_that_is_not_there_gets_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.3)
    recipe = write_recipe(tmp_path, BOTH)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(VislocoError, match="no Dask scheduler answered"):
            train(recipe, tmp_path, 1, f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    with pytest.raises(InputError, match="not an address"):
        train(recipe, tmp_path, 1, "nonsense://")


@pytest.mark.parametrize(
    ("after", "kept"),
    [
        (ScoredRollout(0.6, True, 9), True),
        (ScoredRollout(0.4, True, 9), False),
        (ScoredRollout(0.6, False, 9), False),
    ],
)
def test_a_search_is_kept_only_if_it_is_no_worse_on_held_out_seeds(tmp_path, after, kept):
    run, seeds = new_run(tmp_path, 'start_from = "stock"\n' + ARS), {"search": [], "check": []}

    def score(recipe, seed, model, weights):
        seeds["search" if weights else "check"].append(seed)
        if weights:
            return ScoredRollout(float(weights["body_head.bias"][0]), True, 9)
        return ScoredRollout(0.5, True, 9) if model == (tmp_path / "before-ars.onnx").read_bytes() else after

    assert finish(run, Inline(score))[-1]["kept"] == kept
    assert seeds["search"][::2] == seeds["search"][1::2]
    assert max(seeds["search"]) < seeds["check"][0] == seeds["check"][1] < 1_000_000
    assert_same_weights(tmp_path / "before-ars.onnx", shipped_policies()["stock"])
    assert_same_weights(tmp_path / "candidate.onnx", tmp_path / ("ars.onnx" if kept else "before-ars.onnx"))
    old, new = (read_weights((tmp_path / name).read_bytes()) for name in ("before-ars.onnx", "ars.onnx"))
    assert {name for name in old if (old[name] != new[name]).any()} == {
        "preference_head.bias",
        "body_head.weight",
        "body_head.bias",
    }
    assert new["body_head.bias"][0] > old["body_head.bias"][0]


def test_ars_alone_moves_every_weight(tmp_path):
    run = new_run(tmp_path, 'network = "pmtg"\n' + ARS)
    first = run.weights()
    finish(run, Inline())
    searched = read_weights((tmp_path / "ars.onnx").read_bytes())
    assert all((array != searched[name]).any() for name, array in first.items())


def test_a_finished_run_does_nothing_more_until_its_recipe_grows(finished):
    assert finish(new_run(finished, BOTH), Inline()) == []
    longer = new_run(finished, BOTH.replace("rounds = 4", "rounds = 5"))
    assert [entry["stage"] for entry in finish(longer, Inline())] == ["dagger", "ars", "ars", "check"]


@pytest.mark.parametrize("name", ["checkpoint.npz", "samples-0001.npz"])
@pytest.mark.parametrize("damage", ["empty", "cut", "flipped"])
def test_a_damaged_file_is_named_and_nothing_is_overwritten(finished, name, damage):
    content = bytearray((finished / name).read_bytes())
    content[len(content) // 2] ^= 1
    (finished / name).write_bytes({"empty": b"", "cut": content[:5000], "flipped": content}[damage])
    write_recipe(finished, longer := BOTH.replace("rounds = 4", "rounds = 5"))
    before = {path: path.read_bytes() for path in finished.iterdir()}
    with pytest.raises(InputError, match=f"{name}: damaged"):
        finish(new_run(finished, longer), Inline())
    assert {path: path.read_bytes() for path in finished.iterdir()} == before


def test_a_folder_that_holds_something_else_is_refused(finished):
    with pytest.raises(InputError, match="holds a paper network"):
        new_run(finished, DAGGER)
    arrays = read_arrays(finished / "checkpoint.npz")
    write_arrays(finished / "checkpoint.npz", arrays | {"header": json.dumps({"version": 3})})
    with pytest.raises(InputError, match="written by a newer visloco"):
        new_run(finished, BOTH)
    (finished / "checkpoint.npz").unlink()
    with pytest.raises(InputError, match=r"has a policy\.onnx but no checkpoint"):
        new_run(finished, BOTH)


def test_a_start_from_another_network_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"stock\.onnx: its weights do not fit the paper network"):
        new_run(tmp_path, 'start_from = "stock"\n' + BOTH)


def test_a_folder_that_cannot_be_made_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with (
        pytest.raises(InputError, match="cannot use it as the run's folder"),
        claim(tmp_path / "file" / "run"),
    ):
        pass


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"needs torch; run .* pip install .*\[train\]"):
        train("quick", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_episodes_that_give_no_samples_are_explained(tmp_path):
    ledge = COURSE.replace("[4, 2, 1]", "[0.5, 0.26, 1]")
    with pytest.raises(VislocoError, match=r"ended \(edge\) before it gave a sample"):
        finish(new_run(tmp_path, BOTH, course=ledge), Inline())


def test_another_robot_learns_from_the_laikago_s_policy_under_commands_in_the_field(tmp_path):
    pytest.importorskip("mujoco")
    keys = 'robot = "go2"\nconditions = "field"\nstart_from = "laikago/stock"\nrehearsal = 0\n'
    plans = "[dagger]\nrounds = 2\nepisodes = 1\nteacher_rounds = 0\nsteps = 2\nbatch = 2\n"
    plans += "[ars]\niterations = 1\ndirections = 1\ncheck_episodes = 1\nsigma = 1e-4\nstep = 1e-4\n"
    course = COURSE.replace("finish_x = 0.3", "version = 2")
    course += '[[command]]\nverb = "walk"\nseconds = 1\nspeed = 0.2\nturn = 0.3\ngait = "walk"\n'
    history = finish(new_run(tmp_path, keys + plans, course=course), Inline())
    assert [entry["finished"] for entry in history] == [1, 1, 1, 1]
    assert 0.3 < history[-1]["reward"] < 1
    metadata = load_policy(str(tmp_path / "candidate.onnx"), load_settings(None, "go2")).metadata
    assert (metadata.robot, list(metadata.mounts), metadata.gaits) == ("go2", ["front"], ("trot", "walk"))
    with pytest.raises(InputError, match="holds a run for the robot go2, not laikago"):
        new_run(tmp_path, DAGGER)


def test_a_network_that_reads_images_has_as_many_as_its_robot(tmp_path):
    plan = 'network = "paper"\nrobot = "go2"\n[dagger]\nrounds = 2\nepisodes = 1\nsteps = 2\n'
    finish(new_run(tmp_path, plan), Inline())
    assert read_arrays(tmp_path / "samples-0000.npz")["depth"].shape[1:] == (1, 24, 32)
    assert "depth" in load_policy(str(tmp_path / "policy.onnx"), load_settings(None, "go2")).inputs


def assert_same_answers(ours, theirs):
    observation, random = blank(Observation), np.random.default_rng(0)
    networks = [Network(model, Path("test.onnx")) for model in (ours, theirs)]
    for _ in range(3):
        make_up(observation, random)
        one, other = blank(Decision), blank(Decision)
        networks[0].decide(observation, one)
        networks[1].decide(observation, other)
        for name in networks[1].outputs:
            np.testing.assert_allclose(one[name], other[name], rtol=1e-5, atol=1e-5)


def test_a_run_of_version_1_resumes(tmp_path):
    folder = shutil.copytree(VERSION_1, tmp_path / "run")
    run = new_run(folder, 'network = "blind"\n[dagger]\nrounds = 3\nepisodes = 1\nsteps = 40\nbatch = 8\n')
    assert_same_answers(run.onnx(), (VERSION_1 / "policy.onnx").read_bytes())
    (entry,) = finish(run, Inline())
    assert entry["loss"] < run.history[1]["loss"]
    assert len(load_checkpoint(folder / "checkpoint.npz").history) == 3


@pytest.mark.parametrize(
    ("network", "path"),
    [("blind", VERSION_1 / "policy.onnx"), *shipped_policies().items()],
    ids=lambda value: getattr(value, "name", value),
)
def test_earlier_policies_serve_as_a_start(network, path, tmp_path):
    run = new_run(tmp_path, f'network = "{network}"\nstart_from = "{path}"\n' + ARS)
    assert_same_answers(run.onnx(), path.read_bytes())
