"""The ROS 2 topics that a bag and the bridge both have."""

from typing import NamedTuple

from visloco.runtime.errors import InputError
from visloco.runtime.records import CONTROL_PERIOD_S

ODOM_FRAME = "odom"
DEFAULT_RATE_HZ = 50.0


class Topic(NamedTuple):
    name: str
    kind: str
    latched: bool = False  # A subscriber that comes late still gets the last message.


ODOM = Topic("odom", "nav_msgs/Odometry")
TF = Topic("tf", "tf2_msgs/TFMessage")
TF_STATIC = Topic("tf_static", "tf2_msgs/TFMessage", latched=True)
JOINT_STATES = Topic("joint_states", "sensor_msgs/JointState")
IMU = Topic("imu", "sensor_msgs/Imu")
MAP_POINTS = Topic("map_points", "sensor_msgs/PointCloud2")
TRAVERSABILITY = Topic("traversability", "nav_msgs/OccupancyGrid", latched=True)
DIAGNOSTICS = Topic("diagnostics", "diagnostic_msgs/DiagnosticArray")
DESCRIPTION = Topic("robot_description", "std_msgs/String", latched=True)
PUBLISHED = (ODOM, TF, TF_STATIC, JOINT_STATES, IMU, MAP_POINTS, TRAVERSABILITY, DIAGNOSTICS, DESCRIPTION)


class Message(NamedTuple):
    time_ns: int  # Unix time.
    topic: Topic
    cdr: bytes


def ticks_between_messages(rate_hz: float) -> int:
    """The whole number of control ticks that comes nearest to this rate."""
    if not 1 <= rate_hz <= 1 / CONTROL_PERIOD_S:
        raise InputError(f"--rate must be from 1 to {1 / CONTROL_PERIOD_S:g} Hz")
    return round(1 / rate_hz / CONTROL_PERIOD_S)
