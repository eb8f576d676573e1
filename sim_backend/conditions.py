"""How one episode's robot and ground differ from the nominal ones."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from visloco.runtime.errors import InputError


class Stream(IntEnum):
    """Each use of a seed draws its own numbers, so that changing one leaves the others alone."""

    COURSE = 101
    CONDITIONS = 102
    SENSORS = 103
    SHUTTERS = 104


def generator(seed: int, stream: Stream) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    return np.random.default_rng([seed, stream])


@dataclass(frozen=True)
class Conditions:
    """The defaults are nominal. Override part of a draw with `dataclasses.replace`."""

    mass_scale: float = 1.0  # of every link's mass and inertia
    friction: float = 0.5  # between foot and ground
    strength: float = 1.0  # torque given over torque asked
    delay_s: float = 0.002  # from a sensor reading to its torque
    noise_scale: float = 1.0  # of the sensors' noise, bias and drift

    @classmethod
    def draw(cls, seed: int) -> "Conditions":
        """The benchmark's conditions."""
        random = generator(seed, Stream.CONDITIONS)
        return cls(
            mass_scale=random.uniform(0.9, 1.1),
            friction=random.uniform(0.45, 0.55),
            strength=random.uniform(0.95, 1.05),
            delay_s=random.uniform(0.002, 0.005),
        )
