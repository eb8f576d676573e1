"""Which friction each piece of ground has."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class GroundFriction:
    coefficient: float
    everywhere: bool = False  # If not, ground that has a coefficient of its own keeps it.

    def of(self, own: float) -> float:
        """`own` is NaN for ground that has none."""
        return self.coefficient if self.everywhere or math.isnan(own) else own
