"""ROS 2's geometry messages from plain numbers. A pose is x, y, z and then a quaternion x, y, z, w."""

from collections.abc import Iterable
from typing import Any

from visloco.client.ros.cdr import header, new
from visloco.runtime.record_types import Floats

POSE_NUMBERS = 7
UNTURNED = (0.0, 0.0, 0.0, 1.0)


def vector(numbers: Iterable[float], kind: str = "geometry_msgs/Vector3") -> Any:
    return new(kind, **dict(zip("xyz", numbers, strict=True)))


def quaternion(numbers: Iterable[float]) -> Any:
    return new("geometry_msgs/Quaternion", **dict(zip("xyzw", numbers, strict=True)))


def pose(numbers: Floats) -> Any:
    position = vector(numbers[:3], "geometry_msgs/Point")
    return new("geometry_msgs/Pose", position=position, orientation=quaternion(numbers[3:]))


def transforms(time_ns: int, frames: Iterable[tuple[str, str]], poses: Iterable[Floats]) -> Any:
    """A `tf` message. Each pair of frames is a parent and its child, whose pose in the parent is given."""
    stamped = [
        new(
            "geometry_msgs/TransformStamped",
            header=header(time_ns, parent),
            child_frame_id=child,
            transform=new(
                "geometry_msgs/Transform", translation=vector(numbers[:3]), rotation=quaternion(numbers[3:])
            ),
        )
        for (parent, child), numbers in zip(frames, poses, strict=True)
    ]
    return new("tf2_msgs/TFMessage", transforms=stamped)
