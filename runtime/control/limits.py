"""The last clamp, which every torque passes: on its size, its rate of change and the joint's range."""

import math

from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord
from visloco.runtime.robot.laikago import JOINT_MAX_RAD, JOINT_MIN_RAD, TORQUE_LIMIT_NM
from visloco.runtime.vectors import approach, clamp

LARGEST_CHANGE = 0.6  # of the joint's limit, in one tick
RANGE_MARGIN_RAD = 0.03
RANGE_STIFFNESS_NMPRAD = 150.0
RANGE_LOOKAHEAD_S = 0.01


@kernel
def limit_torque(
    wanted_nm: float, strength: float, last_nm: float, leg: int, joint: int, sensors: AnyRecord
) -> float:
    """Toward either end of its range, the torque that a joint may have falls to zero at the margin."""
    limit_nm = TORQUE_LIMIT_NM[joint]
    coming_rad = sensors.joint_rad[leg, joint] + RANGE_LOOKAHEAD_S * sensors.joint_radps[leg, joint]
    if not math.isfinite(wanted_nm + coming_rad):
        return 0.0
    low_nm = RANGE_STIFFNESS_NMPRAD * (JOINT_MIN_RAD[leg, joint] + RANGE_MARGIN_RAD - coming_rad)
    high_nm = RANGE_STIFFNESS_NMPRAD * (JOINT_MAX_RAD[leg, joint] - RANGE_MARGIN_RAD - coming_rad)
    torque_nm = approach(last_nm, strength * clamp(wanted_nm, low_nm, high_nm), LARGEST_CHANGE * limit_nm)
    return clamp(torque_nm, -limit_nm, limit_nm)
