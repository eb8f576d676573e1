"""The best plan while every foot stays on one face of its limits: a Riccati recursion over the steps.

The state is a pose `p` (the integral of `v` since now) and a velocity `v`, six numbers each. The feet act
on it through the body's acceleration alone. One more column of a block holds an affine map's constant.
"""

from typing import Annotated

import numpy as np

from visloco.runtime.control.mpc.blocks import HEIGHT, WIDTH, load, outer, row_sums, store
from visloco.runtime.control.mpc.problem import POSE_SIZE, POSITION, Problem
from visloco.runtime.jit import kernel, vector_kernel
from visloco.runtime.record_types import Floats, Record, Records

UNIT = np.eye(WIDTH)
IDENTITY = np.eye(HEIGHT, WIDTH)
ALONG_X, ALONG_Y, ALONG_Z, CONSTANT = 3, 4, 5, 6  # The three columns before these are rotations.

PP, PV, VP, VV = range(4)  # The blocks of the cost to go. PV maps `v` to the slope in `p`, and so on.
SYSTEM, OF_P, OF_V = range(3)  # The blocks of a gain.
POOR_PIVOT = 32.0  # Rows are swapped only for an entry that is this many times the pivot.


class Stage(Record):
    response: Annotated[Floats, HEIGHT, WIDTH]  # The acceleration is `response @ (costate, 1)`.
    gain: Annotated[Floats, 3, HEIGHT, WIDTH]  # The costate is `gain[OF_P] @ p + gain[OF_V] @ (v, 1)`.
    costate: Annotated[Floats, WIDTH]  # The slope of the state cost in the step's acceleration.


class Model(Record):
    value: Annotated[Floats, 4, HEIGHT, WIDTH]  # The slopes of the cost to go, as maps of `p` and `(v, 1)`.
    pose_cost: Annotated[Floats, HEIGHT, WIDTH]  # The Hessian of one step's cost in `p`.
    pose_slope: Annotated[Floats, HEIGHT, WIDTH]  # The pose's error times this is the cost's slope in `p`.
    turn: Annotated[Floats, 3, WIDTH]  # The acceleration for a unit torque about each axis.


@kernel
def prepare(problem: Problem, model: Model) -> None:
    """Work out what is the same in every step."""
    store(model.pose_slope, 0.0)
    store(model.pose_cost, 0.0)
    for i in range(3):
        rate = problem.euler_rate[i]
        to_angle = rate[0] * load(UNIT[0]) + rate[1] * load(UNIT[1]) + rate[2] * load(UNIT[2])
        slope = 2.0 * problem.weights[i] * to_angle
        store(model.pose_slope[i], slope)
        store(model.pose_cost, load(model.pose_cost) + outer(to_angle, slope))
        for j in range(3):
            model.turn[i, j] = problem.inverse_inertia[j, i]
    for i in range(POSITION, POSE_SIZE):
        model.pose_slope[i, i] = model.pose_cost[i, i] = 2.0 * problem.weights[i]


@vector_kernel
def _add_state_cost(problem: Problem, k: int, model: Model) -> None:
    weight, reference = problem.step_weight[k], problem.reference[k]
    pp, pv, vv = model.value[PP], model.value[PV], model.value[VV]
    slope = (load(problem.state) - load(reference)) @ load(model.pose_slope)
    store(pp, load(pp) + weight * load(model.pose_cost))
    store(pv, load(pv) + outer(weight * slope, load(UNIT[CONSTANT])))
    for i in range(POSE_SIZE):
        error = load(UNIT[i]) - reference[POSE_SIZE + i] * load(UNIT[CONSTANT])
        store(vv[i], load(vv[i]) + 2.0 * weight * problem.weights[POSE_SIZE + i] * error)


@kernel
def _eliminate(system: Floats) -> None:
    """Divide the other two blocks by the first, by Gauss-Jordan elimination."""
    a, b, c = system[SYSTEM], system[OF_P], system[OF_V]
    for pivot in range(POSE_SIZE):
        for i in range(pivot + 1, POSE_SIZE):
            if abs(a[i, pivot]) > POOR_PIVOT * abs(a[pivot, pivot]):
                for part in range(3):
                    upper, lower = load(system[part, pivot]), load(system[part, i])
                    store(system[part, pivot], lower)
                    store(system[part, i], upper)
        scale = 1.0 / a[pivot, pivot]
        row_a, row_b, row_c = scale * load(a[pivot]), scale * load(b[pivot]), scale * load(c[pivot])
        for i in range(POSE_SIZE):
            factor = a[i, pivot]
            store(a[i], load(a[i]) - factor * row_a)
            store(b[i], load(b[i]) - factor * row_b)
            store(c[i], load(c[i]) - factor * row_c)
        store(a[pivot], row_a)
        store(b[pivot], row_b)
        store(c[pivot], row_c)


@kernel
def _step_back(h: float, stage: Stage, value: Floats) -> None:
    """Find the gain of a step that lasts `h`, and carry the cost to go from its end to its start."""
    half, constant = 0.5 * h * h, load(UNIT[CONSTANT])
    costate_p = half * load(value[PP]) + h * load(value[VP])
    costate_v = half * load(value[PV]) + h * load(value[VV])
    feedback = (half * costate_p + h * costate_v) @ load(stage.response)
    store(stage.gain[SYSTEM], load(IDENTITY) - feedback)
    store(stage.gain[OF_P], costate_p)
    store(stage.gain[OF_V], costate_v + h * costate_p + feedback * constant)
    _eliminate(stage.gain)

    response = load(stage.response)
    acceleration_p = response @ load(stage.gain[OF_P])
    acceleration_v = response @ load(stage.gain[OF_V]) + response * constant
    for by_p, by_v in ((PP, PV), (VP, VV)):
        of_p, of_v = load(value[by_p]), load(value[by_v])
        of_acceleration = half * of_p + h * of_v
        store(value[by_p], of_p + of_acceleration @ acceleration_p)
        store(value[by_v], of_v + h * of_p + of_acceleration @ acceleration_v)
    store(value[VP], load(value[VP]) + h * load(value[PP]))
    store(value[VV], load(value[VV]) + h * load(value[PV]))


@kernel
def find_costates(problem: Problem, stages: Records[Stage], model: Model) -> None:
    """Fill each stage's `costate`, given each stage's `response`."""
    steps = len(problem.step_s)
    for i in range(4):
        store(model.value[i], 0.0)
    for k in range(steps - 1, -1, -1):
        _add_state_cost(problem, k, model)
        _step_back(problem.step_s[k], stages[k], model.value)

    constant = load(UNIT[CONSTANT])
    p, v = 0.0 * constant, constant
    for i in range(POSE_SIZE):
        v = v + problem.state[POSE_SIZE + i] * load(UNIT[i])
    for k in range(steps):
        stage, h = stages[k], problem.step_s[k]
        costate = row_sums(load(stage.gain[OF_P]) * p + load(stage.gain[OF_V]) * v)
        store(stage.costate, costate)
        acceleration = row_sums(load(stage.response) * (costate + constant))
        p, v = p + h * (v - constant) + 0.5 * h * h * acceleration, v + h * acceleration
