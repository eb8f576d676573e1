"""The limits that depend on the robot and its surroundings. No setting turns a check off."""

from typing import Annotated

from visloco.runtime.toml_schema import Section, quantity

MAX_POWER_W = 600.0  # This is the Laikago's. It scales with the weight and the speed of another robot.
POWER_RANGE_W = (100, 1000)


class Safety(Section):
    hot_motor_c: Annotated[float, quantity(35, 57, "°C")] = 53.0  # A motor switches itself off at 60.
    low_battery_percent: Annotated[float, quantity(5, 50, "%")] = 10.0
    max_power_w: Annotated[float, quantity(*POWER_RANGE_W, "W")] = MAX_POWER_W
    blind_reach_m: Annotated[float, quantity(0, 0.5, "m")] = 0.0  # It widens the start patch.
