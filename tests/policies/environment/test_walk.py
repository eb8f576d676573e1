"""The Gymnasium environment, and the way from it to the daemon."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("gymnasium")
pytest.importorskip("torch")

import gymnasium
import torch
from daemons import Daemon
from gymnasium.utils.env_checker import check_env

from visloco.policies.environment.actions import LANDMARKS, foothold_and_body
from visloco.policies.environment.export import export_policy
from visloco.policies.training.training_episode import TrainingEpisode
from visloco.runtime.action_ranges import BODY_HIGH, BODY_LOW
from visloco.runtime.config.load import load_settings
from visloco.runtime.errors import InputError
from visloco.runtime.policy.network import load_policy

ID = "visloco/Walk-v0"
DOCS = (Path(__file__).parents[3] / "docs" / "gymnasium.md").read_text(encoding="utf-8")
NEUTRAL = np.zeros(16, np.float32)
FLOOR = "[[box]]\ncenter = [0, 0, -0.5]\nsize = [4, 2, 1]\n"


@pytest.fixture
def short_course(tmp_path):
    (tmp_path / "short.toml").write_text("finish_x = 0.3\n" + FLOOR)
    return tmp_path / "short.toml"


def play(env, choose=lambda observation: NEUTRAL, seed=0):
    """The rewards, whether it was terminated, and the info of its reset and of its last step."""
    (observation, first), rewards, ends = env.reset(seed=seed), [], (False, False)
    while not any(ends):
        observation, reward, *ends, info = env.step(choose(observation))
        rewards.append(reward)
    assert not all(ends)
    return rewards, ends[0], first | info


class Reactive(torch.nn.Module):
    """It answers with zeros until it is told to walk, as the environment does while the robot rises."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layer = torch.nn.Linear(49, 16)

    def forward(self, observations):
        return 0.2 * torch.tanh(self.layer(observations["state"])) * observations["command"][:, :1]


@pytest.mark.filterwarnings("error")
def test_it_passes_the_checker_of_gymnasium():
    with gymnasium.make(ID, inputs=["depth", "valid", "state", "command", "legs", "ground", "motion"]) as env:
        check_env(env.unwrapped)


def test_the_ends_of_an_action_are_the_ends_of_the_contract_s_ranges():
    footholds, bodies = foothold_and_body(np.outer([-7, -1, 0, 0.5, 1], np.ones(16)), LANDMARKS)
    np.testing.assert_allclose(footholds[:, 3], np.outer([-1, -1, 0, 0.5, 1], [0.25, 0.2]), atol=1e-6)
    np.testing.assert_allclose(bodies[[0, 1, 4]], [BODY_LOW, BODY_LOW, BODY_HIGH], atol=1e-6)
    np.testing.assert_allclose(bodies[2:4, 7], [1.5, 3.25])


def test_the_finish_truncates_an_episode_and_a_misstep_terminates_it(short_course):
    with gymnasium.make(ID, course=short_course) as env:
        rewards, terminated, info = play(env, seed=1_000_000)
        assert (terminated, info["outcome"], info["is_success"]) == (False, "finished", True)
        assert 0.5 < np.mean(rewards) <= 1
        assert info["seed"] < 990_000
        assert play(env, seed=1_000_000)[0] == rewards
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(NEUTRAL)
    with gymnasium.make(ID, terrain="gaps") as env:
        rewards, terminated, info = play(env)
        assert (terminated, info["outcome"], info["is_success"], rewards[-1]) == (True, "edge", False, 0)


def test_the_exported_file_walks_as_the_actor_did(short_course, tmp_path):
    actor = Reactive()

    def choose(observation):
        batch = {name: torch.from_numpy(value)[None] for name, value in observation.items()}
        return actor(batch)[0].detach()

    with gymnasium.make(ID, course=short_course) as env:
        play(env)
        neutral = env.unwrapped.episode.judge.touchdowns
        seed = play(env, choose)[2]["seed"]
        export_policy(actor, env, tmp_path / "actor.onnx")
    episode = TrainingEpisode(env.unwrapped.recipe, seed)
    episode.use_model((tmp_path / "actor.onnx").read_bytes(), tmp_path / "actor.onnx")
    list(episode.steps())
    np.testing.assert_allclose(episode.judge.touchdowns, env.unwrapped.episode.judge.touchdowns, atol=1e-4)
    assert np.abs(np.subtract(episode.judge.touchdowns[:6], neutral[:6])).max() > 2e-3


def test_a_recipe_gives_another_robot_commands_in_the_field(tmp_path):
    pytest.importorskip("mujoco")
    commands = '[[command]]\nverb = "walk"\nseconds = 1\nspeed = 0.2\ngait = "walk"\n'
    (tmp_path / "yard.toml").write_text("version = 2\n" + FLOOR + commands)
    (tmp_path / "mix.toml").write_text('network = "blind"\nrobot = "go2"\n[[task]]\ncourse = "yard.toml"\n')
    options = {"conditions": "field", "inputs": ["depth", "valid", "state", "command"]}
    with gymnasium.make(ID, recipe=tmp_path / "mix.toml", **options) as env:
        valid = env.reset(seed=0)[0]["valid"]
        assert (valid.shape, valid.any()) == ((1, 24, 32), True)
        assert play(env)[2]["outcome"] == "safe"
        export_policy(Reactive(), env, tmp_path / "go2.onnx")
    assert load_policy(str(tmp_path / "go2.onnx"), load_settings(None, "go2")).metadata.gaits == (
        "trot",
        "walk",
    )


def test_environments_in_one_process_do_not_disturb_each_other(short_course):
    with gymnasium.make(ID, course=short_course) as env:
        alone = play(env, seed=1)[0]
    envs = gymnasium.make_vec(ID, 2, course=short_course)
    envs.reset(seed=[0, 1])
    together = [envs.step(np.array([NEUTRAL + 0.9, NEUTRAL]))[1][1] for _ in alone]
    envs.close()
    assert together == alone


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({"terrain": "lava"}, "choose from flat, stones"),
        ({"terrain": "flat", "recipe": "quick"}, "only one of"),
        ({"course": "gone.toml"}, "gone.toml: No such file"),
        ({"inputs": ["truth"]}, "unknown input 'truth'"),
        ({"inputs": "state"}, "a list of names"),
        ({"robot": "spot"}, "choose from go2, laikago"),
    ],
)
def test_a_bad_keyword_is_refused_with_its_cause(keywords, reason):
    with pytest.raises(InputError, match=reason):
        gymnasium.make(ID, **keywords)


def test_a_bad_action_or_export_is_refused(short_course, tmp_path):
    with gymnasium.make(ID, course=short_course) as env:
        env.reset(seed=0)
        for action, reason in ((NEUTRAL[:8], r"not \(8,\)"), (NEUTRAL * np.nan, "not finite")):
            with pytest.raises(InputError, match=reason):
                env.unwrapped.step(action)
        with pytest.raises(InputError, match="the daemon runs no wrappers"):
            export_policy(Reactive(), gymnasium.wrappers.FlattenObservation(env), tmp_path / "bad.onnx")
        narrow = Reactive()
        narrow.layer = torch.nn.Linear(49, 8)
        with pytest.raises(InputError, match="a row of 16"):
            export_policy(narrow, env, tmp_path / "bad.onnx")
    assert not (tmp_path / "bad.onnx").exists()


def test_it_is_found_by_its_long_name_and_needs_no_torch():
    code = f"import gymnasium, sys; gymnasium.make('visloco.policies.environment:{ID}'); "
    subprocess.run([sys.executable, "-c", code + "assert 'torch' not in sys.modules"], check=True)


def test_the_documented_example_gives_a_policy_that_the_daemon_runs(short_course, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("example.py").write_text(re.search(r"```python\n(.*?)```", DOCS, re.DOTALL)[1])
    assert runpy.run_path("example.py")["actor"].layer.weight.any()
    monkeypatch.undo()
    with Daemon("--course", short_course, "--policy", tmp_path / "mine.onnx", "--lockstep") as daemon:
        assert (daemon.finish(), daemon.report["outcome"]) == (0, "finished")
