import numpy as np
import pytest

from visloco.runtime.control import gait
from visloco.runtime.record_types import blank
from visloco.runtime.records import CONTROL_PERIOD_S, GAITS, LEGS, LegState
from visloco.runtime.robot.description import load_robot

ROBOT = load_robot("laikago").record()

PUSHING_N = np.tile([0.0, 0.0, 100.0], (4, 1))


def started(name="trot"):
    clock = blank(gait.GaitClock)
    clock["gait"], clock["swing_scale"], clock["dwell_scale"] = GAITS.index(name), 1, 1
    gait.lift(clock)
    return clock


def run(clock, duration_s, contact):
    for _ in range(round(duration_s / CONTROL_PERIOD_S)):
        gait.advance(clock, np.array(contact, np.uint8), PUSHING_N, CONTROL_PERIOD_S, ROBOT)
    return [LegState(state) for state in clock["leg_state"]]


@pytest.mark.parametrize(
    ("name", "beats"),
    [
        ("trot", ["FR RL", "FL RR", "FR RL"]),
        ("pace", ["FR RR", "FL RL"]),
        ("walk", ["FR", "RL", "FL", "RR", "FR"]),
    ],
)
def test_each_gait_lifts_its_legs_in_order(name, beats):
    clock = started(name)
    for beat in beats:
        assert [LEGS[leg] for leg in range(4) if gait.airborne(clock, leg)] == beat.split()
        run(clock, 0.4, [1, 1, 1, 1])
        assert gait.beat_due(clock)
        gait.lift(clock)


def test_contact_is_a_touchdown_only_late_in_the_swing():
    clock = started()
    assert run(clock, 0.6 * clock["swing_s"], [1, 1, 1, 1])[0] == LegState.SWING
    assert run(clock, 0.25 * clock["swing_s"], [1, 1, 1, 0])[::3] == [LegState.STANCE, LegState.SWING]
    assert clock["step_number"].tolist() == [1, 0, 0, 0]


def test_the_other_legs_wait_for_a_late_touchdown():
    clock = started()
    assert run(clock, clock["swing_s"] + 0.04, [0, 1, 1, 1])[0] == LegState.LANDING
    phase = gait.phase(clock, 1)
    run(clock, 0.1, [0, 1, 1, 1])
    assert gait.phase(clock, 1) == phase
    assert not gait.beat_due(clock)
    assert run(clock, 0.1, [1, 1, 1, 1]) == [LegState.STANCE] * 4
    assert gait.beat_due(clock)


def test_a_stance_foot_that_lifts_has_lost_contact_until_it_is_down_again():
    clock = started()
    assert run(clock, 0.02, [0, 0, 1, 0])[1] == LegState.STANCE
    assert run(clock, 0.04, [0, 0, 1, 0])[1] == LegState.LOST_CONTACT
    assert run(clock, 0.004, [0, 1, 1, 0])[1] == LegState.STANCE
