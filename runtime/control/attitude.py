"""A complementary filter for the trunk's attitude. It follows the gyroscope, and drifts toward the IMU's."""

import math

from visloco.runtime.control.estimate import Estimate
from visloco.runtime.jit import kernel
from visloco.runtime.records import Sensors
from visloco.runtime.robot.model import FORE, SIDE
from visloco.runtime.vectors import UP, ZERO, Vec, euler_angles, put, set_rotation, vec, wrap

ATTITUDE_GAIN = 0.03  # In each tick. It balances the IMU's attitude noise against its gyroscope's bias.
YAW_ZEROING_TICKS = 100
LEAST_PITCH_COSINE = 0.1  # Euler rates have no bound when the trunk points straight up.
LARGEST_DRIFT_RAD = 0.02  # Feet that seem to have turned further than this have really moved.
DRIFT_GAIN_PER_S = 0.5


@kernel
def track_attitude(estimate: Estimate, sensors: Sensors) -> None:
    """The first readings are averaged, so that the filter starts quickly and with a yaw of zero."""
    measured, spin = euler_angles(sensors.quaternion), vec(sensors.gyro_body_radps)
    rpy = vec(estimate.rpy_rad)
    rpy = rpy + _euler_rates(rpy, (spin + vec(estimate.spin_body_radps)) * 0.5) * estimate.step_s
    averaging = 1 / estimate.readings
    if estimate.readings <= YAW_ZEROING_TICKS:
        estimate.yaw_offset_rad += averaging * wrap(measured.z - estimate.yaw_offset_rad - rpy.z)
    error = measured - rpy - UP * estimate.yaw_offset_rad
    rpy = rpy + Vec(wrap(error.x), error.y, wrap(error.z)) * max(ATTITUDE_GAIN, averaging)
    put(estimate.rpy_rad, Vec(wrap(rpy.x), rpy.y, rpy.z))
    put(estimate.spin_body_radps, spin)
    set_rotation(estimate.rotation, rpy)


@kernel
def _euler_rates(rpy_rad: Vec, spin_body_radps: Vec) -> Vec:
    c, s = math.cos(rpy_rad.x), math.sin(rpy_rad.x)
    yaw_rate = (s * spin_body_radps.y + c * spin_body_radps.z) / max(math.cos(rpy_rad.y), LEAST_PITCH_COSINE)
    pitch_rate = c * spin_body_radps.y - s * spin_body_radps.z
    return Vec(spin_body_radps.x + math.sin(rpy_rad.y) * yaw_rate, pitch_rate, yaw_rate)


@kernel
def cancel_yaw_drift(estimate: Estimate, feet_fixed: bool) -> None:
    """Feet that stand still do not turn, whatever the IMU says."""
    along = across = ZERO
    for leg in range(4):
        along = along + vec(estimate.foot_odom_m[leg]) * FORE[leg]
        across = across + vec(estimate.foot_odom_m[leg]) * SIDE[leg]
    feet_yaw_rad = math.atan2(along.y - across.x, along.x + across.y)
    turned_rad = wrap(feet_yaw_rad - estimate.feet_yaw_rad)
    if feet_fixed and abs(turned_rad) < LARGEST_DRIFT_RAD:
        estimate.yaw_offset_rad += DRIFT_GAIN_PER_S * turned_rad * estimate.step_s
    else:
        estimate.feet_yaw_rad = feet_yaw_rad
