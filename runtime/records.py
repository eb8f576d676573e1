"""The fixed NumPy records that pass between stages, through rings and into recordings.

Frames: `body` is the trunk (x forward, y left, z up). `odom` is level and fixed to the ground, as far
as the estimator can tell. `heading` is `odom` turned by the trunk's yaw. Legs are FR, FL, RR, RL, and a
leg's joints are hip, thigh, calf. Every `*_s` instant is on the backend's clock.
"""

from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Record: TypeAlias = Any  # one element of a structured array: `r.name` in kernels, `r["name"]` outside
Records: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]

CONTROL_PERIOD_S = 1 / 250
CAMERA_PERIOD_S = 1 / 30
POLICY_PERIOD_S = 1 / 20
CAMERAS = ("front", "rear")
GAITS = ("trot", "pace", "walk")
IMAGE_HEIGHT, IMAGE_WIDTH = 24, 32


def layout(**fields: Any) -> np.dtype[np.void]:
    """A record type. Each field is a type, or a type and a shape."""
    return np.dtype(list(fields.items()), align=True)


def floats(*shape: int) -> tuple[type, tuple[int, ...]]:
    return np.float64, shape


def integers(*shape: int) -> tuple[type, tuple[int, ...]]:
    return np.int64, shape


def flags(*shape: int) -> tuple[type, tuple[int, ...]]:
    return np.uint8, shape  # Numba cannot nest an array of booleans in a record


def blank(dtype: np.dtype[np.void]) -> Record:
    """A zeroed record that can be written in place."""
    return np.zeros(1, dtype)[0]


class Mode(IntEnum):
    PASSIVE = 0
    RISING = 1
    STANDING = 2
    WALKING = 3
    SITTING = 4
    FAULT = 5


class Verb(IntEnum):
    NONE = 0
    STAND = 1
    WALK = 2
    STOP = 3
    SIT = 4
    ESTOP = 5
    RESET = 6


class LegState(IntEnum):
    STANCE = 0
    SWING = 1
    LANDING = 2
    LOST_CONTACT = 3


SENSORS = layout(
    time_s=float,  # when the reading was taken; it stands still while the robot is silent
    quaternion=floats(4),  # w, x, y, z; body to level
    gyro_body_radps=floats(3),
    accel_body_mps2=floats(3),  # +9.81 on z at rest
    joint_rad=floats(4, 3),
    joint_radps=floats(4, 3),
    joint_torque_nm=floats(4, 3),  # the motors' own estimate
    motor_temperature_c=floats(4, 3),
    foot_force_n=floats(4),
    estop=bool,  # the remote's emergency button is down
    brake_latched=bool,  # the link is ignoring torques after a gap, and will until it is told to brake
)

COMMAND = layout(
    number=np.int64,  # rises with each new command; control carries out each number once
    verb=np.int64,
    # A walk reads these on every tick, so the same number can steer it and keep it alive.
    gait=np.int64,  # index into GAITS
    velocity_heading_mps=floats(2),
    yaw_rate_radps=float,
    expires_s=float,  # a walk stops at this instant
)

IMAGE = layout(
    time_s=float,  # of capture
    number=np.int64,  # rises with each frame; 0 before the first
    depth_m=(np.float32, (IMAGE_HEIGHT, IMAGE_WIDTH)),  # along the optical axis, holes inpainted
    valid=flags(IMAGE_HEIGHT, IMAGE_WIDTH),  # 0 where inpainted
)

ACTION = layout(
    time_s=float,  # of the state that it answers
    number=np.int64,  # rises with each policy step; 0 before the first
    image_time_s=floats(2),  # capture time of the newest image from each camera
    image_valid_share=floats(2),
    faults=np.int64,  # those that the policy stage has found, as in STATE
    step_number=integers(4),  # which touchdown of each leg the foothold is for
    foothold_odom_m=floats(4, 3),  # of the foot's centre
    foothold_seen=flags(4),  # 0 where no measured depth point lies near it
    height_m=float,  # of the hips above the feet
    roll_rad=float,
    pitch_offset_rad=float,
    velocity_offset_heading_mps=floats(2),
    yaw_rate_offset_radps=float,
    swing_scale=float,  # on the gait's own time in the air
    dwell_scale=float,  # on its time with all four feet down
)

STATE = layout(
    time_s=float,
    tick=np.int64,
    mode=np.int64,
    faults=np.int64,  # bits of the fault table
    command_number=np.int64,  # the last command that control has looked at
    refusal=np.int64,  # the fault for which that command was refused; 0 if it was not
    action_number=np.int64,  # the action in use
    brake=bool,  # send the motors' brake, not `torque_nm`
    torque_nm=floats(4, 3),
    odometry_lost=bool,  # the robot is lifted or moves while braked, so its position means nothing
    position_odom_m=floats(3),
    rpy_rad=floats(3),
    velocity_odom_mps=floats(3),
    angular_velocity_body_radps=floats(3),
    joint_rad=floats(4, 3),
    joint_radps=floats(4, 3),
    foot_odom_m=floats(4, 3),
    foot_force_n=floats(4),
    contact=flags(4),
    gait=np.int64,
    leg_state=integers(4),
    phase=floats(4),  # 0 to 1 through the leg's present stance or swing
    touchdown_in_s=floats(4),  # until the leg's next touchdown, if the gait goes on
    step_number=integers(4),  # of the leg's next touchdown
    request_heading=floats(3),  # forward and sideways speed and yaw rate; zero unless it is to walk on
    command_heading=floats(3),  # the same, after ramping
    lift_off_odom_m=floats(4, 3),  # where the foot stands, or last stood
    neutral_odom_m=floats(4, 3),  # Raibert's point for the next touchdown, which knows no terrain
    foothold_odom_m=floats(4, 3),  # where the leg is headed
    ground_force_odom_n=floats(4, 3),  # the MPC's first step
    solver_failures=np.int64,  # consecutive ticks without a solution
)
