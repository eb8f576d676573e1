"""Between the feet's forces and the body's acceleration.

Given the price of acceleration in a step, a foot without limits would push with its `wish`, and a foot
with limits pushes with the allowed force that is nearest to it. On one face of the limits that is affine.
"""

from visloco.runtime.control.mpc.blocks import load, outer, store
from visloco.runtime.control.mpc.force_set import project
from visloco.runtime.control.mpc.riccati import CONSTANT, UNIT
from visloco.runtime.jit import kernel, vector_kernel
from visloco.runtime.legacy_records import AnyRecord, AnyRecords, floats, layout
from visloco.runtime.record_types import Floats
from visloco.runtime.vectors import ZERO, Vec, cross, put, rotate, vec

FOOT = layout(
    free=floats(3, 3),  # on its face, force = anchor + free @ wish
    anchor=floats(3),
    wish=floats(3),  # the iterate: the wish at the prices that the forces of all the feet bring about
    force=floats(3),
    new_wish=floats(3),  # the same for the best plan on the present faces
    new_force=floats(3),
    warm=bool,  # `new_wish` is that of the last solution
)


@kernel
def release(foot: AnyRecord) -> None:
    """Put the foot on no limit."""
    put(foot.anchor, ZERO)
    for axis in range(3):
        put(foot.free[axis], vec(UNIT[axis]))


@vector_kernel
def hold(problem: AnyRecord, k: int, leg: int, wish: Vec, limits: AnyRecord, foot: AnyRecord) -> Vec:
    """Put the foot on the face of the allowed force that is nearest to `wish`, and return that force."""
    allowed = project(problem, k, leg, wish, limits, foot.free)
    put(foot.anchor, allowed - rotate(foot.free, wish))
    return allowed


@vector_kernel
def write_response(problem: AnyRecord, k: int, feet: AnyRecords, turn: Floats, response: Floats) -> None:
    """Step k's acceleration as an affine map of its price."""
    about_x, about_y, about_z, constant = load(turn[0]), load(turn[1]), load(turn[2]), load(UNIT[CONSTANT])
    per_kg = 1.0 / problem.mass_kg
    scale = -1.0 / (problem.force_weight * problem.step_weight[k])
    total = outer(load(UNIT[5]), -problem.gravity_mps2 * constant)
    for leg in range(4):
        if problem.stance[k, leg]:
            foot = feet[leg]
            x, y, z = vec(problem.lever_m[k, leg])
            per_newton = (
                z * about_y - y * about_z + per_kg * load(UNIT[3]),
                x * about_z - z * about_x + per_kg * load(UNIT[4]),
                y * about_x - x * about_y + per_kg * load(UNIT[5]),
            )
            for axis in range(3):
                free = foot.free[axis]
                along = free[0] * per_newton[0] + free[1] * per_newton[1] + free[2] * per_newton[2]
                total = total + outer(per_newton[axis], scale * along + foot.anchor[axis] * constant)
    store(response, total)


@vector_kernel
def answer_price(problem: AnyRecord, k: int, feet: AnyRecords, turn: Floats, price: Floats) -> None:
    """Set the new wish and the new force of step k's feet."""
    scale = -1.0 / (problem.force_weight * problem.step_weight[k])
    torque = rotate(turn, vec(price)) * scale
    push = Vec(price[3], price[4], price[5]) * (scale / problem.mass_kg)
    for leg in range(4):
        if problem.stance[k, leg]:
            foot = feet[leg]
            wish = push + cross(torque, vec(problem.lever_m[k, leg]))
            put(foot.new_wish, wish)
            put(foot.new_force, vec(foot.anchor) + rotate(foot.free, wish))
