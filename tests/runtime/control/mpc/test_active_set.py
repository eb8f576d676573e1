import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mpc_cases import CORPUS, corpus_problems, exact_forces, hostile_problem, walking_problem, worst_violation

from visloco.runtime.control.mpc.active_set import Workspace, solve
from visloco.runtime.record_types import blank
from visloco.runtime.records import CONTROL_PERIOD_S

SEEDS = st.integers(0, 2**32)


def cold(steps=10):
    return blank(Workspace, steps=steps)


def assert_optimal(problem):
    assert worst_violation(problem) < 1e-4
    assert not problem["force_n"][problem["stance"] == 0].any()
    exact = exact_forces(problem)
    if exact is not None:
        np.testing.assert_allclose(problem["force_n"], exact, atol=1e-3, rtol=0)


def test_the_oracle_answers_nearly_every_hostile_problem():
    assert sum(exact_forces(hostile_problem(seed)) is not None for seed in range(100)) >= 95


@pytest.mark.parametrize("steps", [10, 40])
@settings(max_examples=12, derandomize=True, deadline=None)
@given(seed=SEEDS, push=st.floats(0, 20))
def test_walks_and_pushes_are_solved_exactly(steps, seed, push):
    problem = walking_problem(seed, steps, push)
    assert solve(problem, cold(steps))
    assert_optimal(problem)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(seed=SEEDS, earlier=st.none() | SEEDS)
def test_hostile_problems_are_solved_exactly_from_any_start(seed, earlier):
    problem, work = hostile_problem(seed), cold()
    if earlier is not None:
        assert solve(hostile_problem(earlier), work)
    assert solve(problem, work)
    assert_optimal(problem)


def test_a_long_run_of_hostile_problems_never_fails():
    work = cold()
    assert all(solve(hostile_problem(seed), work) for seed in range(1500))


@pytest.mark.parametrize("seed", [2998, 7357, 9034, 10075])
def test_limits_without_an_interior_are_not_taken_for_empty(seed):
    problem = hostile_problem(seed)
    assert solve(problem, cold())
    assert_optimal(problem)


def test_the_line_search_does_not_zigzag_across_a_kink():
    work = cold()
    assert all(solve(hostile_problem(seed), work) for seed in range(16429, 16435))


@pytest.mark.skipif(not CORPUS.exists(), reason="the corpus is not in this checkout")
def test_the_corpus_is_solved_exactly():
    problems = corpus_problems(CORPUS)
    assert all(solve(problem, cold()) for problem in problems)
    np.testing.assert_allclose(problems["force_n"][:, 0], np.load(CORPUS)["exact_grf"], atol=1e-6, rtol=0)


def test_a_warm_start_gives_the_same_forces_in_fewer_iterations():
    warm, iterations = cold(), np.zeros(2)
    for tick in range(100):
        problem = walking_problem(3, push=8, time_s=tick * CONTROL_PERIOD_S)
        again, fresh = problem.copy(), cold()
        assert solve(problem, warm)
        assert solve(again, fresh)
        np.testing.assert_allclose(problem["force_n"], again["force_n"], atol=1e-4, rtol=0)
        iterations += warm["iterations"], fresh["iterations"]
    assert iterations[0] < 0.6 * iterations[1]


def test_the_same_bytes_give_the_same_bytes():
    work = cold()
    solve(hostile_problem(1), work)
    results = []
    for interlude in range(2):
        solve(hostile_problem(interlude), cold())
        problem, copy = hostile_problem(2), np.frombuffer(bytearray(work.tobytes()), work.dtype)[0]
        assert solve(problem, copy)
        results.append(problem.tobytes() + copy.tobytes())
    assert results[0] == results[1]


@pytest.mark.parametrize("field", ["state", "lever_m", "euler_rate", "inverse_inertia", "torque_per_force"])
def test_a_failure_does_not_spoil_the_next_solve(field):
    problem, broken, work = walking_problem(0, push=8), walking_problem(0, push=8), cold()
    broken[field] = np.nan
    assert solve(problem, work)
    assert not solve(broken, work)
    assert solve(problem, work)
    assert_optimal(problem)
