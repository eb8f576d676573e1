"""The last clamp, which every torque passes. It limits size and rate, and keeps each joint in its range."""

import math

from visloco.runtime.jit import kernel
from visloco.runtime.records import Sensors
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import approach, clamp

LARGEST_CHANGE = 0.6  # In one tick, a torque changes by at most this share of the joint's limit.
RANGE_MARGIN_RAD = 0.03
RANGE_STIFFNESS_NMPRAD = 150.0
RANGE_LOOKAHEAD_S = 0.01


@kernel
def limit_torque(
    wanted_nm: float, strength: float, last_nm: float, leg: int, joint: int, sensors: Sensors, robot: Robot
) -> float:
    """Toward either end of its range, the torque that a joint may have falls to zero at the margin."""
    coming_rad = sensors.joint_rad[leg, joint] + RANGE_LOOKAHEAD_S * sensors.joint_radps[leg, joint]
    if not math.isfinite(wanted_nm + coming_rad):
        return 0.0
    stiffness, limit_nm = RANGE_STIFFNESS_NMPRAD * robot.torque_scale, robot.torque_limit_nm[joint]
    low_nm = stiffness * (robot.joint_min_rad[leg, joint] + RANGE_MARGIN_RAD - coming_rad)
    high_nm = stiffness * (robot.joint_max_rad[leg, joint] - RANGE_MARGIN_RAD - coming_rad)
    torque_nm = approach(last_nm, strength * clamp(wanted_nm, low_nm, high_nm), LARGEST_CHANGE * limit_nm)
    return clamp(torque_nm, -limit_nm, limit_nm)
