"""The messages about the robot's body: its description, and how it moves."""

from typing import Any, NamedTuple

import numpy as np

from visloco.client.ros import topics
from visloco.client.ros.attitude import in_body_frame, quaternions
from visloco.client.ros.cdr import Template, encode, header, new
from visloco.client.ros.geometry import POSE_NUMBERS, UNTURNED, pose, quaternion, transforms, vector
from visloco.client.ros.topics import ODOM_FRAME, Message
from visloco.runtime.record_types import Floats, Integers
from visloco.runtime.records import JOINTS, LEGS
from visloco.runtime.robot.description import RobotDescription
from visloco.runtime.robot.links import (
    JOINT_AXES,
    LEG_LINKS,
    TRUNK_LINK,
    joint_name,
    joint_origins_m,
    parent_link,
)
from visloco.runtime.robot.model import FOOT
from visloco.runtime.robot.urdf.writer import links_and_joints

_DRIVEN = [(leg, joint) for leg in range(len(LEGS)) for joint in range(len(JOINTS))]
_W_LAST = [1, 2, 3, 0]  # Our quaternions begin with w, and those of ROS end with it.


class Motion(NamedTuple):
    """Each field has a row for each tick. They are named as in telemetry and recordings."""

    position_odom_m: Floats
    rpy_rad: Floats
    velocity_odom_mps: Floats
    angular_velocity_body_radps: Floats
    joint_rad: Floats
    joint_radps: Floats
    joint_torque_nm: Floats
    quaternion: Floats
    gyro_body_radps: Floats
    accel_body_mps2: Floats


class BodyMessages:
    def __init__(self, description: RobotDescription) -> None:
        self._name, self._robot = description.name, description.record()
        self._origins_m = np.array([joint_origins_m(self._robot, leg) for leg in range(len(LEGS))])
        self._odom = Template(_odometry, POSE_NUMBERS + 6)
        self._tf = Template(self._moving_frames, POSE_NUMBERS + 4 * len(_DRIVEN))
        self._joint_states = Template(_joint_state, 3 * len(_DRIVEN))
        self._imu = Template(_imu, 10)

    def fixed(self, time_ns: int) -> list[Message]:
        """The URDF, and the frames of the feet, which are fixed to the calves."""
        body = links_and_joints(self._robot, limb="cylinder", visible=True)
        urdf = new("std_msgs/String", data=f'<robot name="{self._name}">\n{body}\n</robot>\n')
        frames = [(parent_link(leg, FOOT), links[FOOT]) for leg, links in enumerate(LEG_LINKS)]
        feet = transforms(time_ns, frames, (np.append(place, UNTURNED) for place in self._origins_m[:, FOOT]))
        return [
            Message(time_ns, topics.DESCRIPTION, encode(urdf)),
            Message(time_ns, topics.TF_STATIC, encode(feet)),
        ]

    def moving(self, times_ns: Integers, motion: Motion) -> list[Message]:
        """Four messages for each tick. One with a number that is not finite is left out, as `tf` demands."""
        if not len(times_ns):
            return []
        numbers = np.concatenate([column.reshape(len(times_ns), -1) for column in motion], axis=1)
        if not (finite := np.isfinite(numbers).all(axis=1)).all():
            return self.moving(times_ns[finite], Motion(*(column[finite] for column in motion)))
        rpy_rad = motion.rpy_rad.astype(float)
        trunk = motion.position_odom_m, quaternions(rpy_rad)
        velocity_body_mps = in_body_frame(rpy_rad, motion.velocity_odom_mps)
        half_rad = motion.joint_rad[..., None] / 2
        joint_turns = np.concatenate([np.sin(half_rad) * JOINT_AXES, np.cos(half_rad)], axis=-1)
        imu = motion.quaternion[:, _W_LAST], motion.gyro_body_radps, motion.accel_body_mps2
        joints = motion.joint_rad, motion.joint_radps, motion.joint_torque_nm
        encoded = {
            topics.TF: self._tf.encode(times_ns, *trunk, joint_turns),
            topics.ODOM: self._odom.encode(
                times_ns, *trunk, velocity_body_mps, motion.angular_velocity_body_radps
            ),
            topics.JOINT_STATES: self._joint_states.encode(times_ns, *joints),
            topics.IMU: self._imu.encode(times_ns, *imu),
        }
        return [
            Message(time_ns, topic, cdr)
            for topic, cdrs in encoded.items()
            for time_ns, cdr in zip(times_ns.tolist(), cdrs, strict=True)
        ]

    def _moving_frames(self, time_ns: int, numbers: Floats) -> Any:
        """The legs are included, so that nobody needs to run `robot_state_publisher`."""
        trunk, turns = numbers[:POSE_NUMBERS], numbers[POSE_NUMBERS:].reshape(len(LEGS), len(JOINTS), 4)
        frames = [(parent_link(leg, joint), LEG_LINKS[leg][joint]) for leg, joint in _DRIVEN]
        poses = [np.append(self._origins_m[place], turns[place]) for place in _DRIVEN]
        return transforms(time_ns, [(ODOM_FRAME, TRUNK_LINK), *frames], [trunk, *poses])


def _odometry(time_ns: int, numbers: Floats) -> Any:
    linear, angular = numbers[POSE_NUMBERS:].reshape(2, 3)
    twist = new("geometry_msgs/Twist", linear=vector(linear), angular=vector(angular))
    unknown = np.zeros(36)
    return new(
        topics.ODOM.kind,
        header=header(time_ns, ODOM_FRAME),
        child_frame_id=TRUNK_LINK,
        pose=new("geometry_msgs/PoseWithCovariance", pose=pose(numbers[:POSE_NUMBERS]), covariance=unknown),
        twist=new("geometry_msgs/TwistWithCovariance", twist=twist, covariance=unknown),
    )


def _joint_state(time_ns: int, numbers: Floats) -> Any:
    position, velocity, effort = numbers.reshape(3, -1)
    return new(
        topics.JOINT_STATES.kind,
        header=header(time_ns, ""),
        name=[joint_name(leg, joint) for leg, joint in _DRIVEN],
        position=position,
        velocity=velocity,
        effort=effort,
    )


def _imu(time_ns: int, numbers: Floats) -> Any:
    attitude, gyro, accel = np.split(numbers, [4, 7])
    unknown = np.zeros(9)
    return new(
        topics.IMU.kind,
        header=header(time_ns, TRUNK_LINK),
        orientation=quaternion(attitude),
        orientation_covariance=unknown,
        angular_velocity=vector(gyro),
        angular_velocity_covariance=unknown,
        linear_acceleration=vector(accel),
        linear_acceleration_covariance=unknown,
    )
