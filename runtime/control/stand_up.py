"""Lying, getting up, and holding a pose in the air.

The robot first tucks its feet under its trunk by their positions. Then the MPC lifts the trunk.
"""

from visloco.runtime.control.estimate import Estimate
from visloco.runtime.control.motion import Motion
from visloco.runtime.control.posture import Posture, stand_at
from visloco.runtime.jit import kernel
from visloco.runtime.records import Sensors, State
from visloco.runtime.robot.kinematics import foot_position, joint_angles, standing_height_m
from visloco.runtime.robot.model import SIDE, Robot
from visloco.runtime.vectors import PITCH, UP, ZERO, Vec, level, norm, put, shorten, vec

TAKE_UP_S = 0.5  # The motors take this long to reach their full strength.
HELD_RADPS = 1.2
ARRIVED_RAD = 0.01
TUCKED_WITHIN_M = Vec(0.25, 0.16, 0.06)  # A foot this near its place under the hip stays where it is.
SPLAYED_RAD = 0.6
TUCKING_MPS = 0.2
LOAD_SMOOTHING_S = 0.15


@kernel
def rest(motion: Motion, sensors: Sensors) -> None:
    """Forget the last rise and the last sit, and note how the legs lie."""
    motion.strength = motion.unsupported_n = motion.slope_rad = 0.0
    motion.tucked = motion.folding = motion.releasing = False
    for leg in range(4):
        put(motion.held_load_odom_n[leg], ZERO)
        put(motion.balanced_load_odom_n[leg], ZERO)
        put(motion.resting_rad[leg], vec(sensors.joint_rad[leg]))


@kernel
def rise(
    motion: Motion,
    posture: Posture,
    estimate: Estimate,
    sensors: Sensors,
    state: State,
    lifted: bool,
    robot: Robot,
) -> None:
    if motion.elapsed_s == 0.0:
        rest(motion, sensors)
    motion.strength = min(motion.elapsed_s / TAKE_UP_S, 1.0)
    if not motion.tucked:
        motion.tucked = _tuck(motion, estimate.step_s, robot) and motion.strength == 1.0
    elif lifted:
        motion.done = hang(motion, estimate.step_s, robot)
    else:
        stand_at(posture, standing_height_m(robot), estimate.step_s, robot)
        note_balance(motion, estimate, state)
        motion.done = posture.height_m == standing_height_m(robot)


@kernel
def hang(motion: Motion, step_s: float, robot: Robot) -> bool:
    """Move the legs of a lifted robot slowly to their standing pose. Returns whether they are there."""
    motion.holding, arrived = True, True
    for leg in range(4):
        foot_m = _under_hip(robot, leg) - UP * standing_height_m(robot)
        if not _move_held_leg(motion, leg, foot_m, HELD_RADPS * step_s, robot):
            arrived = False
    return arrived


@kernel
def _tuck(motion: Motion, step_s: float, robot: Robot) -> bool:
    """Move the feet slowly under the trunk. Returns whether they are there."""
    motion.holding, arrived = True, True
    for leg in range(4):
        foot_m, at_end = _tucking_path(robot, leg, vec(motion.resting_rad[leg]), motion.elapsed_s)
        on_path = _move_held_leg(motion, leg, foot_m, HELD_RADPS * motion.strength * step_s, robot)
        if not (at_end and on_path):
            arrived = False
    return arrived


@kernel
def _move_held_leg(motion: Motion, leg: int, foot_body_m: Vec, most_rad: float, robot: Robot) -> bool:
    way_rad = joint_angles(robot, leg, foot_body_m) - vec(motion.held_rad[leg])
    put(motion.held_rad[leg], vec(motion.held_rad[leg]) + shorten(way_rad, most_rad))
    return norm(way_rad) < ARRIVED_RAD


@kernel
def _tucking_path(robot: Robot, leg: int, resting_rad: Vec, elapsed_s: float) -> tuple[Vec, bool]:
    """The foot's place on its way from where it lay to where it can bear the trunk, and whether that is it.

    It keeps to the level of the belly, since a leg that swung through under the hip would jack the trunk up.
    """
    foot = foot_position(robot, leg, resting_rad)
    away, within = foot - _under_hip(robot, leg), TUCKED_WITHIN_M * robot.length_scale
    near = abs(away.x) < within.x and abs(away.y) < within.y and away.z < within.z
    if near and abs(resting_rad.x) < SPLAYED_RAD:
        return foot, True
    foot = level(foot) + UP * min(foot.z, -robot.shortest_leg_m / 2)
    way = _under_hip(robot, leg) + UP * min(foot.z, -robot.shortest_leg_m) - foot
    travelled_m = TUCKING_MPS * robot.length_scale * elapsed_s
    return foot + shorten(way, travelled_m), norm(way) < travelled_m


@kernel
def _under_hip(robot: Robot, leg: int) -> Vec:
    return vec(robot.hip_body_m[leg]) + Vec(0.0, SIDE[leg] * robot.thigh_offset_m, 0.0)


@kernel
def note_balance(motion: Motion, estimate: Estimate, state: State) -> None:
    """Remember the slope and the legs' loads while the MPC balances, since folding starts from them."""
    motion.slope_rad = estimate.rpy_rad[PITCH]
    share = estimate.step_s / LOAD_SMOOTHING_S
    for leg in range(4):
        asked_n, smooth_n = vec(state.ground_force_odom_n[leg]), vec(motion.balanced_load_odom_n[leg])
        put(motion.balanced_load_odom_n[leg], smooth_n + (asked_n - smooth_n) * share)
