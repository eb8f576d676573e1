"""Builds a policy's inputs. Vectors are in the heading frame, and positions are from the trunk."""

from visloco.runtime.action_ranges import BODY_SIZE
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, AnyRecords
from visloco.runtime.perception.elevation_map import cell_of, change_m, point_in
from visloco.runtime.policy.contract import (
    FRESH,
    HEIGHT,
    LIFT_OFF,
    NEUTRAL,
    PATCH_AHEAD_M,
    PATCH_COLUMNS,
    PATCH_DEPTH_M,
    PATCH_LEFT_M,
    PATCH_ROWS,
    SEEN,
    SWING_PHASE,
    TARGET,
    TOUCHDOWN_IN,
)
from visloco.runtime.record_types import Floats
from visloco.runtime.records import IMAGE_HEIGHT, IMAGE_WIDTH, LegState
from visloco.runtime.robot.laikago import FOOT_RADIUS_M
from visloco.runtime.vectors import Vec, clamp, put, turn_z, vec

FRESH_STEPS = 3


@kernel
def _airborne(state: AnyRecord, leg: int) -> bool:
    return bool(state.leg_state[leg] == LegState.SWING or state.leg_state[leg] == LegState.LANDING)


@kernel
def _observe_state(out: Floats, state: AnyRecord, last: AnyRecord) -> None:
    trunk_m, yaw_rad = vec(state.position_odom_m), state.rpy_rad[2]
    height_m = trunk_m.z
    for leg in range(4):
        height_m -= state.lift_off_odom_m[leg, 2] / 4
        put(out[9 + 3 * leg :], turn_z(vec(state.foot_odom_m[leg]) - trunk_m, -yaw_rad))
        out[21 + leg], out[25 + leg], out[29 + leg] = (
            state.contact[leg],
            state.phase[leg],
            _airborne(state, leg),
        )
        out[33 + 2 * leg], out[34 + 2 * leg] = last.foothold[leg, 0], last.foothold[leg, 1]
    put(out[0:], Vec(height_m, state.rpy_rad[0], state.rpy_rad[1]))
    put(out[3:], turn_z(vec(state.velocity_odom_mps), -yaw_rad))
    put(out[6:], vec(state.angular_velocity_body_radps))
    for i in range(BODY_SIZE):
        out[41 + i] = last.body[i]


@kernel
def _observe_leg(out: Floats, state: AnyRecord, leg: int) -> None:
    neutral, yaw_rad = vec(state.neutral_odom_m[leg]), state.rpy_rad[2]
    put(out[NEUTRAL:], turn_z(neutral - vec(state.position_odom_m), -yaw_rad))
    put(out[LIFT_OFF:], turn_z(vec(state.lift_off_odom_m[leg]) - neutral, -yaw_rad))
    put(out[TARGET:], turn_z(vec(state.foothold_odom_m[leg]) - neutral, -yaw_rad))
    out[TOUCHDOWN_IN] = state.touchdown_in_s[leg]
    out[SWING_PHASE] = state.phase[leg] if _airborne(state, leg) else 0.0


@kernel
def _observe_ground(
    out: Floats, motion: Floats, points: AnyRecord, neutral: Vec, yaw_rad: float, step: int
) -> None:
    ahead, left = turn_z(Vec(1.0, 0.0, 0.0), yaw_rad), turn_z(Vec(0.0, 1.0, 0.0), yaw_rad)
    ground_m = neutral.z - FOOT_RADIUS_M
    for row in range(PATCH_ROWS):
        for column in range(PATCH_COLUMNS):
            place = neutral + ahead * PATCH_AHEAD_M[row] + left * PATCH_LEFT_M[column]
            point, seen_in = point_in(points, cell_of(place.x), cell_of(place.y))
            out[HEIGHT, row, column] = (
                clamp(point.z - ground_m, -PATCH_DEPTH_M, PATCH_DEPTH_M) if seen_in else 0.0
            )
            motion[row, column] = change_m(points, cell_of(place.x), cell_of(place.y))
            out[SEEN, row, column] = seen_in > 0
            out[FRESH, row, column] = seen_in > max(step - FRESH_STEPS, 0)


@kernel
def observe(
    observation: AnyRecord,
    state: AnyRecord,
    images: AnyRecords,
    points: AnyRecord,
    last: AnyRecord,
    step: int,
) -> None:
    """`last` is the policy's decision of the step before."""
    for camera in range(2):
        for row in range(IMAGE_HEIGHT):
            for column in range(IMAGE_WIDTH):
                observation.depth[camera, row, column] = images[camera].depth_m[row, column]
                observation.valid[camera, row, column] = images[camera].valid[row, column]
    _observe_state(observation.state, state, last)
    for i in range(3):
        observation.command[i], observation.command[3 + i] = state.command_heading[i], state.gait == i
    for leg in range(4):
        _observe_leg(observation.legs[leg], state, leg)
        _observe_ground(
            observation.ground[leg],
            observation.motion[leg],
            points,
            vec(state.neutral_odom_m[leg]),
            state.rpy_rad[2],
            step,
        )
