"""Builds a policy's inputs. Vectors are in the heading frame, and positions are measured from the trunk."""

from typing import Annotated

from visloco.runtime.action_ranges import BODY_SIZE
from visloco.runtime.jit import kernel
from visloco.runtime.perception.elevation_map import ElevationMap, cell_of, change_m, point_in
from visloco.runtime.policy.contract import (
    AIRBORNE,
    ANGULAR_VELOCITY,
    CONTACT,
    FEET,
    FRESH,
    GAIT,
    HEIGHT,
    LAST_BODY,
    LAST_FOOTHOLD,
    LIFT_OFF,
    NEUTRAL,
    PATCH_AHEAD_M,
    PATCH_COLUMNS,
    PATCH_DEPTH_M,
    PATCH_LEFT_M,
    PATCH_ROWS,
    PHASE,
    SEEN,
    SWING_PHASE,
    TARGET,
    TOUCHDOWN_IN,
    TRUNK_POSE,
    VELOCITY,
    Observation,
)
from visloco.runtime.record_types import Floats, Floats32, Record, Records
from visloco.runtime.records import GAITS, IMAGE_HEIGHT, IMAGE_WIDTH, Image, LegState, State
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import Vec, clamp, put, turn_z, vec

FRESH_STEPS = 3
GAIT_COUNT = len(GAITS)


class LastDecision(Record):
    """What the policy chose in the step before, after clamping."""

    foothold: Annotated[Floats, 4, 2]
    body: Annotated[Floats, BODY_SIZE]


@kernel
def airborne(state: State, leg: int) -> bool:
    return bool(state.leg_state[leg] == LegState.SWING or state.leg_state[leg] == LegState.LANDING)


@kernel
def _as_observed(robot: Robot, state: State, vector_odom: Vec) -> Vec:
    """A length or a velocity in the heading frame, scaled to the size of a Laikago."""
    return turn_z(vector_odom, -state.rpy_rad[2]) * (1 / robot.length_scale)


@kernel
def _observe_state(out: Floats32, robot: Robot, state: State, last: LastDecision) -> None:
    trunk_m = vec(state.position_odom_m)
    height_m = trunk_m.z
    for leg in range(4):
        height_m -= state.lift_off_odom_m[leg, 2] / 4
        put(out[FEET + 3 * leg :], _as_observed(robot, state, vec(state.foot_odom_m[leg]) - trunk_m))
        out[CONTACT + leg], out[PHASE + leg] = state.contact[leg], state.phase[leg]
        out[AIRBORNE + leg] = airborne(state, leg)
        for axis in range(2):
            out[LAST_FOOTHOLD + 2 * leg + axis] = last.foothold[leg, axis]
    put(out[TRUNK_POSE:], Vec(height_m / robot.length_scale, state.rpy_rad[0], state.rpy_rad[1]))
    put(out[VELOCITY:], _as_observed(robot, state, vec(state.velocity_odom_mps)))
    put(out[ANGULAR_VELOCITY:], vec(state.angular_velocity_body_radps))
    for index in range(BODY_SIZE):
        out[LAST_BODY + index] = last.body[index]


@kernel
def _observe_command(out: Floats32, robot: Robot, state: State) -> None:
    forward_mps, sideways_mps, turn_radps = vec(state.command_heading)
    put(out, Vec(forward_mps / robot.length_scale, sideways_mps / robot.length_scale, turn_radps))
    for gait in range(GAIT_COUNT):
        out[GAIT + gait] = state.gait == gait


@kernel
def _observe_leg(out: Floats32, robot: Robot, state: State, leg: int) -> None:
    neutral = vec(state.neutral_odom_m[leg])
    put(out[NEUTRAL:], _as_observed(robot, state, neutral - vec(state.position_odom_m)))
    put(out[LIFT_OFF:], _as_observed(robot, state, vec(state.lift_off_odom_m[leg]) - neutral))
    put(out[TARGET:], _as_observed(robot, state, vec(state.foothold_odom_m[leg]) - neutral))
    out[TOUCHDOWN_IN] = state.touchdown_in_s[leg]
    out[SWING_PHASE] = state.phase[leg] if airborne(state, leg) else 0.0


@kernel
def _observe_ground(
    observation: Observation, robot: Robot, state: State, elevation: ElevationMap, leg: int, step: int
) -> None:
    patch, motion, scale = observation.ground[leg], observation.motion[leg], robot.length_scale
    neutral, yaw_rad = vec(state.neutral_odom_m[leg]), state.rpy_rad[2]
    ahead, left = turn_z(Vec(scale, 0.0, 0.0), yaw_rad), turn_z(Vec(0.0, scale, 0.0), yaw_rad)
    ground_m = neutral.z - robot.foot_radius_m
    for row in range(PATCH_ROWS):
        for column in range(PATCH_COLUMNS):
            place = neutral + ahead * PATCH_AHEAD_M[row] + left * PATCH_LEFT_M[column]
            point, seen_in = point_in(elevation, cell_of(place.x), cell_of(place.y))
            height_m = clamp((point.z - ground_m) / scale, -PATCH_DEPTH_M, PATCH_DEPTH_M)
            patch[HEIGHT, row, column] = height_m if seen_in else 0.0
            patch[SEEN, row, column] = seen_in > 0
            patch[FRESH, row, column] = seen_in > max(step - FRESH_STEPS, 0)
            motion[row, column] = change_m(elevation, cell_of(place.x), cell_of(place.y))


@kernel
def observe(
    observation: Observation,
    robot: Robot,
    state: State,
    images: Records[Image],
    elevation: ElevationMap,
    last: LastDecision,
    step: int,
) -> None:
    for camera in range(len(images)):
        for row in range(IMAGE_HEIGHT):
            for column in range(IMAGE_WIDTH):
                observation.depth[camera, row, column] = images[camera].depth_m[row, column]
                observation.valid[camera, row, column] = images[camera].valid[row, column]
    _observe_state(observation.state, robot, state, last)
    _observe_command(observation.command, robot, state)
    for leg in range(4):
        _observe_leg(observation.legs[leg], robot, state, leg)
        _observe_ground(observation, robot, state, elevation, leg, step)
