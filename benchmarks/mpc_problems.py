"""MPC problems for the benchmark and the tests: a recorded corpus, and seeded generated ones."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from visloco.runtime.control.mpc.problem import Problem
from visloco.runtime.record_types import Floats, Records, blank, blanks

HIPS_M = np.array([[0.22, -0.12, 0], [0.22, 0.12, 0], [-0.22, -0.12, 0], [-0.22, 0.12, 0]])
# The share of a cycle in stance, and each leg's place in the cycle.
GAITS = {
    "stand": (1.0, [0, 0, 0, 0]),
    "trot": (0.6, [0, 0.5, 0.5, 0]),
    "pace": (0.6, [0, 0.5, 0, 0.5]),
    "walk": (0.8, [0, 0.5, 0.75, 0.25]),
}


def euler_rate(rpy_rad: Floats) -> Floats:
    _, pitch, yaw = rpy_rad
    c, s = np.cos(yaw), np.sin(yaw)
    secant, tangent = 1 / np.cos(pitch), np.tan(pitch)
    return np.array([[c * secant, s * secant, 0], [-s, c, 0], [c * tangent, s * tangent, 1]])


def corpus_problems(path: Path, steps: int | None = None) -> Records[Problem]:
    """The problems of a corpus recorded from motion_imitation's controller, with that controller's model."""
    with np.load(path) as file:
        corpus = dict(file)
    steps = steps or int(corpus["horizon"])
    problems = blanks(Problem, len(corpus["rpy"]), steps=steps)
    for field, name in {
        "mass_kg": "mass",
        "friction": "mu",
        "force_weight": "alpha",
        "step_s": "dt",
        "min_force_n": "fz_min",
        "max_force_n": "fz_max",
    }.items():
        problems[field] = corpus[name]
    problems["gravity_mps2"] = abs(corpus["gravity"])
    problems["weights"] = corpus["weights"][:12]
    problems["step_weight"] = 1
    problems["stance"] = corpus["contact"][:, None]
    inertia = corpus["inertia"]
    inverse_inertia = np.linalg.inv(np.diag(inertia) if inertia.size == 3 else inertia.reshape(3, 3))
    end_s = corpus["dt"] * np.arange(1, steps + 1)
    for i, problem in enumerate(problems):
        rpy, velocity, omega = corpus["rpy"][i], corpus["des_velocity"][i], corpus["des_omega"][i]
        # That controller turns the feet and the inertia in opposite orders.
        levers = Rotation.from_euler("XYZ", rpy).apply(corpus["foot_pos_body"][i])
        rotation = Rotation.from_euler("xyz", rpy).as_matrix()
        height = abs(levers[corpus["contact"][i] != 0, 2].mean())
        problem["lever_m"] = levers
        problem["inverse_inertia"] = rotation @ inverse_inertia @ rotation.T
        problem["euler_rate"] = euler_rate(rpy)
        problem["state"] = [*rpy, 0, 0, height, *corpus["omega"][i], *corpus["velocity"][i]]
        pose = [*corpus["des_rpy"][i, :2], rpy[2], 0, 0, corpus["des_position"][i, 2]]
        problem["reference"] = [*pose, *omega, *velocity[:2], 0]
        problem["reference"][:, 2:5] += np.outer(end_s, [omega[2], *velocity[:2]])
    return problems


def walking_problem(seed: int, steps: int = 10, push: float = 1.0, time_s: float = 0.0) -> Problem:
    """A Laikago in a random gait, off its course by an amount that grows with `push`, `time_s` later."""
    rng = np.random.default_rng(seed)
    problem = blank(Problem, steps=steps)
    duty, offsets = list(GAITS.values())[rng.integers(len(GAITS))]
    period_s, velocity = 0.5, np.array([rng.uniform(0, 0.8), rng.normal(0, 0.1), 0]) * (duty < 1)
    problem["mass_kg"], problem["gravity_mps2"], problem["friction"] = 25.0, 9.81, 0.4
    problem["force_weight"] = 2e-5
    problem["weights"] = [25, 25, 10, 20, 20, 100, 0.2, 0.2, 0.3, 1, 1, 1]
    problem["step_s"] = rng.uniform(0.02, 0.05, steps)
    problem["step_weight"] = problem["step_s"] / 0.03
    end_s = np.cumsum(problem["step_s"])
    problem["reference"][:, 3:6], problem["reference"][:, 9:] = np.outer(end_s, velocity), velocity
    spread = push * np.repeat([0.02, 0.01, 0.15, 0.05], 3)
    problem["state"] = spread * np.sqrt(2) * np.sin(rng.uniform(0, 2 * np.pi, 12) + 12 * time_s)
    problem["state"][:3] = problem["state"][:3].clip(-1, 1)
    problem["state"][9:] += velocity
    rotation = Rotation.from_euler("xyz", problem["state"][:3]).as_matrix()
    problem["inverse_inertia"] = rotation @ np.diag(1 / np.array([0.62, 1.3, 1.35])) @ rotation.T
    problem["euler_rate"] = euler_rate(problem["state"][:3])
    phase = (rng.uniform() + (time_s + end_s - problem["step_s"])[:, None] / period_s + offsets) % 1
    problem["stance"] = phase < duty
    feet_m = HIPS_M + rng.normal(0, 0.03, (4, 3)) - [0, 0, 0.38]
    problem["lever_m"] = feet_m + (duty / 2 - phase[..., None]) * period_s * velocity
    problem["min_force_n"], problem["max_force_n"] = 5, 400
    problem["motor_limited"] = np.logical_and.accumulate(problem["stance"])
    arms_m = np.array([[0, 0.38, 0.04], [-0.38, 0, 0], [-0.19, 0, -0.16]])
    problem["torque_per_force"] = arms_m + rng.normal(0, 0.02, (4, 3, 3))
    problem["torque_low_nm"], problem["torque_high_nm"] = [-18, -36, -36], [18, 36, 36]
    return problem
