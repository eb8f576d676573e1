"""The guard: it reports faults of the cameras and of the ground ahead, and never steers a foot."""

from typing import Annotated

from visloco.runtime.faults import CAMERA_SHIFTS, Fault
from visloco.runtime.jit import kernel
from visloco.runtime.perception.elevation_map import ElevationMap
from visloco.runtime.perception.frames import CX, CY, FX, FY, CameraMount, CameraView, seen_through
from visloco.runtime.record_types import (
    Floats,
    Record,
    Records,
)
from visloco.runtime.records import (
    IMAGE_HEIGHT,
    IMAGE_WIDTH,
    MAX_CAMERAS,
    Action,
    Image,
    LegState,
    Mode,
    State,
)
from visloco.runtime.robot.model import FORE, SIDE, Robot
from visloco.runtime.safety.corridor import Corridor, follow_ground, ground_near
from visloco.runtime.vectors import UP, Vec, cross, dot, level, norm, put, rotate, set_rotation, turn_z, vec

MAX_IMAGE_AGE_S = 0.4
DOUBTFUL_AGE_S = 0.15  # ground that is missing by then may be the camera's fault
STARTING_S = 2.0
LEAST_VALID_SHARE = 0.1
ABOUT_TO_LIFT = 0.6  # of the stance
HALF_TRACK_M = 0.13
SLOWEST_MPS = 0.02
LOOK_AHEAD_M, LOOK_AHEAD_S = 0.04, 0.35  # past the leading feet's places
EXTRA_STEP_MPS, EXTRA_STEP_S = 0.4, 0.6  # any faster, and it takes more steps to stop
LOOK_FORWARD_M = 0.1  # more, where the front camera allows it
VOID_PAST_M, VOID_BELOW_M = (0.12, 0.24), 0.08
NEAREST_UNSEEN_M = 0.4  # ahead of the trunk's middle
PUSHED_MPS, RECOVERY_S = 0.35, 1.0
STOPPING_S = 0.3
FOOTPRINT_M = 0.3  # from the trunk's middle to the outside of a foot
PLAIN_WITHIN_M, PLAIN_MISSES = 0.08, 0.02


class Guard(Record):
    enabled: bool
    blind_reach_m: float
    first_s: float
    changed_s: Annotated[Floats, MAX_CAMERAS]  # when each camera's image last changed
    measured_s: Annotated[Floats, MAX_CAMERAS]  # and last showed anything
    fingerprint: Annotated[Floats, MAX_CAMERAS]
    recovered_s: float  # from the last push
    placed: bool
    place_odom_m: Annotated[Floats, 3]  # on the ground, under the trunk, where the robot got up
    plain: bool  # all that the cameras show around that place is level floor
    rotation: Annotated[Floats, 3, 3]  # odom from body
    corridor: Corridor


@kernel
def note_image(guard: Guard, camera: int, image: Image) -> tuple[bool, float]:
    """Whether it is more than a frozen copy of the one before, and the share of it that is measured."""
    count, fingerprint = 0, 0.0
    for row in range(IMAGE_HEIGHT):
        for column in range(IMAGE_WIDTH):
            count += int(image.valid[row, column])
        fingerprint += image.depth_m[row, row] + image.depth_m[row, IMAGE_WIDTH - 1 - row]
    share = count / (IMAGE_HEIGHT * IMAGE_WIDTH)
    if fingerprint == guard.fingerprint[camera] and share > LEAST_VALID_SHARE:
        return False, share
    guard.fingerprint[camera], guard.changed_s[camera] = fingerprint, image.time_s
    if share > LEAST_VALID_SHARE:
        guard.measured_s[camera] = image.time_s
    return True, share


@kernel
def _is_up(state: State) -> bool:
    return bool(state.mode == Mode.STANDING or state.mode == Mode.WALKING)


@kernel
def _camera_faults(guard: Guard, mounts: Records[CameraMount], state: State, max_age_s: float) -> int:
    """A lying robot's cameras are too near the ground to measure it, and a new stage has no images yet."""
    up, faults = _is_up(state), 0
    for camera in range(len(mounts)):
        if not abs(state.time_s - guard.changed_s[camera]) < max_age_s:
            faults |= (
                up or state.time_s > guard.first_s + STARTING_S
            ) * Fault.CAMERA_STALE.value << CAMERA_SHIFTS[mounts[camera].name]
        elif not state.time_s - guard.measured_s[camera] < max_age_s:
            faults |= up * Fault.LENS_COVERED.value << CAMERA_SHIFTS[mounts[camera].name]
    return faults


@kernel
def _from_place_m(guard: Guard, point: Vec) -> float:
    return norm(level(point - vec(guard.place_odom_m)))


@kernel
def _may_step_blind(guard: Guard, state: State) -> bool:
    """On plain floor, while the trunk can stop within `blind_reach_m` of where it got up."""
    stopped = vec(state.position_odom_m) + vec(state.velocity_odom_mps) * STOPPING_S
    return bool(guard.plain and _from_place_m(guard, stopped) < guard.blind_reach_m)


@kernel
def _shows_plain_floor(guard: Guard, state: State, image: Image, mount: CameraMount) -> bool:
    """Hardly a ray that should meet the floor within blind reach passes through it."""
    camera = vec(state.position_odom_m) + rotate(guard.rotation, vec(mount.position_body_m))
    misses = 0
    for row in range(IMAGE_HEIGHT):
        for column in range(IMAGE_WIDTH):
            ray = rotate(
                guard.rotation, rotate(mount.rotation, Vec((column - CX) / FX, (row - CY) / FY, 1.0))
            )
            floor_m = (guard.place_odom_m[2] - camera.z) / ray.z
            if (
                floor_m > 0
                and _from_place_m(guard, camera + ray * floor_m) < guard.blind_reach_m + FOOTPRINT_M
            ):
                misses += image.depth_m[row, column] > floor_m + PLAIN_WITHIN_M
    return misses < PLAIN_MISSES * IMAGE_HEIGHT * IMAGE_WIDTH


@kernel
def _survey_place(
    robot: Robot, guard: Guard, state: State, images: Records[Image], mounts: Records[CameraMount]
) -> None:
    """The cameras cannot see behind a robot that has just got up, but it has lain there a moment ago."""
    guard.placed &= state.mode != Mode.RISING and not state.odometry_lost
    if guard.placed or not _is_up(state):
        return
    guard.placed = True
    set_rotation(guard.rotation, vec(state.rpy_rad))
    floor_m = state.foot_odom_m[0, 2] - robot.foot_radius_m
    put(guard.place_odom_m, level(vec(state.position_odom_m)) + UP * floor_m)
    plain = _camera_faults(guard, mounts, state, MAX_IMAGE_AGE_S) == 0
    for leg in range(4):
        plain &= abs(state.foot_odom_m[leg, 2] - state.foot_odom_m[0, 2]) < PLAIN_WITHIN_M / 2
    for camera in range(len(mounts)):
        plain &= _shows_plain_floor(guard, state, images[camera], mounts[camera])
    guard.plain = plain


@kernel
def _is_void(view: CameraView, image: Image, edge: Vec, ahead: Vec) -> bool:
    """The camera sees through where the ground would go on. Else it may only be hidden, or out of view."""
    for left_m in (-0.06, 0.0, 0.06):
        place, void = edge + cross(UP, ahead) * left_m - UP * VOID_BELOW_M, True
        for past_m in VOID_PAST_M:
            void &= seen_through(view, image.depth_m, place + ahead * past_m)
        if void:
            return True
    return False


@kernel
def _lane_fault(
    robot: Robot,
    guard: Guard,
    elevation: ElevationMap,
    view: CameraView,
    action: Action,
    state: State,
    image: Image,
    request_mps: Vec,
    side: float,
) -> int:
    """Of the lane of the leading foot on one side of the direction of travel."""
    speed_mps = norm(request_mps)
    heading = request_mps * (1 / speed_mps)
    corner, leg = heading + cross(UP, heading) * side, 0
    for other in range(4):
        if FORE[other] * corner.x + SIDE[other] * corner.y > FORE[leg] * corner.x + SIDE[leg] * corner.y:
            leg = other
    ahead = turn_z(heading, state.rpy_rad[2])
    outward, trunk = cross(UP, ahead) * side, level(vec(state.position_odom_m))
    foot = vec(state.lift_off_odom_m[leg]) - UP * robot.foot_radius_m
    foot_ahead_m, forward, sideways = dot(foot - trunk, ahead), abs(heading.x), abs(heading.y)
    start = (
        trunk
        + ahead * foot_ahead_m
        + outward * (forward * HALF_TRACK_M + sideways * robot.hip_body_m[0, 0])
        + UP * foot.z
    )
    look_m = forward * robot.hip_body_m[0, 0] + sideways * HALF_TRACK_M + speed_mps * LOOK_AHEAD_S
    look_m += EXTRA_STEP_S * max(speed_mps - EXTRA_STEP_MPS, 0.0)
    look_m += LOOK_AHEAD_M + LOOK_FORWARD_M * max(forward - sideways, 0.0) * (heading.x > 0) - foot_ahead_m
    ends, wall, edge = follow_ground(guard.corridor, elevation, start, ahead, outward, look_m)
    if not ends or wall:
        return ends * Fault.WALL.value
    if _is_void(view, image, edge, ahead):
        return Fault.DROP.value
    if heading.x > sideways:
        return (dot(edge - trunk, ahead) < NEAREST_UNSEEN_M) * Fault.UNSEEN_GROUND.value
    return (not _may_step_blind(guard, state)) * Fault.UNSEEN_GROUND.value


@kernel
def _unknown(robot: Robot, state: State, action: Action, elevation: ElevationMap, leg: int) -> bool:
    """A foothold far ahead will come into view before the swing is settled."""
    foothold = vec(action.foothold_odom_m[leg])
    if (
        action.foothold_seen[leg]
        or norm(foothold - vec(state.lift_off_odom_m[leg])) < 2 * robot.foot_radius_m
    ):
        return False
    ahead_m = turn_z(foothold - vec(state.position_odom_m), -state.rpy_rad[2]).x
    return ahead_m < NEAREST_UNSEEN_M and not ground_near(elevation, foothold - UP * robot.foot_radius_m)


@kernel
def _ground_faults(
    robot: Robot,
    guard: Guard,
    elevation: ElevationMap,
    view: CameraView,
    action: Action,
    state: State,
    front: Image,
) -> int:
    """A robot that has been pushed must catch itself, whether it has seen the ground there or not."""
    faults, request = 0, level(vec(state.request_heading))
    if norm(request) > SLOWEST_MPS:
        for side in (-1.0, 1.0):
            faults |= _lane_fault(robot, guard, elevation, view, action, state, front, request, side)
    error_mps = turn_z(vec(state.velocity_odom_mps), -state.rpy_rad[2]) - vec(state.command_heading)
    if norm(level(error_mps)) > PUSHED_MPS:
        guard.recovered_s = state.time_s + RECOVERY_S
    if faults or state.time_s < guard.recovered_s or _may_step_blind(guard, state):
        return faults
    for leg in range(4):
        due = state.leg_state[leg] == LegState.STANCE and state.phase[leg] > ABOUT_TO_LIFT
        if due and _unknown(robot, state, action, elevation, leg):
            return Fault.UNSEEN_GROUND.value
    return 0


@kernel
def find_faults(
    robot: Robot,
    guard: Guard,
    elevation: ElevationMap,
    view: CameraView,
    action: Action,
    state: State,
    images: Records[Image],
    mounts: Records[CameraMount],
) -> int:
    """The ground is judged only while the robot is to walk on, and in the direction that it is asked to."""
    _survey_place(robot, guard, state, images, mounts)
    faults = _camera_faults(guard, mounts, state, MAX_IMAGE_AGE_S)
    if faults or norm(vec(state.request_heading)) == 0:
        return faults
    faults = _ground_faults(robot, guard, elevation, view, action, state, images[0])
    return faults and (_camera_faults(guard, mounts, state, DOUBTFUL_AGE_S) or faults)
