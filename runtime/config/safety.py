"""The limits that depend on the robot and its surroundings. No setting turns a check off."""

from typing import Annotated

from visloco.runtime.toml_schema import Section, quantity


class Safety(Section):
    hot_motor_c: Annotated[float, quantity(35, 57, "°C")] = 53.0  # a motor switches itself off at 60
    max_power_w: Annotated[float, quantity(100, 1000, "W")] = 600.0
    blind_reach_m: Annotated[float, quantity(0, 0.5, "m")] = 0.25  # on plain floor, around where it got up
