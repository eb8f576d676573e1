"""The networks, their export, ARS's arithmetic and the baselines."""

import math
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from visloco.policies.baselines.heuristic import valid_footholds
from visloco.policies.check import make_up
from visloco.policies.export import export
from visloco.policies.training.ars import ars_step
from visloco.policies.training.ars_rollouts import scored_rollout
from visloco.policies.training.pilots import RecipeEpisode
from visloco.policies.training.recipe import Ars, Recipe, Task
from visloco.policies.training.rewards import paper_reward, tracking_reward
from visloco.policies.training.run import NETWORKS
from visloco.policies.training.weights import read_weights, with_weights
from visloco.runtime.config import Settings
from visloco.runtime.errors import InputError
from visloco.runtime.perception.elevation_map import remembered_points
from visloco.runtime.policy.contract import HEIGHT, SEEN, Observation, input_shape
from visloco.runtime.policy.metadata import describe
from visloco.runtime.policy.network import Network, open_session
from visloco.runtime.policy.shipped import shipped_policies
from visloco.runtime.record_types import blank
from visloco.runtime.records import Command, Verb
from visloco.sim_backend.terrain.generators import make_course
from visloco.sim_backend.truth import Truth

PATH = Path("test.onnx")
STOCK = shipped_policies()["stock"].read_bytes()


def exported(network):
    return export(network, network.inputs, network.outputs, describe("a test"))


def recipe_of(terrain="flat", **keys):
    return Recipe(task=[Task(terrain=terrain)], ars=Ars(), **keys)


def episode_of(recipe, model, terrain):
    episode = RecipeEpisode(recipe, make_course(terrain, 0), 0, Settings())
    episode.use_model(model, PATH)
    return episode


@pytest.mark.parametrize("name", NETWORKS)
def test_an_export_answers_as_its_source_does(name):
    """So does an untrained export that is given the weights afterwards, as ARS gives them."""
    torch.manual_seed(0)
    network, random, observation = NETWORKS[name](2), np.random.default_rng(0), blank(Observation)
    untrained = exported(network)
    for weight in network.state_dict().values():
        weight += 0.05 * torch.randn_like(weight)
    weights = {key: weight.numpy() for key, weight in network.state_dict().items()}
    model = exported(network)
    assert all(np.array_equal(read_weights(model)[key], weight) for key, weight in weights.items())
    for session in (open_session(model, PATH), open_session(with_weights(untrained, weights), PATH)):
        for _ in range(10):
            make_up(observation, random)
            inputs = {key: observation[key][None, : input_shape(key, 2)[0]] for key in network.inputs}
            source = network(*map(torch.tensor, inputs.values()))
            for theirs, ours in zip(session.run(network.outputs, inputs), source, strict=True):
                np.testing.assert_allclose(theirs, ours.detach(), rtol=1e-4, atol=1e-4)


def test_the_reward_is_the_paper_s():
    truth, (cos, sin) = blank(Truth), (math.cos(-0.4), math.sin(-0.4))
    truth["rotation"] = [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]
    truth["position_m"], truth["velocity_mps"] = (3, -0.1, 0.4), (0.6, 0.02, 1)
    assert paper_reward(truth, 0.375) == pytest.approx(0.375 - 1.25 * 0.12 - 0.05)
    truth["velocity_mps"] = (-0.2, -0.02, 0)
    assert paper_reward(truth, 0.375) == pytest.approx(-0.2 - 1.25 * 0.12 - 0.05)


def test_under_commands_the_reward_follows_the_error_in_the_heading_frame():
    truth, command = blank(Truth), blank(Command)
    truth.rotation, truth.velocity_mps = [[0, -1, 0], [1, 0, 0], [0, 0, 1]], (-0.1, 0.3, 0)
    truth.angular_velocity_body_radps = (0, 0, 0.4)
    command.verb, command.velocity_heading_mps, command.yaw_rate_radps = Verb.WALK, (0.3, 0.1), 0.4
    assert tracking_reward(truth, command) == pytest.approx(1)
    command.verb = Verb.STOP
    assert tracking_reward(truth, command) == pytest.approx(math.exp(-0.11 / 0.25**2))


def test_ars_climbs_a_hill_whatever_each_pair_s_course_is_worth():
    random, plan = np.random.default_rng(0), Ars(step=0.02)
    top, weights = random.normal(size=20) * 0.3, np.zeros(20)
    for _ in range(150):
        directions = random.normal(size=(plan.directions, 20))
        tried = weights + plan.sigma * directions[:, None] * np.array([[1], [-1]])
        rewards = 100 * random.normal(size=(plan.directions, 1)) - ((tried - top) ** 2).sum(axis=2)
        weights += ars_step(directions, rewards, plan)
    assert np.linalg.norm(weights - top) < 0.1 * np.linalg.norm(top)
    assert not ars_step(directions, np.ones((plan.directions, 2)), plan).any()


def test_a_seed_decides_an_attempt_and_a_misstep_ends_its_reward():
    blind, model = recipe_of("gaps", network="blind"), exported(NETWORKS["blind"](2))
    misstep = scored_rollout(blind, 1, model, {})
    assert misstep == scored_rollout(blind, 1, model, {})
    assert not misstep.finished
    crossing = scored_rollout(recipe_of("gaps"), 1, STOCK, {})
    assert crossing.finished
    assert 0 < misstep.reward < crossing.reward < 1


def test_the_heuristic_shuns_edges_slopes_holes_and_what_is_out_of_reach():
    ground = torch.zeros(1, 4, 3, 21, 17)
    ground[:, :, SEEN] = 1
    ground[0, 0, HEIGHT, 10:] = 0.18
    ground[0, 1, HEIGHT] = 0.025 * math.tan(math.radians(30)) * (torch.arange(21)[:, None] - 10)
    ground[0, 2, SEEN, 9:12] = 0
    ground[0, 3, HEIGHT] = -0.35
    step, slope, gap, pit = valid_footholds(ground)[0, :, :, 8].tolist()
    assert step == [True] * 8 + [False] * 4 + [True] * 9
    assert gap == [True] * 7 + [False] * 7 + [True] * 7
    assert not any(slope[2:-2] + pit)


def test_pmtg_trots_without_the_mpc_and_the_daemon_refuses_it():
    model = exported(NETWORKS["pmtg"](2))
    with episode_of(recipe_of(network="pmtg"), model, "flat") as episode:
        while episode.judge.walked_s < 0.1:
            assert episode.advance() is None
        last_tick = int(episode.controller.memory["state"]["tick"])
        while episode.judge.walked_s < 4:
            assert episode.advance() is None
        assert episode.judge.distance_m > 1
        assert episode.controller.memory["state"]["tick"] == last_tick
    with pytest.raises(InputError, match="unknown output 'modulation'"):
        Network(model, PATH)


def test_each_ablation_takes_away_what_it_names():
    points, rises_m = {}, {}
    for without in (None, "memory", "foothold-height"):
        with episode_of(recipe_of(without=without), STOCK, "stairs") as episode:
            rises_m[without] = 0
            while episode.judge.walked_s < 3 and not episode.advance():
                rise_m = episode.action["foothold_odom_m"] - episode.state["neutral_odom_m"]
                rises_m[without] = max(rises_m[without], rise_m[:, 2].max())
            points[without] = len(remembered_points(episode.pilot.memory.elevation))
    assert points["memory"] <= 2 * 24 * 32 < points[None]
    assert rises_m["foothold-height"] == 0
    assert rises_m[None] > 0.15
