"""How hard contacts are. Every constraint in MuJoCo is a damped spring."""

import math
from typing import NamedTuple

from visloco.sim_backend.physics.body import SOFT_FOOT_DAMPING_S

LEAST_IMPEDANCE = 0.5


class Softness(NamedTuple):
    """Its stiffness is the body's apparent mass, over (1 - impedance) × the square of the time constant."""

    time_constant_s: float  # Its damping is its stiffness times twice this.
    impedance: float


HARD = Softness(0.006, 0.98)  # It is nearly rigid, and still stable at our step.


def soft_contact(stiffness_npm: float, apparent_kg: float) -> Softness:
    """The impedance is what gives. With a long time constant instead, a landing foot would bury itself."""
    shortest_s = math.sqrt(apparent_kg / ((1 - LEAST_IMPEDANCE) * stiffness_npm))
    time_constant_s = max(SOFT_FOOT_DAMPING_S / 2, shortest_s)
    impedance = 1 - apparent_kg / (stiffness_npm * time_constant_s**2)
    return Softness(time_constant_s, min(impedance, HARD.impedance))


def against_hard_ground(contact: Softness) -> Softness:
    """What a shape needs for such a contact, since MuJoCo takes the mean of its figures and the ground's."""
    return Softness(
        2 * contact.time_constant_s - HARD.time_constant_s, 2 * contact.impedance - HARD.impedance
    )
