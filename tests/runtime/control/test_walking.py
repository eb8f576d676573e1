"""The controller on the simulator, under the benchmark's noise and delay."""

from dataclasses import replace

import numpy as np
import pytest
from rigs import Rig

from visloco.policies.teacher.scripted import Teacher
from visloco.runtime.config import Settings
from visloco.runtime.control import controller
from visloco.runtime.policy.network import load_policy
from visloco.runtime.policy.stage import PolicyStage
from visloco.runtime.records import GAITS, LegState, Mode
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.evaluation.episode import Episode
from visloco.sim_backend.terrain.generators import make_course

DEFAULTS = Settings()


def outcome(terrain, seed, settings=DEFAULTS, teacher=False, **options):
    with Episode(make_course(terrain, seed), seed, settings, None, **options) as episode:
        episode.pilot = PolicyStage(
            settings, Teacher(episode.world) if teacher else load_policy("stock", settings)
        )
        return episode.run()


@pytest.mark.parametrize("teacher", [True, False], ids=["teacher", "stock"])
@pytest.mark.parametrize(
    ("terrain", "gait"),
    [
        *((terrain, "trot") for terrain in ("stones", "piles", "stairs", "uneven", "moving")),
        ("stones", "pace"),
        ("piles", "walk"),
    ],
)
def test_it_crosses_the_courses(terrain, gait, teacher):
    outcomes = [outcome(terrain, seed, teacher=teacher, gait=gait) for seed in range(3)]
    assert outcomes.count("finished") >= 2, outcomes


def test_osqp_alone_walks_the_stones():
    assert outcome("stones", 0, Settings.model_validate({"control": {"solver": "osqp"}})) == "finished"


def test_osqp_takes_over_when_the_first_solver_fails(monkeypatch):
    solve, solved = controller.OsqpSolver.solve, []

    def repaired(solver, problem):
        problem["force_weight"] = weight
        solved.append(solve(solver, problem))
        return solved[-1]

    monkeypatch.setattr(controller.OsqpSolver, "solve", repaired)
    with Rig() as rig:
        problem = rig.stand().walk().wait(1.0).controller.memory["problem"]
        weight = problem["force_weight"]
        for _ in range(100):
            problem["force_weight"] = np.nan
            rig.tick()
        assert solved == [True] * 100
        assert rig.mode == Mode.WALKING
        assert rig.unharmed


def test_the_estimate_follows_the_truth():
    with Rig() as rig:
        rig.stand()
        start_m = rig.position_m - rig.state["position_odom_m"]
        rig.walk(0.4, 0.0, 0.2)
        errors_mps = []
        for _ in range(1500):
            true_mps = rig.world.truth["velocity_mps"].copy()
            rig.tick()
            errors_mps.append(rig.state["velocity_odom_mps"] - true_mps)
        assert np.sqrt(np.mean(np.square(errors_mps))) < 0.025
        assert np.linalg.norm(rig.position_m - rig.state["position_odom_m"] - start_m) < 0.04  # of 2.3 m


@pytest.mark.parametrize(("terrain", "moves"), [("moving", True), ("piles", False), ("stairs", False)])
def test_the_estimator_tells_moving_ground_from_still(terrain, moves):
    with Rig(terrain) as rig:
        rig.stand().walk()
        ground_speed_mps = [
            rig.wait(0.1).controller.memory["estimate"]["ground_speed_mps"] for _ in range(60)
        ]
        assert max(ground_speed_mps) > 0.08 if moves else max(ground_speed_mps) < 0.02
        assert rig.unharmed


def test_a_leg_that_finds_no_ground_steps_again_before_any_other_lifts():
    class TooHigh(PolicyStage):
        def step(self, states, images):
            action = super().step(states, images)
            action["foothold_odom_m"][0, 2] = states[-1]["neutral_odom_m"][0, 2] + 0.19
            return action

    with Rig() as rig:
        rig.command["gait"] = GAITS.index("walk")
        rig.stand().walk().wait(2.0)
        rig.pilot.__class__ = TooHigh
        while rig.state["leg_state"][0] != LegState.LOST_CONTACT:
            assert rig.wait(0.004).time_s < 10
        rig.pilot.__class__ = PolicyStage
        while LegState.SWING not in rig.state["leg_state"]:
            assert rig.wait(0.004).time_s < 10
        assert rig.state["leg_state"].tolist() == [LegState.SWING] + 3 * [LegState.STANCE]
        assert rig.wait(0.5).unharmed


def test_feet_land_on_the_target_that_they_lifted_off_for():
    with Rig() as rig:
        rig.stand().walk().wait(2.0)
        targets_m, misses_m, counted = {}, [], len(rig.judge.touchdowns)
        for _ in range(750):
            trunk_m = rig.position_m
            rig.tick()
            state = rig.state
            for leg in np.flatnonzero((state["leg_state"] == LegState.SWING) & (state["phase"] == 0)):
                targets_m[leg] = state["foothold_odom_m"][leg] - state["position_odom_m"] + trunk_m
            for _, leg, x_m, y_m, _ in rig.judge.touchdowns[counted:]:
                if leg in targets_m:
                    misses_m.append(np.hypot(*(targets_m.pop(leg)[:2] - (x_m, y_m))))
            counted = len(rig.judge.touchdowns)
        assert len(misses_m) >= 16
        assert max(misses_m) < 0.01


def test_neither_the_robot_nor_its_odometry_drifts_while_it_stands():
    with Rig() as rig:
        rig.stand().wait(2.0)
        trunk_m, odom_m, yaw_rad = (
            rig.position_m,
            rig.state["position_odom_m"].copy(),
            rig.state["rpy_rad"][2],
        )
        rig.wait(60.0)
        assert np.linalg.norm(rig.position_m - trunk_m) < 0.005
        assert np.linalg.norm(rig.state["position_odom_m"] - odom_m) < 0.005
        assert abs(rig.state["rpy_rad"][2] - yaw_rad) < 0.008  # the IMU has drifted by 0.017


@pytest.mark.parametrize("command", [(0.6, 0.0, 0.0), (0.2, 0.15, 0.0), (-0.25, 0.0, 0.0), (0.0, 0.0, 0.6)])
def test_it_follows_the_command(command):
    with Rig() as rig:
        rig.pilot = PolicyStage(DEFAULTS, load_policy("stock", DEFAULTS), guard=False)
        rig.stand().walk(*command).wait(2.0)
        yaw_rad, start_m = rig.state["rpy_rad"][2], rig.position_m
        rig.wait(3.0)
        moved = (*(rig.position_m - start_m)[:2], rig.state["rpy_rad"][2] - yaw_rad)
        assert np.divide(moved, 3.0) == pytest.approx(command, abs=0.05)
        assert rig.unharmed


@pytest.mark.parametrize(("gait", "speed_mps", "turn_radps"), [("trot", 0.9, 0.8), ("pace", 0.6, -0.8)])
def test_in_a_fast_bend_it_does_not_slide_outward(gait, speed_mps, turn_radps):
    with Rig(gait=gait, network=load_policy("stock", DEFAULTS)) as rig:
        rig.stand().walk(speed_mps, turn_radps=turn_radps).wait(5.0)
        centre_m = 0.0, speed_mps / turn_radps
        assert np.linalg.norm(rig.position_m[:2] - centre_m) == pytest.approx(abs(centre_m[1]), abs=0.2)
        assert not rig.seen_faults


@pytest.mark.parametrize("way", [(0.0, 1.0), (0.0, -1.0)])
def test_a_standing_robot_steps_to_catch_a_hard_push_and_stands_again(way):
    with Rig() as rig:
        rig.stand().wait(0.5)
        rig.world.push((*np.multiply(way, 250.0), 0.0), 0.1)
        rig.reach(Mode.WALKING, 0.3).reach(Mode.STANDING, 3.0).wait(1.0)
        assert rig.mode == Mode.STANDING
        assert rig.unharmed


@pytest.mark.parametrize(("gait", "speed_mps"), [("trot", 1.0), ("pace", 0.85), ("walk", 0.55)])
def test_the_fastest_command_is_held_to_what_the_gait_can_do(gait, speed_mps):
    with Rig() as rig:
        rig.pilot = PolicyStage(DEFAULTS, load_policy("stock", DEFAULTS))
        rig.stand().walk(1.0).wait(2.0).command["gait"] = GAITS.index(gait)
        start_m = rig.wait(2.5).position_m
        assert (rig.wait(3.0).position_m - start_m)[0] / 3.0 == pytest.approx(speed_mps, abs=0.05)
        assert GAITS[rig.state["gait"]] == gait
        assert rig.unharmed


def test_it_crosses_stones_at_the_fastest_command():
    assert [outcome("stones", seed, speed_mps=1.0) for seed in range(20, 24)].count("finished") >= 3


def test_the_gait_changes_while_it_walks():
    with Rig() as rig:
        rig.stand().walk(0.3)
        for gait in ("walk", "pace", "trot", "pace", "walk", "trot"):
            rig.command["gait"] = GAITS.index(gait)
            rig.wait(1.5)
            assert (GAITS[rig.state["gait"]], rig.mode) == (gait, Mode.WALKING)
        assert rig.unharmed


@pytest.mark.parametrize("after_s", [2.0, 2.15, 2.3, 2.45])
def test_it_catches_a_side_push(after_s):
    with Rig(conditions=replace(Conditions.draw(0), friction=1.0, delay_s=0.002)) as rig:
        rig.stand().walk().wait(after_s)
        rig.world.push((0.0, 300.0, 0.0), 0.1)
        rig.wait(3.5)
        assert rig.position_m[2] > 0.3
        assert abs(rig.world.truth["velocity_mps"][1]) < 0.3
