"""Rehearsal, and the comparison that keeps a worse policy from becoming policy.onnx."""

import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")

import onnx
from daemons import visloco
from training_runs import ARS, Inline, new_run, write_recipe

from visloco.cli.train_report import describe_inheritance, describe_loss
from visloco.policies.training import comparison
from visloco.policies.training.comparison import compare
from visloco.policies.training.recipe import Recipe, Task, load_recipe
from visloco.policies.training.run import Run
from visloco.policies.training.tally import Tally
from visloco.policies.training.training_episode import TrainingEpisode
from visloco.runtime.errors import InputError
from visloco.runtime.policy.network import Network
from visloco.runtime.policy.shipped import shipped_policies

STOCK = shipped_policies()["stock"]
GAP = "finish_x = 1.2\n" + "".join(
    f"[[box]]\ncenter = [{x_m}, 0, -0.5]\nsize = [2, 2, 1]\n" for x_m in (-0.3, 1.92)
)
TUNE = 'start_from = "stock"\n' + ARS


def train_a_round(run, change=0.01):
    run.set_weights({name: array + change for name, array in run.weights().items()})
    run.finish_round(run.result_name, stage="ars", episodes=0)
    return run


def failing(run, fails):
    """Episodes in which the old policy always finishes, and the new one unless `fails(task, seed)`."""
    return Inline(lambda recipe, seed, model: model == run.baseline or not fails(recipe.task[0], seed))


def test_the_starting_policy_s_tasks_are_rehearsed_in_turn_on_top_of_the_recipe_s(tmp_path):
    run, met = new_run(tmp_path, TUNE), Counter()
    for _ in range(3):
        episodes = run.draw_episodes(run.random(), 4)
        assert [recipe for recipe, _ in episodes[:4]] == [run.recipe] * 4
        met.update(recipe.task[0].summary() for recipe, _ in episodes[4:])
        run.history.append({})
    assert met == Counter(task.summary() for task in load_recipe("stock").task)
    assert Network(run.onnx(), STOCK).metadata.gaits == ("trot", "pace", "walk")


def test_without_rehearsal_the_old_tasks_are_still_compared_but_their_gaits_are_not_claimed(tmp_path):
    run = train_a_round(new_run(tmp_path, "rehearsal = 0\n" + TUNE))
    assert len(run.draw_episodes(run.random(), 4)) == 4
    assert Network(run.onnx(), STOCK).metadata.gaits == ("trot",)
    assert compare(run, failing(run, lambda task, seed: task.terrain == "stairs")).is_worse


def test_a_policy_hands_its_courses_on_to_the_next_run(tmp_path):
    new_run(tmp_path, TUNE).write_policy("first.onnx")
    text = f'start_from = "{tmp_path / "first.onnx"}"\n{ARS}[[task]]\nterrain = "flat"\n'
    runs = []
    for folder in (tmp_path / "beside", tmp_path / "apart"):
        folder.mkdir()
        (recipe := (tmp_path if folder.name == "beside" else folder) / "next.toml").write_text(text)
        runs.append(Run(load_recipe(str(recipe)), folder, "a test"))
    beside, apart = runs
    assert (beside.rehearsed[0].make_course(0).finish_x, len(beside.rehearsed)) == (0.3, 13)
    assert len(apart.rehearsed) == 12
    assert "also knew short.toml" in list(describe_inheritance(apart))[-1]


def test_a_damaged_list_of_tasks_is_named(tmp_path):
    model = onnx.load(STOCK)
    model.metadata_props.add(key="visloco.tasks", value='{"version": 2}')
    onnx.save(model, tmp_path / "odd.onnx")
    with pytest.raises(InputError, match=r"odd\.onnx: its list of tasks is damaged"):
        new_run(tmp_path, 'start_from = "odd.onnx"\n' + ARS)
    assert not (tmp_path / "checkpoint.npz").exists()


def test_a_file_with_the_name_of_the_start_s_copy_is_not_overwritten(tmp_path):
    (tmp_path / "start.onnx").write_bytes(b"mine")
    with pytest.raises(InputError, match=r"has a start\.onnx but no checkpoint"):
        new_run(tmp_path, TUNE)


def test_a_policy_that_is_worse_on_one_task_does_not_become_the_policy(tmp_path):
    run, seeds = train_a_round(new_run(tmp_path, TUNE)), set()

    def fails(task, seed):
        seeds.add(seed)
        return task.terrain == "stairs"

    result = compare(run, failing(run, fails))
    (stairs,) = (tally for tally in result.tallies if tally.is_worse)
    assert stairs == Tally("stairs, trot at 0.3-0.42 m/s", episodes=12, finished=0, gained=0, lost=12)
    assert {tally.episodes for tally in result.tallies} == {6, 12}
    assert 990_000 <= min(seeds) < max(seeds) < 1_000_000
    assert {path.name for path in tmp_path.glob("*.onnx")} == {"start.onnx", "candidate.onnx"}


def test_a_small_loss_on_every_task_shows_in_the_total(tmp_path):
    run = train_a_round(new_run(tmp_path, TUNE))
    first_seeds = {}
    result = compare(
        run, failing(run, lambda task, seed: first_seeds.setdefault(task.summary(), seed) == seed)
    )
    assert {(tally.episodes, tally.lost, tally.is_worse) for tally in result.tallies} == {(48, 1, False)}
    assert result.is_worse


def test_an_accepted_policy_is_kept_when_more_training_makes_it_worse(tmp_path):
    run = train_a_round(new_run(tmp_path, TUNE))
    first = compare(run, failing(run, lambda task, seed: False))
    accepted = (tmp_path / "policy.onnx").read_bytes()
    assert not (tmp_path / "candidate.onnx").exists()
    assert compare(new_run(tmp_path, TUNE), pool=None) == first
    longer = train_a_round(new_run(tmp_path, TUNE))
    assert longer.baseline == accepted
    assert compare(longer, failing(longer, lambda task, seed: True)).is_worse
    assert (tmp_path / "policy.onnx").read_bytes() == accepted


def test_a_policy_that_has_hardly_changed_is_compared_briefly(tmp_path):
    run = train_a_round(new_run(tmp_path, TUNE), change=1e-5)
    result = compare(run, failing(run, lambda task, seed: task.terrain == "stairs"))
    assert Counter(tally.episodes for tally in result.tallies) == {1: 12, 8: 1}
    assert result.is_worse


def test_a_fine_tuning_of_an_earlier_release_is_compared_with_its_start(tmp_path):
    train_a_round(new_run(tmp_path, TUNE))
    (tmp_path / "start.onnx").unlink()
    shutil.move(tmp_path / "candidate.onnx", tmp_path / "policy.onnx")
    run = new_run(tmp_path, TUNE)
    assert run.baseline == STOCK.read_bytes()
    assert compare(run, failing(run, lambda task, seed: True)).is_worse
    assert "do not rely on it" in describe_loss(run)


@pytest.mark.parametrize(
    ("gained", "lost", "worse"), [(0, 0, False), (0, 7, False), (0, 8, True), (1, 10, False), (1, 11, True)]
)
def test_a_loss_counts_once_a_fair_coin_would_give_it_less_than_once_in_200(gained, lost, worse):
    """A coin gives 0 of 7 once in 128, 0 of 8 once in 256, 1 of 11 once in 171, and 1 of 12 once in 315."""
    assert Tally("", 20, 10, gained, lost).is_worse == worse
    assert Tally("", 20, 10, lost, gained).is_better == worse


@pytest.mark.parametrize(("stairs_after", "least", "most"), [(0.9, 0, 0.05), (0.5, 0.75, 1), (0.0, 1, 1)])
def test_how_often_a_policy_is_called_worse(tmp_path, monkeypatch, stairs_after, least, most):
    """Each policy finishes 90% of its episodes, at random, except for the new one on stairs."""
    run, random = train_a_round(new_run(tmp_path, TUNE)), np.random.default_rng(0)

    def run_pairs(run, pool, trials):
        chances = [(0.9, stairs_after if task.terrain == "stairs" else 0.9) for task, _ in trials]
        return (random.uniform(size=(len(trials), 2)) < chances).tolist()

    monkeypatch.setattr(comparison, "_run_pairs", run_pairs)
    monkeypatch.setattr(comparison, "_first_episodes", lambda run: comparison.USUAL_EPISODES)
    results = [comparison.Comparison(0, True, comparison._tally_tasks(run, None)) for _ in range(200)]
    rate = np.mean([result.is_worse for result in results])
    assert least <= rate <= most


def test_the_command_names_a_ruined_policy_and_fails(tmp_path):
    plan = "[dagger]\nrounds = 2\nepisodes = 1\nsteps = 30\nbatch = 4\nlearning_rate = 1\n"
    plan += "[comparison]\nepisodes = 8\ninherited_tasks = false\n"
    write_recipe(tmp_path, 'start_from = "stock"\nrehearsal = 0\n' + plan, GAP)
    result = visloco("train", "tiny.toml", "--out", "run", "--jobs", 1, cwd=tmp_path)
    assert result.returncode == 1
    assert re.search(r"short.toml, trot at 0.375 m/s +\d+/\d+ +\d+/\d+ +WORSE", result.stdout)
    assert "Done" not in result.stdout
    assert "has not become policy.onnx, and is in run/candidate.onnx" in result.stderr
    assert not (tmp_path / "run" / "policy.onnx").exists()


def test_a_push_that_halts_the_robot_does_not_end_a_training_episode():
    episode = TrainingEpisode(Recipe(task=[Task(terrain="flat", push_ns=20)]), 2)
    episode.use_model(STOCK.read_bytes(), Path("stock"))
    list(episode.steps())
    stand_and_walk = 2
    assert (episode.outcome, episode.command.number > stand_and_walk) == ("finished", True)
