"""Takes a depth image into the elevation map.

Inpainted pixels and the robot's own legs never become points. Neither does something that appears high above
the ground where the camera saw empty space a moment ago: that is a ghost, unless it stays.
"""

from typing import Annotated

from visloco.runtime.jit import kernel
from visloco.runtime.perception.camera_view import (
    CameraMount,
    CameraView,
    distance_to_legs_m,
    point_at,
    seen_through,
    set_view,
)
from visloco.runtime.perception.elevation_map import (
    LARGEST_CHANGE_M,
    ElevationMap,
    cell_of,
    forget,
    in_reach,
    note_change,
    point_in,
    remember,
)
from visloco.runtime.pinhole import MAX_DEPTH_M
from visloco.runtime.record_types import Floats, Floats32, Record, Records
from visloco.runtime.records import IMAGE_HEIGHT, IMAGE_WIDTH, Image, State
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import Vec, put, rotate, unrotate, vec

EDGE_JUMP = 0.08  # As a share of the depth, from one pixel to the next.
LEVEL_M = 0.008
SEEN_THROUGH_M = 0.035
CLEARED_CELLS = 32  # To each side of the middle of the view,
VIEW_MIDDLE_M = 0.6  # which lies this far along the optical axis.
GLIMPSE_M = 0.09  # A high point this near to a leg is a glimpse of that leg, past the edge of its mask.
HIGH_BELOW_TRUNK_M = 0.27  # Ground, even ground that moves, lies further below the trunk than this.
NEWCOMER_MARGIN_M = 0.08
REFERENCE_PERIOD_S = 0.22  # A newcomer enters the map after one to two of these.


class CameraMemory(Record):
    latest: CameraView
    recent: CameraView
    reference: CameraView  # The view from before `recent`, in which newcomers were not yet there.
    newcomers: int  # How many points of the latest view were kept out of the map.
    newcomer_odom_m: Annotated[Floats, 3]  # Their middle.


@kernel
def _between(before_m: float, depth_m: float, after_m: float) -> bool:
    rise, next_rise = depth_m - before_m, after_m - depth_m
    return rise * next_rise > 0 and min(abs(rise), abs(next_rise)) > EDGE_JUMP * depth_m


@kernel
def _straddles_edge(depth_m: Floats32, row: int, column: int) -> bool:
    """Such a pixel is the mean of a near and a far surface, and lies on neither."""
    here = depth_m[row, column]
    above, below = depth_m[max(row - 1, 0), column], depth_m[min(row + 1, IMAGE_HEIGHT - 1), column]
    left, right = depth_m[row, max(column - 1, 0)], depth_m[row, min(column + 1, IMAGE_WIDTH - 1)]
    return _between(above, here, below) or _between(left, here, right)


@kernel
def _on_level(view: CameraView, row: int, column: int, point: Vec) -> bool:
    above = point_at(view, max(row - 1, 0), column)
    below = point_at(view, min(row + 1, IMAGE_HEIGHT - 1), column)
    return max(abs(above.z - point.z), abs(below.z - point.z)) < LEVEL_M


@kernel
def _forget_seen_through(elevation: ElevationMap, view: CameraView) -> None:
    middle = vec(view.position_odom_m) + rotate(view.rotation, Vec(0.0, 0.0, VIEW_MIDDLE_M))
    for row in range(cell_of(middle.x) - CLEARED_CELLS, cell_of(middle.x) + CLEARED_CELLS):
        for column in range(cell_of(middle.y) - CLEARED_CELLS, cell_of(middle.y) + CLEARED_CELLS):
            point, seen_in = point_in(elevation, row, column)
            if seen_in and seen_through(view, point, SEEN_THROUGH_M):
                forget(elevation, row, column)
                note_change(elevation, row, column, -LARGEST_CHANGE_M)


@kernel
def _add_points(elevation: ElevationMap, camera: CameraMemory, robot: Robot, step: int) -> None:
    view, newcomers, newcomers_m = camera.latest, 0, Vec(0.0, 0.0, 0.0)
    for row in range(IMAGE_HEIGHT):
        for column in range(IMAGE_WIDTH):
            if not view.usable[row, column] or view.depth_m[row, column] >= MAX_DEPTH_M:
                continue
            point = point_at(view, row, column)
            if not in_reach(point, vec(view.trunk_odom_m)) or _straddles_edge(view.depth_m, row, column):
                continue
            point_body_m = unrotate(view.trunk_rotation, point - vec(view.trunk_odom_m))
            is_high = point_body_m.z > -HIGH_BELOW_TRUNK_M * robot.length_scale
            if is_high and distance_to_legs_m(view, point_body_m) < GLIMPSE_M:
                continue
            if is_high and seen_through(camera.reference, point, NEWCOMER_MARGIN_M):
                newcomers, newcomers_m = newcomers + 1, newcomers_m + point
            else:
                remember(elevation, point, _on_level(view, row, column, point), step)
    camera.newcomers = newcomers
    put(camera.newcomer_odom_m, newcomers_m * (1 / max(newcomers, 1)))


@kernel
def take_frame(
    elevation: ElevationMap,
    camera: CameraMemory,
    robot: Robot,
    image: Image,
    mount: CameraMount,
    states: Records[State],
    step: int,
) -> None:
    if image.time_s < states[0].time_s:
        return
    set_view(camera.latest, robot, image, mount, states)
    if abs(image.time_s - camera.recent.time_s) > REFERENCE_PERIOD_S:
        camera.reference = camera.recent
        camera.recent = camera.latest
    _forget_seen_through(elevation, camera.latest)
    _add_points(elevation, camera, robot, step)


@kernel
def forget_views(camera: CameraMemory) -> None:
    """Call when the odometry is lost, since the views then no longer lie where they were taken."""
    for row in range(IMAGE_HEIGHT):
        for column in range(IMAGE_WIDTH):
            camera.recent.usable[row, column] = camera.reference.usable[row, column] = False
