"""The values in the traversability grid. Clients import this, so it imports little."""

from enum import IntEnum

GRID_CELLS = 60  # On each side.


class Cost(IntEnum):
    """What a cell means to the robot. The numbers follow the scale of a ROS occupancy grid."""

    UNKNOWN = -1  # It has not been seen, or no seen ground leads to it.
    SUPPORT = 0  # A foot can stand here.
    STEP_ACROSS = 30  # A foot can pass over it, as over a gap or the edge of a stair.
    RISE = 60  # Something stands up, with no top to stand on. It is low, or the foot of something tall.
    NO_SUPPORT = 70  # It has been seen, but is too near an edge, too steep or too sparsely measured.
    DROP = 99
    OBSTACLE = 100
