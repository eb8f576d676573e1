import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visloco.runtime.control.gait import GaitClock
from visloco.runtime.control.swing import LANDING_MPS, SwingPath, plan_swing, point_at
from visloco.runtime.record_types import blank
from visloco.runtime.robot.description import load_robot
from visloco.runtime.vectors import Vec

ROBOT = load_robot("laikago").record()

START = Vec(1.0, 2.0, 0.5)


def planned(step_m, swing_s=0.25, clearance_m=0.07):
    path, clock = blank(SwingPath), blank(GaitClock)
    clock["swing_s"] = swing_s
    plan_swing(path, START, START + step_m, clearance_m, clock, ROBOT)
    return path


def test_a_level_step_passes_through_the_papers_corners():
    path = planned(Vec(0.2, 0.0, 0.0), clearance_m=0.1)
    passed = (np.array([point_at(path, time_s, ROBOT) for time_s in path["corner_s"]]) - START)[:, ::2] / (
        0.2,
        0.1,
    )
    assert passed == pytest.approx(np.array([(0, 0), (-0.05, 0.6), (0.1, 1), (0.9, 1), (1.05, 0.6), (1, 0)]))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.builds(Vec, st.floats(-0.5, 0.5), st.floats(-0.3, 0.3), st.floats(-0.25, 0.25)))
def test_any_step_clears_the_higher_end_smoothly_and_ends_on_its_target(step_m):
    path = planned(step_m)
    points = np.array([point_at(path, time_s, ROBOT) for time_s in np.linspace(0, 0.25, 2501)]) - START
    assert points[0] == pytest.approx((0, 0, 0))
    assert points[-1] == pytest.approx(step_m, abs=1e-9)
    assert points[:, 2].max() == pytest.approx(max(step_m.z, 0) + 0.07)
    assert np.abs(np.diff(points, 2, axis=0)).max() / 1e-4 < 0.2  # no jump in velocity, in m/s


def test_past_its_end_the_foot_sinks_at_a_constant_speed():
    path = planned(Vec(0.2, 0.1, 0.0))
    assert point_at(path, 0.35, ROBOT) == pytest.approx((1.2, 2.1, 0.5 - 0.1 * LANDING_MPS))
