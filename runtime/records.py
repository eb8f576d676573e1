"""The fixed NumPy records that pass between stages, through rings and into recordings.

Frames: `body` is the trunk (x forward, y left, z up). `odom` is level and fixed to the ground, as far
as the estimator can tell. `heading` is `odom` turned by the trunk's yaw. Legs are FR, FL, RR, RL, and a
leg's joints are hip, thigh, calf. Every `*_s` instant is on the backend's clock.
"""

from enum import IntEnum
from typing import Annotated

from visloco.runtime.record_types import Flags, Floats, Floats32, Integers, Record

CONTROL_PERIOD_S = 1 / 250
CAMERA_PERIOD_S = 1 / 30
POLICY_PERIOD_S = 1 / 20
CAMERA_NAMES = ("front", "rear", "left", "right")  # A robot has the first, and any of the others.
MAX_CAMERAS = len(CAMERA_NAMES)
LEGS = ("FR", "FL", "RR", "RL")
JOINTS = ("hip", "thigh", "calf")
GAITS = ("trot", "pace", "walk")
TROT = GAITS.index("trot")  # The gait that crosses the most.
GAIT_CHOICES = (*GAITS, "auto")  # What a walk may ask for. With `auto`, the robot chooses.
LAPSED_S = -1.0  # The `expires_s` of a walk whose sender fell silent, and of every other command.
IMAGE_HEIGHT, IMAGE_WIDTH = 24, 32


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
    SHUTDOWN = 7  # A sit that no ground can refuse. Only the supervisor gives it.


class Rest(IntEnum):
    """What the map says about lying down where the robot stands."""

    UNKNOWN = 0
    SAFE = 1
    UNSAFE = 2  # A few steps may lead to a better place.
    HOPELESS = 3


class LegState(IntEnum):
    STANCE = 0
    SWING = 1
    LANDING = 2
    LOST_CONTACT = 3


class Sensors(Record):
    time_s: float  # when the reading was taken; it stands still while the robot is silent
    quaternion: Annotated[Floats, 4]  # w, x, y, z; body to level
    gyro_body_radps: Annotated[Floats, 3]
    accel_body_mps2: Annotated[Floats, 3]  # +9.81 on z at rest
    joint_rad: Annotated[Floats, 4, 3]
    joint_radps: Annotated[Floats, 4, 3]
    joint_torque_nm: Annotated[Floats, 4, 3]  # the motors' own estimate
    motor_temperature_c: Annotated[Floats, 4, 3]
    foot_force_n: Annotated[Floats, 4]
    estop: bool  # the remote's emergency button is down
    brake_latched: bool  # the link is ignoring torques after a gap, and will until it is told to brake
    # A robot that does not report one of the following leaves it at zero.
    motor_fault: Annotated[Integers, 4, 3]  # Each motor's own fault bits.
    battery_percent: float
    battery_v: float
    battery_a: float
    other_controller: bool  # Something other than this daemon commands the motors.
    unguarded: bool  # The robot needs a watchdog, which is absent or is keeping control out.


class Command(Record):
    number: int  # rises with each new command; control carries out each number once
    verb: int
    # A walk reads these on every tick, so the same number can steer it and keep it alive.
    gait: int  # An index into GAIT_CHOICES.
    velocity_heading_mps: Annotated[Floats, 2]
    yaw_rate_radps: float
    expires_s: float  # a walk stops at this instant
    height_m: float  # Of the hips above the feet, on level ground. With 0, the robot chooses.


class Image(Record):
    time_s: float  # of capture
    number: int  # rises with each frame; 0 before the first
    depth_m: Annotated[Floats32, IMAGE_HEIGHT, IMAGE_WIDTH]  # along the optical axis, holes inpainted
    valid: Annotated[Flags, IMAGE_HEIGHT, IMAGE_WIDTH]  # 0 where inpainted


class Action(Record):
    time_s: float  # of the state that it answers
    number: int  # rises with each policy step; 0 before the first
    image_time_s: Annotated[Floats, MAX_CAMERAS]  # When each mounted camera took its newest image.
    image_valid_share: Annotated[Floats, MAX_CAMERAS]
    faults: int  # those that the policy stage has found, as in STATE
    step_number: Annotated[Integers, 4]  # which touchdown of each leg the foothold is for
    foothold_odom_m: Annotated[Floats, 4, 3]  # of the foot's centre
    foothold_seen: Annotated[Flags, 4]  # 0 where no measured depth point lies near it
    height_m: float  # of the hips above the feet
    roll_rad: float
    pitch_offset_rad: float
    velocity_offset_heading_mps: Annotated[Floats, 2]
    yaw_rate_offset_radps: float
    swing_scale: float  # on the gait's own time in the air
    dwell_scale: float  # on its time with all four feet down
    swing_lift_m: Annotated[Floats, 4]  # How far the ground along each swing rises above both its ends.
    slowdown: float  # The guard takes this share off the command, from 0 to 1.
    gait_ruled_out: Annotated[Flags, len(GAITS)]  # By the guard, for the ground ahead.
    rough_ground: bool  # The guard has found that the ground under the robot or ahead is not level.
    difficult_ground: bool  # It has more than plain gaps.
    sparse_ground: bool  # It offers only narrow footholds, as a field of piles does.
    rest: int  # A value of Rest. Unless it is UNKNOWN, the next two give the trunk's best lying pose.
    rest_odom_m: Annotated[Floats, 3]
    rest_rpy_rad: Annotated[Floats, 3]


class State(Record):
    time_s: float
    tick: int
    mode: int
    faults: int  # bits of the fault table
    command_number: int  # the last command that control has looked at
    refusal: int  # the fault for which that command was refused; 0 if it was not
    action_number: int  # the action in use
    seeks_rest: bool  # It has been told to sit, and steps on to a place where it can.
    is_looking: bool  # It has broken off a walk, to turn toward ground that it has not seen.
    brake: bool  # send the motors' brake, not `torque_nm`
    torque_nm: Annotated[Floats, 4, 3]
    odometry_lost: bool  # the robot is lifted or moves while braked, so its position means nothing
    position_odom_m: Annotated[Floats, 3]
    rpy_rad: Annotated[Floats, 3]
    velocity_odom_mps: Annotated[Floats, 3]
    angular_velocity_body_radps: Annotated[Floats, 3]
    joint_rad: Annotated[Floats, 4, 3]
    joint_radps: Annotated[Floats, 4, 3]
    foot_odom_m: Annotated[Floats, 4, 3]
    foot_force_n: Annotated[Floats, 4]
    contact: Annotated[Flags, 4]
    gait: int
    leg_state: Annotated[Integers, 4]
    phase: Annotated[Floats, 4]  # 0 to 1 through the leg's present stance or swing
    touchdown_in_s: Annotated[Floats, 4]  # until the leg's next touchdown, if the gait goes on
    step_number: Annotated[Integers, 4]  # of the leg's next touchdown
    request_heading: Annotated[Floats, 3]  # forward, sideways and yaw rate; zero unless it is to walk on
    command_heading: Annotated[Floats, 3]  # the same, after ramping
    slowdown: float  # The share of the request that the guard has taken off.
    to_path_odom_m: Annotated[Floats, 3]  # From the trunk to where it would be, had it obeyed exactly.
    lift_off_odom_m: Annotated[Floats, 4, 3]  # where the foot stands, or last stood
    neutral_odom_m: Annotated[Floats, 4, 3]  # Raibert's point for the next touchdown, which knows no terrain
    foothold_odom_m: Annotated[Floats, 4, 3]  # where the leg is headed
    ground_force_odom_n: Annotated[Floats, 4, 3]  # the MPC's first step
    solver_failures: int  # consecutive ticks without a solution
    delay_s: float  # From a reading to its torque. It is 0 until the motors have first been driven.
    heading_jumps: int  # How often the IMU's heading has jumped, unseen by its gyroscope.
    zero_error_rad: Annotated[Floats, 4]  # How far off the zeros of each leg's joints seem to be.
