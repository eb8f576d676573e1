"""Depth as `sensor_msgs/Image`, which Foxglove can draw. It follows its original, so it compresses away."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visloco.runtime.recording.layouts import ROS_DIVIDER

NAME = "sensor_msgs/Image"
SCHEMA = f"""std_msgs/Header header
uint32 height
uint32 width
string encoding
uint8 is_bigendian
uint32 step
uint8[] data
{ROS_DIVIDER}
MSG: std_msgs/Header
uint32 seq
time stamp
string frame_id
"""


def pack_image(depth_m: NDArray[np.float32], time_ns: int) -> bytes:
    height, width = depth_m.shape
    header: tuple[Any, ...] = (0, *divmod(time_ns, 10**9), 0)
    image = (height, width, 5, b"32FC1", False, 4 * width, depth_m.nbytes)
    return struct.pack("<4I3I5s?2I", *header, *image) + depth_m.tobytes()
