"""The guard: it reports faults of the cameras and of the ground ahead, and never steers a foot."""

import math

from visloco.runtime.jit import kernel
from visloco.runtime.policy.corridor import CORRIDOR, HIGHEST_RISE_M, follow_ground, ground_near
from visloco.runtime.policy.frames import CX, CY, FX, FY
from visloco.runtime.records import IMAGE_HEIGHT, IMAGE_WIDTH, LegState, Mode, Record, Records, floats, layout
from visloco.runtime.robot.laikago import FOOT_RADIUS_M, FORE, HIP_X_M, SIDE
from visloco.runtime.safety.faults import Fault
from visloco.runtime.vectors import UP, Vec, cross, dot, level, norm, put, rotate, set_rotation, turn_z, vec

MAX_IMAGE_AGE_S = 0.4
DOUBTFUL_AGE_S = 0.15  # ground that is missing by then may be the camera's fault
STARTING_S = 2.0
LEAST_VALID_SHARE = 0.1
ABOUT_TO_LIFT = 0.6  # of the stance
HALF_TRACK_M = 0.13
SLOWEST_MPS = 0.02
LOOK_AHEAD_M, LOOK_AHEAD_S = 0.16, 0.3  # past the leading hips; the first only where the front camera looks
SEEN_EMPTY_M = 0.2  # of view past the last ground, before that counts as an edge
PLAIN_WITHIN_M, PLAIN_MISSES = 0.08, 0.02

GUARD = layout(
    enabled=bool,
    blind_reach_m=float,
    first_s=float,
    changed_s=floats(2),  # when each camera's image last changed
    measured_s=floats(2),  # and last showed anything
    fingerprint=floats(2),
    placed=bool,
    place_odom_m=floats(3),  # on the ground, under the trunk, where the robot got up
    plain=bool,  # all that the cameras show around that place is level floor
    rotation=floats(3, 3),  # odom from body
    eye_odom_m=floats(3),  # the front camera, and the ray through the middle of its top row
    horizon_odom=floats(3),
    corridor=CORRIDOR,
)


@kernel
def note_image(guard: Record, camera: int, image: Record) -> tuple[bool, float]:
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
def _camera_faults(guard: Record, state: Record, max_age_s: float) -> int:
    """A lying robot's cameras are too near the ground to measure it, and a new stage has no images yet."""
    up, faults = state.mode == Mode.STANDING or state.mode == Mode.WALKING, 0
    for camera in range(2):
        if not abs(state.time_s - guard.changed_s[camera]) < max_age_s:
            faults |= (up or state.time_s > guard.first_s + STARTING_S) * Fault.CAMERA_STALE.value << camera
        elif not state.time_s - guard.measured_s[camera] < max_age_s:
            faults |= up * Fault.LENS_COVERED.value << camera
    return faults


@kernel
def _blind_room_m(guard: Record, foot_odom_m: Vec) -> float:
    """How much further from where the robot got up a foot may go on floor that is unseen."""
    away_m = norm(level(foot_odom_m - vec(guard.place_odom_m)))
    return float(math.hypot(HIP_X_M, HALF_TRACK_M) + guard.blind_reach_m - away_m if guard.plain else -1.0)


@kernel
def _shows_plain_floor(guard: Record, state: Record, image: Record, mount: Record) -> bool:
    """Hardly a ray that should meet the floor within blind reach is unmeasured or passes through it."""
    camera = vec(state.position_odom_m) + rotate(guard.rotation, vec(mount.position_body_m))
    misses = 0
    for row in range(IMAGE_HEIGHT):
        for column in range(IMAGE_WIDTH):
            ray = rotate(guard.rotation, rotate(mount.rotation, Vec((column - CX) / FX, (row - CY) / FY, 1.0)))
            floor_m = (guard.place_odom_m[2] - camera.z) / ray.z
            if floor_m > 0 and _blind_room_m(guard, camera + ray * floor_m) > 0:
                misses += image.depth_m[row, column] > floor_m + PLAIN_WITHIN_M
    return misses < PLAIN_MISSES * IMAGE_HEIGHT * IMAGE_WIDTH


@kernel
def _survey_place(guard: Record, state: Record, images: Records, mounts: Records) -> None:
    """The cameras cannot see behind a robot that has just got up, but it has lain there a moment ago."""
    guard.placed &= state.mode != Mode.RISING and not state.odometry_lost
    if guard.placed or state.mode != Mode.STANDING:
        return
    guard.placed = guard.plain = True
    floor_m = state.foot_odom_m[0, 2] - FOOT_RADIUS_M
    put(guard.place_odom_m, level(vec(state.position_odom_m)) + UP * floor_m)
    plain = _camera_faults(guard, state, MAX_IMAGE_AGE_S) == 0
    for leg in range(4):
        plain &= abs(state.foot_odom_m[leg, 2] - state.foot_odom_m[0, 2]) < PLAIN_WITHIN_M / 2
    for camera in range(2):
        plain &= _shows_plain_floor(guard, state, images[camera], mounts[camera])
    guard.plain = plain


@kernel
def _view_beyond_m(guard: Record, place: Vec, ahead: Vec) -> float:
    """How far past `place` the front camera would see ground of the same height."""
    eye, ray = vec(guard.eye_odom_m), vec(guard.horizon_odom)
    return dot(eye + ray * ((place.z - eye.z) / min(ray.z, -0.1)) - place, ahead)


@kernel
def _lane_fault(guard: Record, state: Record, points: Record, heading: Vec, speed_mps: float, side: float) -> int:
    """Of the lane of the leading foot on one side of the direction of travel."""
    corner, leg = heading + cross(UP, heading) * side, 0
    for other in range(4):
        if FORE[other] * corner.x + SIDE[other] * corner.y > FORE[leg] * corner.x + SIDE[leg] * corner.y:
            leg = other
    ahead = turn_z(heading, state.rpy_rad[2])
    outward, trunk = cross(UP, ahead) * side, level(vec(state.position_odom_m))
    foot = vec(state.lift_off_odom_m[leg]) - UP * FOOT_RADIUS_M
    foot_ahead_m, forward, sideways = dot(foot - trunk, ahead), abs(heading.x), abs(heading.y)
    start = trunk + ahead * foot_ahead_m + outward * (forward * HALF_TRACK_M + sideways * HIP_X_M) + UP * foot.z
    look_m = forward * HIP_X_M + sideways * HALF_TRACK_M + speed_mps * LOOK_AHEAD_S
    look_m += LOOK_AHEAD_M * max(heading.x, 0.0) ** 2 - foot_ahead_m
    ends, wall, edge = follow_ground(guard.corridor, points, start, ahead, outward, look_m)
    if not ends or wall:
        return ends * Fault.WALL.value
    if heading.x > sideways:
        return (_view_beyond_m(guard, edge, ahead) > SEEN_EMPTY_M) * Fault.DROP.value
    return (_blind_room_m(guard, foot + ahead * look_m) < 0) * Fault.UNSEEN_GROUND.value


@kernel
def _unknown(guard: Record, state: Record, action: Record, points: Record, leg: int) -> bool:
    """A foothold just past the front camera's view will be in it before the swing is settled."""
    foothold = vec(action.foothold_odom_m[leg])
    if action.foothold_seen[leg] or norm(foothold - vec(state.lift_off_odom_m[leg])) < 2 * FOOT_RADIUS_M:
        return False
    ground, ahead = foothold - UP * FOOT_RADIUS_M, turn_z(Vec(1.0, 0.0, 0.0), state.rpy_rad[2])
    coming = _view_beyond_m(guard, ground + UP * HIGHEST_RISE_M, ahead) < 0 < state.request_heading[0]
    coming &= dot(ground - vec(state.position_odom_m), ahead) > 2 * HIP_X_M
    return not (coming or _blind_room_m(guard, ground) > 0 or ground_near(points, ground))


@kernel
def _ground_faults(guard: Record, state: Record, action: Record, points: Record) -> int:
    faults, request = 0, level(vec(state.request_heading))
    speed_mps = norm(request)
    if speed_mps > SLOWEST_MPS:
        for side in (-1.0, 1.0):
            faults |= _lane_fault(guard, state, points, request * (1 / speed_mps), speed_mps, side)
    for leg in range(4):
        due = state.leg_state[leg] == LegState.STANCE and state.phase[leg] > ABOUT_TO_LIFT
        if due and not faults and _unknown(guard, state, action, points, leg):
            faults = Fault.UNSEEN_GROUND.value
    return faults


@kernel
def find_faults(
    guard: Record, state: Record, action: Record, points: Record, images: Records, mounts: Records
) -> int:
    """The ground is judged only while the robot is to walk on, and in the direction that it is asked to."""
    set_rotation(guard.rotation, vec(state.rpy_rad))
    put(guard.eye_odom_m, vec(state.position_odom_m) + rotate(guard.rotation, vec(mounts[0].position_body_m)))
    put(guard.horizon_odom, rotate(guard.rotation, rotate(mounts[0].rotation, Vec(0.0, -CY / FY, 1.0))))
    _survey_place(guard, state, images, mounts)
    faults = _camera_faults(guard, state, MAX_IMAGE_AGE_S)
    if not faults and norm(vec(state.request_heading)) > 0 and _ground_faults(guard, state, action, points):
        return _camera_faults(guard, state, DOUBTFUL_AGE_S) or _ground_faults(guard, state, action, points)
    return faults
