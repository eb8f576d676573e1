"""A complementary filter for the trunk's attitude. It follows the gyroscope, and drifts toward the IMU's."""

import math

from visloco.runtime.control.estimate import Estimate
from visloco.runtime.jit import kernel
from visloco.runtime.records import Sensors
from visloco.runtime.robot.model import FORE, SIDE
from visloco.runtime.vectors import UP, ZERO, Vec, euler_angles, put, set_rotation, vec, wrap

ATTITUDE_GAIN = 0.03  # In each tick. It balances the IMU's attitude noise against its gyroscope's bias.
YAW_ZEROING_TICKS = 100
# The IMU's heading has jumped if one reading is this far off, or the mean of the last few is that far.
SUDDEN_JUMP_RAD, LASTING_JUMP_RAD = 0.07, 0.022
HEADING_SMOOTHING = 0.15
STEEPEST_HEADING_RAD = 0.8  # A trunk that is pitched any further has a noisy heading.
LEAST_PITCH_COSINE = 0.1  # Euler rates have no bound when the trunk points straight up.
LARGEST_DRIFT_RAD = 0.02  # Feet that seem to have turned further than this have really moved.
DRIFT_GAIN_PER_S = 0.5


@kernel
def track_attitude(estimate: Estimate, sensors: Sensors, unbroken: bool) -> None:
    """The first readings are averaged, so that the filter starts quickly and with a yaw of zero.

    `unbroken` says that the gyroscope has been read all the while since the last reading.
    """
    measured, spin = euler_angles(sensors.quaternion), vec(sensors.gyro_body_radps)
    rpy = vec(estimate.rpy_rad)
    rpy = rpy + euler_rates(rpy, (spin + vec(estimate.spin_body_radps)) * 0.5) * estimate.step_s
    error = Vec(wrap(measured.x - rpy.x), measured.y - rpy.y, 0.0)
    rpy = rpy + error * max(ATTITUDE_GAIN, 1 / estimate.readings)
    rpy = rpy + UP * _yaw_correction_rad(estimate, measured.z - rpy.z, rpy.y, unbroken)
    put(estimate.rpy_rad, Vec(wrap(rpy.x), rpy.y, rpy.z))
    put(estimate.spin_body_radps, spin)
    set_rotation(estimate.rotation, rpy)


@kernel
def _yaw_correction_rad(estimate: Estimate, offset_rad: float, pitch_rad: float, unbroken: bool) -> float:
    """A turn that the gyroscope did not see was no turn. The IMU's heading is then zeroed anew, on ours."""
    error_rad = wrap(offset_rad - estimate.yaw_offset_rad)
    estimate.heading_error_rad += HEADING_SMOOTHING * (error_rad - estimate.heading_error_rad)
    jumped = abs(error_rad) > SUDDEN_JUMP_RAD or abs(estimate.heading_error_rad) > LASTING_JUMP_RAD
    if jumped or not unbroken:
        upright = abs(pitch_rad) < STEEPEST_HEADING_RAD
        if unbroken and upright and estimate.heading_readings > YAW_ZEROING_TICKS:
            estimate.heading_jumps += 1
        estimate.heading_readings, estimate.heading_error_rad = 0, 0.0
    estimate.heading_readings += 1
    if estimate.heading_readings > YAW_ZEROING_TICKS:
        return ATTITUDE_GAIN * error_rad
    estimate.yaw_offset_rad += error_rad / estimate.heading_readings
    return 0.0


@kernel
def euler_rates(rpy_rad: Vec, spin_body_radps: Vec) -> Vec:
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
