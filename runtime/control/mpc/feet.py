"""Maps between the feet's forces and the body's acceleration.

Given a step's costate, a foot without limits would push with its unconstrained force. A foot with limits
pushes with the allowed force that is nearest to that. On one face of the limits, this is an affine map.
"""

from typing import Annotated

from visloco.runtime.control.mpc.blocks import load, outer, store
from visloco.runtime.control.mpc.force_set import Limits, project
from visloco.runtime.control.mpc.problem import Problem
from visloco.runtime.control.mpc.riccati import ALONG_X, ALONG_Y, ALONG_Z, CONSTANT, UNIT
from visloco.runtime.jit import kernel, vector_kernel
from visloco.runtime.record_types import Floats, Record, Records
from visloco.runtime.vectors import ZERO, Vec, cross, put, rotate, vec


class Foot(Record):
    """One foot in one step. On its present face, `force = anchor + free @ unconstrained_force`."""

    free: Annotated[Floats, 3, 3]
    anchor: Annotated[Floats, 3]
    # These two are the iterate. The first follows from the costates that all the feet's forces bring about.
    unconstrained_force: Annotated[Floats, 3]
    force: Annotated[Floats, 3]
    # These two are the same for the best plan on the present faces.
    new_unconstrained_force: Annotated[Floats, 3]
    new_force: Annotated[Floats, 3]
    warm: bool  # The new forces are those of the last solution.


@kernel
def release(foot: Foot) -> None:
    """Free the foot of all its limits."""
    put(foot.anchor, ZERO)
    for axis in range(3):
        put(foot.free[axis], vec(UNIT[axis]))


@vector_kernel
def hold(problem: Problem, k: int, leg: int, unconstrained: Vec, limits: Limits, foot: Foot) -> Vec:
    """Put the foot on the face of the nearest allowed force, and return that force."""
    allowed = project(problem, k, leg, unconstrained, limits, foot.free)
    put(foot.anchor, allowed - rotate(foot.free, unconstrained))
    return allowed


@vector_kernel
def write_response(problem: Problem, k: int, feet: Records[Foot], turn: Floats, response: Floats) -> None:
    """Write step k's acceleration as an affine map of its costate."""
    about_x, about_y, about_z, constant = load(turn[0]), load(turn[1]), load(turn[2]), load(UNIT[CONSTANT])
    per_kg = 1.0 / problem.mass_kg
    scale = -1.0 / (problem.force_weight * problem.step_weight[k])
    total = outer(load(UNIT[ALONG_Z]), -problem.gravity_mps2 * constant)
    for leg in range(4):
        if problem.stance[k, leg]:
            foot = feet[k, leg]
            x, y, z = vec(problem.lever_m[k, leg])
            per_newton = (
                z * about_y - y * about_z + per_kg * load(UNIT[ALONG_X]),
                x * about_z - z * about_x + per_kg * load(UNIT[ALONG_Y]),
                y * about_x - x * about_y + per_kg * load(UNIT[ALONG_Z]),
            )
            for axis in range(3):
                free = foot.free[axis]
                along = free[0] * per_newton[0] + free[1] * per_newton[1] + free[2] * per_newton[2]
                total = total + outer(per_newton[axis], scale * along + foot.anchor[axis] * constant)
    store(response, total)


@vector_kernel
def apply_costate(problem: Problem, k: int, feet: Records[Foot], turn: Floats, costate: Floats) -> None:
    """Set the new forces of step k's feet, unconstrained and on their faces."""
    scale = -1.0 / (problem.force_weight * problem.step_weight[k])
    torque = rotate(turn, vec(costate)) * scale
    push = Vec(costate[ALONG_X], costate[ALONG_Y], costate[ALONG_Z]) * (scale / problem.mass_kg)
    for leg in range(4):
        if problem.stance[k, leg]:
            foot = feet[k, leg]
            unconstrained = push + cross(torque, vec(problem.lever_m[k, leg]))
            put(foot.new_unconstrained_force, unconstrained)
            put(foot.new_force, vec(foot.anchor) + rotate(foot.free, unconstrained))
