"""What both solvers promise."""

import numpy as np
import pytest
from mpc_cases import exact_forces, walking_problem

from visloco.runtime.control.mpc import active_set
from visloco.runtime.control.mpc.osqp_solver import OsqpSolver
from visloco.runtime.control.mpc.problem import problem_layout
from visloco.runtime.record_types import blank

INPUTS = [name for name in problem_layout(10).names if name not in ("stance", "motor_limited", "force_n")]
UPPER_BOUNDS = ("max_force_n", "torque_high_nm")


@pytest.fixture(params=["active-set", "osqp"])
def solve(request, capfd):
    work = blank(active_set.Workspace, steps=10)
    yield OsqpSolver(10).solve if request.param == "osqp" else lambda problem: active_set.solve(problem, work)
    assert capfd.readouterr() == ("", "")


def standing():
    problem = walking_problem(0, push=0)
    problem["stance"] = problem["motor_limited"] = 1
    problem["force_n"] = 7.0
    return problem


def spoil(problem, field, value):
    """Overwrite one number of a field."""
    values = np.array(problem[field])
    values.flat[values.size // 2] = value
    problem[field] = values
    return problem


@pytest.mark.parametrize("push", [0, 1, 5])
def test_forces_are_good_enough_to_walk_with(solve, push):
    for seed in range(15):
        problem = walking_problem(seed, push=push)
        assert solve(problem)
        np.testing.assert_allclose(problem["force_n"][0], exact_forces(problem)[0], atol=1.0, rtol=0)


def test_a_body_at_rest_is_carried_evenly(solve):
    problem = standing()
    problem["state"], problem["reference"], problem["force_weight"] = 0, 0, 1e-7
    problem["lever_m"] = [[x, y, -0.4] for x in (0.2, -0.2) for y in (-0.1, 0.1)]
    assert solve(problem)
    np.testing.assert_allclose(problem["force_n"][0], [[0, 0, 25 * 9.81 / 4]] * 4, atol=0.05)


def test_a_body_in_flight_gets_no_force(solve):
    problem = standing()
    problem["stance"] = 0
    assert solve(problem)
    assert not problem["force_n"].any()


def test_without_state_weights_the_feet_do_the_least(solve):
    problem = standing()
    problem["weights"] = 0
    assert solve(problem)
    np.testing.assert_allclose(problem["force_n"] - [0, 0, 5], 0, atol=1e-2)


def test_infinite_bounds_mean_no_bound(solve):
    problem = standing()
    problem["torque_high_nm"] = 5.0
    problem["torque_low_nm"], problem["max_force_n"] = -1e6, 1e6
    exact = exact_forces(problem)
    problem["torque_low_nm"], problem["max_force_n"] = -np.inf, np.inf
    assert solve(problem)
    np.testing.assert_allclose(problem["force_n"][0], exact[0], atol=1.0)


@pytest.mark.parametrize("field", INPUTS)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_input_that_is_not_finite_is_refused(solve, field, value):
    problem = spoil(standing(), field, -value if field in UPPER_BOUNDS else value)
    assert not solve(problem)
    assert not problem["force_n"].any()


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("mass_kg", 0),
        ("force_weight", 0),
        ("step_weight", 0),
        ("friction", -0.1),
        ("weights", -1),
        ("min_force_n", -1),
        ("min_force_n", 401),
    ],
)
def test_input_out_of_range_is_refused(solve, field, value):
    assert not solve(spoil(standing(), field, value))


def test_a_least_force_that_the_motors_cannot_give_is_refused(solve):
    problem = standing()
    problem["min_force_n"], problem["torque_low_nm"], problem["torque_high_nm"] = 100, -1, 1
    assert not solve(problem)
    assert not problem["force_n"].any()


def test_the_two_solvers_agree_when_osqp_is_given_time():
    patient, work = OsqpSolver(10, 1e-10, 100_000), blank(active_set.Workspace, steps=10)
    for seed in range(20):
        ours, theirs = walking_problem(seed, push=seed), walking_problem(seed, push=seed)
        assert active_set.solve(ours, work)
        assert patient.solve(theirs)
        np.testing.assert_allclose(ours["force_n"], theirs["force_n"], atol=1e-3, rtol=0)
