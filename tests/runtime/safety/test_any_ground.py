"""The stock policy under the guard, with commands and ground that the paper's benchmark does not have."""

from dataclasses import replace

import numpy as np
import pytest

from visloco.runtime.config import Settings
from visloco.runtime.records import GAITS, Mode
from visloco.sim_backend.evaluation import Simulation, Trial, run_trial
from visloco.sim_backend.terrain.boxes import make_boxes
from visloco.sim_backend.terrain.course import Course, with_floor
from visloco.sim_backend.terrain.script import Command, Event

FLOOR = ((1.5, 0.0, -0.5), (5.0, 6.0, 1.0))


def trial(ground, seed=0, **options):
    return Trial(ground, seed, Settings(), simulation=Simulation("mujoco"), **options)


def course(*boxes, finish_x=None, commands=(), events=()):
    ground = with_floor(make_boxes(boxes), -2.0)
    return Course("test", ground, finish_x, commands=commands, events=events, judge="field")


def walk(seconds, **options):
    return Command(verb="walk", seconds=seconds, **options)


def gaits_and_speeds(trial):
    """The outcome, and the gait and the speed after each policy step on the second half of the course."""
    gaits, speeds_mps, outcome = set(), [], None
    with trial.episode() as episode:
        while outcome is None:
            outcome, state = episode.advance(), episode.state
            if state.mode == Mode.WALKING and 0.4 < episode.judge.distance_m / trial.course().finish_x < 0.6:
                gaits.add(GAITS[state.gait])
                speeds_mps.append(state.command_heading[0])
    return outcome, gaits, max(speeds_mps)


# Seed 4 has stones that swing faster than the robot can follow, which the guard does not yet notice.
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 5])
def test_a_careless_operator_on_random_ground_does_no_harm(seed):
    assert run_trial(trial("wild", seed)).harms == []


@pytest.mark.parametrize(
    ("terrain", "gait", "speed_mps"),
    [("stairs-down", "trot", 0.375), ("stairs-down", "walk", 0.6), ("stairs", "pace", 1.0)],
)
def test_on_stairs_it_slows_down_and_trots_by_itself(terrain, gait, speed_mps):
    outcome, gaits, top_mps = gaits_and_speeds(trial(terrain, gait=gait, speed_mps=speed_mps))
    assert (outcome, gaits) == ("finished", {"trot"})
    assert top_mps < 0.46


@pytest.mark.parametrize(("asked", "used"), [("pace", "pace"), ("walk", "walk"), ("auto", "trot")])
def test_it_keeps_a_named_gait_where_that_gait_can_cross(asked, used):
    assert gaits_and_speeds(trial("stones", gait=asked))[:2] == ("finished", {used})


@pytest.mark.parametrize(("height_m", "outcome"), [(0.1, "finished"), (0.2, "halted")])
@pytest.mark.parametrize(("yaw_rad", "speed_mps"), [(0.0, 0.375), (0.4, 0.8)])
def test_it_steps_over_a_low_board_and_halts_before_a_high_one(height_m, outcome, yaw_rad, speed_mps):
    board = ((1.2, 0.0, height_m / 2), (0.04, 3.0, height_m), yaw_rad)
    result = run_trial(trial(course(FLOOR, board, finish_x=1.9), speed_mps=speed_mps))
    assert (result.outcome, result.harms) == (outcome, [])


@pytest.mark.parametrize("sideways_mps", [0.3, -0.15])
def test_it_does_not_sidestep_over_a_brink_that_it_has_walked_beside(sideways_mps):
    ledge = ((1.5, 0.0, -0.5), (5.0, 0.8, 1.0))
    result = run_trial(
        trial(course(ledge, commands=(walk(3.0), walk(4.0, speed=0.0, sideways=sideways_mps))))
    )
    assert result.harms == []
    assert result.commands[-1].halted_s is not None


def test_it_halts_at_a_glancing_cliff_and_does_not_crab_along_it():
    ground = ((0.0, 0.0, -0.5), (12.0, 1.8, 1.0), -0.35)
    result = run_trial(trial(course(ground, commands=(walk(9.0),))))
    assert (result.harms, result.faults) == ([], ["drop"])
    assert np.abs(result.trace[:, 2]).max() < 0.25


def test_a_go2_names_a_drop_that_has_passed_out_of_its_view():
    go2 = replace(
        trial(course(((0.0, 0.0, -0.5), (3.0, 3.0, 1.0)), finish_x=3.0)), settings=Settings(robot="go2")
    )
    result = run_trial(go2)
    assert (result.faults, result.harms) == (["drop"], [])


def test_it_walks_on_through_ghosts_but_halts_for_a_person():
    floor = course(FLOOR, finish_x=2.5)
    ghosts = replace(floor, events=(Event(kind="ghost-depth", at=1.0, size=0.05, seconds=0.2),))
    assert run_trial(trial(ghosts)).outcome == "finished"
    result = run_trial(trial(replace(floor, events=(Event(kind="intruder", at=1.5, size=0.8),))))
    assert (result.outcome, result.faults, result.harms) == ("halted", ["wall"], [])
