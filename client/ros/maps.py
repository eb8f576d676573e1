"""The messages about the ground."""

import numpy as np

from visloco.client.ros import topics
from visloco.client.ros.cdr import encode, header, new
from visloco.client.ros.topics import ODOM_FRAME, Message
from visloco.runtime.bus.rings import GroundMap
from visloco.runtime.bus.topics import UNSEEN_MM, Ground

_FLOAT32 = 7  # This is its number in `sensor_msgs/PointField`.
_XYZ = [
    new("sensor_msgs/PointField", name=name, offset=4 * index, datatype=_FLOAT32, count=1)
    for index, name in enumerate("xyz")
]


def map_points(time_ns: int, ground: Ground | GroundMap) -> Message:
    """A point in the middle of each cell that has been seen."""
    height_mm = np.asarray(ground.height_mm, np.int16)
    seen = height_mm != UNSEEN_MM
    rows, columns = np.nonzero(seen)
    x_m, y_m, z_m = ground.corner_odom_m
    points_m = np.empty((len(rows), 3), "<f4")
    points_m[:, 0] = x_m + (rows + 0.5) * ground.cell_m
    points_m[:, 1] = y_m + (columns + 0.5) * ground.cell_m
    points_m[:, 2] = z_m + height_mm[seen] / 1000
    cloud = new(
        topics.MAP_POINTS.kind,
        header=header(time_ns, ODOM_FRAME),
        height=1,
        width=len(points_m),
        fields=_XYZ,
        is_bigendian=False,
        point_step=3 * points_m.itemsize,
        row_step=points_m.nbytes,
        data=points_m.ravel().view(np.uint8),
        is_dense=bool(np.isfinite(points_m).all()),
    )
    return Message(time_ns, topics.MAP_POINTS, encode(cloud))
