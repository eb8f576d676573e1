"""Sitting and rising on planted feet."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from rigs import Rig

from visloco.runtime.control.crouch import share_weight
from visloco.runtime.faults import fault_names
from visloco.runtime.records import Mode, Verb
from visloco.runtime.robot.model import FORE, SIDE
from visloco.runtime.vectors import Vec
from visloco.sim_backend.simulation import Simulation

MUJOCO = Simulation("mujoco")


@settings(max_examples=100, deadline=None, derandomize=True)
@given(arrays(float, (4, 2), elements=st.floats(-1, 1)), arrays(float, 4, elements=st.floats(0.7, 2)))
def test_the_loads_bear_the_weight_where_it_is_and_none_pulls(offsets, blend):
    feet_m = np.column_stack([0.22 * FORE, 0.125 * SIDE, np.zeros(4)])
    feet_m[:, :2] += offsets * (0.1, 0.03)
    weight_m, loads_n = blend @ feet_m / blend.sum(), np.zeros((4, 3))
    share_weight(loads_n, feet_m, Vec(*weight_m), 250.0)
    assert loads_n.min() >= 0
    assert loads_n.sum(axis=0) == pytest.approx([0, 0, 250])
    assert loads_n[:, 2] @ feet_m / 250 == pytest.approx(weight_m, abs=1e-6)


def feet_m(rig):
    return rig.world.truth.leg_points_m[:, -1].copy()


def lost_odometry(rig, duration_s):
    return any(rig.wait(0.004).state.odometry_lost for _ in range(round(duration_s / 0.004)))


@pytest.mark.parametrize(("terrain", "seed"), [("stairs", 0), ("uneven", 3)])
def test_it_gets_up_on_the_same_footholds_and_knows_where_it_is(terrain, seed):
    with Rig(terrain, seed, simulation=MUJOCO) as rig:
        rig.stand().walk().wait(5.0).order(Verb.SIT)
        stood_m = feet_m(rig.reach(Mode.SITTING))
        drift_m = rig.state.position_odom_m - rig.position_m
        assert not lost_odometry(rig, 6.0)
        assert rig.mode == Mode.PASSIVE
        assert np.linalg.norm(feet_m(rig.stand()) - stood_m, axis=1).max() < 0.04
        assert rig.state.position_odom_m - rig.position_m == pytest.approx(drift_m, abs=0.02)
        assert rig.walk().wait(1.5).mode == Mode.WALKING
        assert not rig.seen_faults


def test_a_robot_that_is_picked_up_gently_after_a_sit_loses_its_odometry():
    with Rig(simulation=MUJOCO) as rig:
        rig.stand().order(Verb.SIT)
        assert not lost_odometry(rig, 6.5)
        rig.world.hold(rig.position_m + np.array([0.2, 0.0, 0.3]), (0.9992, 0.04, 0.0, 0.0), 3.0)
        assert lost_odometry(rig, 3.0)


def test_it_sits_again_as_soon_as_it_has_risen():
    with Rig(simulation=MUJOCO) as rig:
        for _ in range(2):
            rig.stand().order(Verb.SIT)
            rig.reach(Mode.PASSIVE).wait(0.3)


def test_on_moving_stones_a_sit_is_refused_but_a_shutdown_is_not():
    with Rig("moving", 0, simulation=MUJOCO) as rig:
        assert not rig.stand().walk().wait(4.5).order(Verb.SIT)
        assert fault_names(int(rig.wait(2.0).state.refusal)) == ["no_resting_place"]
        assert rig.mode == Mode.STANDING
        assert not rig.order(Verb.SHUTDOWN)
        assert rig.wait(0.01).mode == Mode.SITTING
