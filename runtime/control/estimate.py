"""What the controller believes about the trunk and the feet. estimator.py keeps it up to date."""

from typing import Annotated

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Flags, Floats, Integers, Record
from visloco.runtime.vectors import Vec, rotate, vec

# These are the rows of the Kalman filter's state. Each foot has one, from FEET on.
POSITION, VELOCITY, BIAS, FEET = range(4)
ROWS = FEET + 4


class Body(Record):
    """The standing robot and its payload, taken as one rigid body."""

    mass_kg: float
    com_body_m: Annotated[Floats, 3]
    inverse_inertia_body: Annotated[Floats, 3, 3]


class Estimate(Record):
    time_s: float
    step_s: float  # The time since the reading before, or 0 if this one is not new.
    delay_s: float  # From a reading to the torque that answers it.
    readings: int
    rpy_rad: Annotated[Floats, 3]  # Yaw starts at 0 and is not wrapped.
    yaw_offset_rad: float  # The IMU's yaw, less ours.
    heading_readings: int  # Those since the start, or since the IMU's heading last jumped.
    heading_jumps: int
    heading_error_rad: float  # The IMU's yaw, less ours and the offset, smoothed.
    feet_yaw_rad: float  # The way that the four feet faced when they last moved.
    rotation: Annotated[Floats, 3, 3]  # It turns the body frame into the odometry frame.
    spin_body_radps: Annotated[Floats, 3]
    mean: Annotated[Floats, ROWS, 3]
    covariance: Annotated[Floats, ROWS, ROWS]
    gain: Annotated[Floats, ROWS]  # Working space, since kernels cannot allocate.
    foot_odom_m: Annotated[Floats, 4, 3]
    foot_odom_mps: Annotated[Floats, 4, 3]
    contact: Annotated[Flags, 4]
    pressed_ticks: Annotated[Integers, 4]  # For how long each foot's force has been over its threshold.
    creep_odom_mps: Annotated[Floats, 4, 3]  # The smoothed velocity of each planted foot.
    ground_speed_mps: float  # How fast the ground has lately moved under the feet.


@kernel
def position(estimate: Estimate) -> Vec:
    return vec(estimate.mean[POSITION])


@kernel
def velocity(estimate: Estimate) -> Vec:
    return vec(estimate.mean[VELOCITY])


@kernel
def centre_of_mass(estimate: Estimate, body: Body) -> Vec:
    return position(estimate) + rotate(estimate.rotation, vec(body.com_body_m))
