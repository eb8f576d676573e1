"""The best plan while every foot stays on one face of its limits: a Riccati recursion over the steps.

The state is a pose `p` (the integral of `v` since now) and a velocity `v`, six numbers each. The feet act
on it through the body's acceleration alone. Column 6 of a block holds the constant of an affine map.
"""

import numpy as np

from visloco.runtime.control.mpc.blocks import load, outer, row_sums, store
from visloco.runtime.jit import kernel, vector_kernel
from visloco.runtime.legacy_records import AnyRecord, floats, layout
from visloco.runtime.record_types import Floats

UNIT = np.eye(8)
IDENTITY = np.eye(6, 8)
CONSTANT = 6

# `price` is the slope of the state cost in the step's acceleration.
STAGE = layout(
    response=floats(6, 8),  # acceleration = response @ (price, 1)
    gain=floats(3, 6, 8),  # price = gain[1] @ p + gain[2] @ (v, 1), once gain[0] is eliminated
    price=floats(8),
)
MODEL = layout(
    value=floats(4, 6, 8),  # the slope of the cost to go, in p and in v, as maps of p and of (v, 1)
    pose_cost=floats(6, 8),  # the Hessians of one step's state cost
    pose_slope=floats(6, 8),  # from the error of the state's pose to the cost's slope in p, transposed
    turn=floats(3, 8),  # acceleration per unit of torque about each axis
)


@kernel
def prepare(problem: AnyRecord, model: AnyRecord) -> None:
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
    for i in range(3, 6):
        model.pose_slope[i, i] = model.pose_cost[i, i] = 2.0 * problem.weights[i]


@vector_kernel
def _add_state_cost(problem: AnyRecord, k: int, model: AnyRecord) -> None:
    weight, reference = problem.step_weight[k], problem.reference[k]
    pp, pv, vv = model.value[0], model.value[1], model.value[3]
    slope = (load(problem.state) - load(reference)) @ load(model.pose_slope)
    store(pp, load(pp) + weight * load(model.pose_cost))
    store(pv, load(pv) + outer(weight * slope, load(UNIT[CONSTANT])))
    for i in range(6):
        error = load(UNIT[i]) - reference[6 + i] * load(UNIT[CONSTANT])
        store(vv[i], load(vv[i]) + 2.0 * weight * problem.weights[6 + i] * error)


@kernel
def _eliminate(system: Floats) -> None:
    """Gauss-Jordan: divide blocks 1 and 2 by block 0. Rows are swapped only where a pivot is poor."""
    a, b, c = system[0], system[1], system[2]
    for pivot in range(6):
        for i in range(pivot + 1, 6):
            if abs(a[i, pivot]) > 32.0 * abs(a[pivot, pivot]):
                for part in range(3):
                    upper, lower = load(system[part, pivot]), load(system[part, i])
                    store(system[part, pivot], lower)
                    store(system[part, i], upper)
        scale = 1.0 / a[pivot, pivot]
        row_a, row_b, row_c = scale * load(a[pivot]), scale * load(b[pivot]), scale * load(c[pivot])
        for i in range(6):
            factor = a[i, pivot]
            store(a[i], load(a[i]) - factor * row_a)
            store(b[i], load(b[i]) - factor * row_b)
            store(c[i], load(c[i]) - factor * row_c)
        store(a[pivot], row_a)
        store(b[pivot], row_b)
        store(c[pivot], row_c)


@kernel
def _step_back(h: float, stage: AnyRecord, value: Floats) -> None:
    """Find the step's gain, and carry the cost to go from the step's end to its start."""
    half, constant = 0.5 * h * h, load(UNIT[CONSTANT])
    price_p = half * load(value[0]) + h * load(value[2])
    price_v = half * load(value[1]) + h * load(value[3])
    feedback = (half * price_p + h * price_v) @ load(stage.response)
    store(stage.gain[0], load(IDENTITY) - feedback)
    store(stage.gain[1], price_p)
    store(stage.gain[2], price_v + h * price_p + feedback * constant)
    _eliminate(stage.gain)

    response = load(stage.response)
    acceleration_p = response @ load(stage.gain[1])
    acceleration_v = response @ load(stage.gain[2]) + response * constant
    for i in (0, 2):
        of_p, of_v = load(value[i]), load(value[i + 1])
        of_acceleration = half * of_p + h * of_v
        store(value[i], of_p + of_acceleration @ acceleration_p)
        store(value[i + 1], of_v + h * of_p + of_acceleration @ acceleration_v)
    for i in range(2):
        store(value[2 + i], load(value[2 + i]) + h * load(value[i]))


@kernel
def find_prices(problem: AnyRecord, stages: AnyRecord, model: AnyRecord) -> None:
    """Fill each stage's `price`, given each stage's `response`."""
    steps = len(problem.step_s)
    for i in range(4):
        store(model.value[i], 0.0)
    for k in range(steps - 1, -1, -1):
        _add_state_cost(problem, k, model)
        _step_back(problem.step_s[k], stages[k], model.value)

    constant = load(UNIT[CONSTANT])
    p, v = 0.0 * constant, constant
    for i in range(6):
        v = v + problem.state[6 + i] * load(UNIT[i])
    for k in range(steps):
        stage, h = stages[k], problem.step_s[k]
        price = row_sums(load(stage.gain[1]) * p + load(stage.gain[2]) * v)
        store(stage.price, price)
        acceleration = row_sums(load(stage.response) * (price + constant))
        p, v = p + h * (v - constant) + 0.5 * h * h * acceleration, v + h * acceleration
