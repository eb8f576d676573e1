"""Settings of the controller, and of what the robot carries."""

from typing import Annotated, Literal

from visloco.runtime.toml_schema import Section, quantity

CONTACT_THRESHOLD_N = 20.0  # This is the Laikago's. It scales with the weight of another robot.
THRESHOLD_RANGE_N = (5, 60)

Offset = Annotated[float, quantity(-0.3, 0.3, "m")]
Threshold = Annotated[float, quantity(*THRESHOLD_RANGE_N, "N")]


class Payload(Section):
    mass_kg: Annotated[float, quantity(0, 6, "kg")] = 0.0
    position_m: tuple[Offset, Offset, Offset] = (0.0, 0.0, 0.15)  # Of its centre, in the body frame.


class Control(Section):
    solver: Literal["active-set", "osqp"] = "active-set"
    contact_threshold_n: tuple[Threshold, Threshold, Threshold, Threshold] = (
        CONTACT_THRESHOLD_N,
        CONTACT_THRESHOLD_N,
        CONTACT_THRESHOLD_N,
        CONTACT_THRESHOLD_N,
    )
