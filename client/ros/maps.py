"""The messages about the ground."""

import numpy as np

from visloco.client.ros import topics
from visloco.client.ros.cdr import encode, header, new, stamp
from visloco.client.ros.geometry import UNTURNED, pose
from visloco.client.ros.topics import ODOM_FRAME, Message
from visloco.runtime.bus.rings import GroundMap, TraversabilityMap
from visloco.runtime.bus.topics import UNSEEN_MM, Ground, Traversability
from visloco.runtime.terrain_cost import Cost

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


def occupancy_grid(time_ns: int, grid: Traversability | TraversabilityMap) -> Message:
    cost = np.array(grid.cost, np.int8)
    cost[cost == Cost.DROP] = Cost.OBSTACLE  # By default, Nav2 takes any lower value for free ground.
    info = new(
        "nav_msgs/MapMetaData",
        map_load_time=stamp(time_ns),
        resolution=grid.cell_m,
        width=cost.shape[0],
        height=cost.shape[1],
        origin=pose(np.append(grid.corner_odom_m, UNTURNED)),
    )
    # In ROS, x is the index that changes fastest.
    message = new(
        topics.TRAVERSABILITY.kind, header=header(time_ns, ODOM_FRAME), info=info, data=cost.T.ravel()
    )
    return Message(time_ns, topics.TRAVERSABILITY, encode(message))
