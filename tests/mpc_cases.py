"""Problems for the MPC's tests, and their answers by a route that shares nothing with the solvers."""

import runpy
from pathlib import Path

import daqp
import numpy as np
from scipy.linalg import block_diag, expm

ROOT = Path(__file__).parents[1]
CORPUS = ROOT / "../shared/data/mpc-problems.npz"
_PROBLEMS = runpy.run_path(str(ROOT / "benchmarks/mpc_problems.py"))
corpus_problems, walking_problem = _PROBLEMS["corpus_problems"], _PROBLEMS["walking_problem"]


def hostile_problem(seed, steps=10):
    """A feasible problem with any contacts, zero weights, saturated feet and coinciding limits."""
    rng = np.random.default_rng([seed, 1])
    problem = walking_problem(seed, steps, push=10 ** rng.uniform(-1, 1.7))
    problem["friction"] = rng.choice([0.0, 0.1, 0.4, 1.0], p=[0.05, 0.15, 0.6, 0.2])
    problem["force_weight"] = 10 ** rng.uniform(-6, -3)
    problem["weights"] *= 10 ** rng.uniform(-1, 1, 12) * (rng.random(12) < rng.choice([0.4, 0.8, 1]))
    problem["inverse_inertia"] *= rng.choice([1, 6])
    problem["step_s"] = rng.choice([0.002, 0.01, 0.025, 0.05, 0.1], steps)
    problem["step_weight"] = problem["step_s"] / 0.03 if rng.random() < 0.5 else 1
    if rng.random() < 0.5:
        problem["stance"] = rng.random((steps, 4)) < rng.uniform(0.1, 1)
    if rng.random() < 0.1:
        problem["lever_m"] = problem["lever_m"][:, :1]
    problem["min_force_n"] = rng.choice([0, 0, 10], (steps, 4))
    problem["max_force_n"] = problem["min_force_n"] + rng.choice([0, 60, 400, 400, 2000], (steps, 4))
    problem["motor_limited"] = rng.random((steps, 4)) < rng.choice([0, 0.5, 1])
    for leg in range(4):
        if rng.random() < 0.3:  # a straight knee, a dead motor, or a row that repeats a face of the pyramid
            arms = problem["torque_per_force"][leg]
            arms[2] = [arms[1] / 2, [0, 0, 0], [0.2, 0, -0.2 * problem["friction"]]][rng.integers(3)]
        if rng.random() < 0.3:
            problem["torque_low_nm"][leg] *= rng.choice([0, 0.1, 1], 3)
            problem["torque_high_nm"][leg] *= rng.choice([0, 0.1, 1], 3)
            problem["min_force_n"][:, leg] = 0
    return problem


def _cost(problem):
    """Roll 13 states, gravity the last, through each step's matrix exponential."""
    steps = len(problem["step_s"])
    free, forced = np.append(problem["state"], -problem["gravity_mps2"]), np.zeros((13, 12 * steps))
    hessian = np.diag(problem["force_weight"] * np.repeat(problem["step_weight"], 12))
    gradient = np.zeros(12 * steps)
    for k in range(steps):
        system = np.zeros((25, 25))
        system[:3, 6:9], system[3:6, 9:12], system[11, 12] = problem["euler_rate"], np.eye(3), 1
        for leg, (x, y, z) in enumerate(problem["lever_m"][k]):
            inputs = slice(13 + 3 * leg, 16 + 3 * leg)
            system[6:9, inputs] = problem["inverse_inertia"] @ [[0, -z, y], [z, 0, -x], [-y, x, 0]]
            system[9:12, inputs] = np.eye(3) / problem["mass_kg"]
        held = expm(system * problem["step_s"][k])
        free, forced = held[:13, :13] @ free, held[:13, :13] @ forced
        forced[:, 12 * k : 12 * k + 12] = held[:13, 13:]
        weighted = 2 * problem["step_weight"][k] * forced[:12].T * problem["weights"]
        hessian += weighted @ forced[:12]
        gradient += weighted @ (free[:12] - problem["reference"][k])
    return hessian, gradient


def foot_limits(problem, k, leg):
    """Rows and bounds with `rows @ force <= bounds`."""
    mu = problem["friction"]
    rows = [[0, 0, 1], [0, 0, -1], [1, 0, -mu], [-1, 0, -mu], [0, 1, -mu], [0, -1, -mu]]
    bounds = [problem["max_force_n"][k, leg], -problem["min_force_n"][k, leg], 0, 0, 0, 0]
    if problem["motor_limited"][k, leg]:
        rows += [*problem["torque_per_force"][leg], *-problem["torque_per_force"][leg]]
        bounds += [*problem["torque_high_nm"][leg], *-problem["torque_low_nm"][leg]]
    return np.array(rows, float), np.array(bounds, float)


def exact_forces(problem):
    """DAQP's answer, or None where degenerate limits defeat it."""
    forces, down = np.zeros_like(problem["force_n"]), problem["stance"] != 0
    if not down.any():
        return forces
    hessian, gradient = (part / problem["force_weight"] for part in _cost(problem))
    used = np.flatnonzero(np.repeat(down, 3))
    rows, bounds = zip(*(foot_limits(problem, k, leg) for k, leg in np.argwhere(down)), strict=True)
    matrix, upper = block_diag(*rows), np.concatenate(bounds)
    answer, _, status, _ = daqp.solve(
        hessian[np.ix_(used, used)],
        gradient[used],
        matrix,
        upper,
        np.full_like(upper, -1e30),
        primal_tol=1e-8,
    )
    forces[down] = answer.reshape(-1, 3)
    return forces if status > 0 else None


def worst_violation(problem):
    limits = (
        (foot_limits(problem, k, leg), problem["force_n"][k, leg])
        for k, leg in np.argwhere(problem["stance"])
    )
    return max(((rows @ force - bounds).max() for (rows, bounds), force in limits), default=0.0)
