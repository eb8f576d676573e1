"""Lying, getting up, and holding a pose in the air.

A robot that has sat down gets up on the same footholds. One that has been laid down first tucks its feet
under its trunk by their positions, and then the MPC lifts it.
"""

from visloco.runtime.control.crouch import (
    Crouch,
    feet_astray,
    hold_pose,
    plant,
    present_pose,
    set_lying,
    wanted_pose,
)
from visloco.runtime.control.estimate import Body, Estimate, centre_of_mass
from visloco.runtime.control.motion import Motion
from visloco.runtime.control.posture import Posture, stand_at
from visloco.runtime.jit import kernel
from visloco.runtime.records import Sensors
from visloco.runtime.robot.kinematics import foot_position, joint_angles, standing_height_m
from visloco.runtime.robot.lying import Pose, pose_of_feet, support_margin_m
from visloco.runtime.robot.model import SIDE, Robot
from visloco.runtime.vectors import PITCH, ROLL, UP, YAW, ZERO, Vec, level, norm, put, shorten, vec

TAKE_UP_S = 0.5  # The motors take this long to reach their full strength.
HELD_RADPS = 1.2
ARRIVED_RAD = 0.01
TUCKED_WITHIN_M = Vec(0.25, 0.16, 0.06)  # A foot this near its place under the hip stays where it is.
SPLAYED_RAD = 0.6
TUCKING_MPS = 0.2

LOADING_S, LIFTING_S = 0.4, 1.6
STEEP_RAD = 0.3
TIPPING_RAD = 0.2
ASTRAY_M = 0.09
OVERHANG_M = 0.03  # The weight may start this far beyond the feet, since the belly still bears the rest.


@kernel
def rest(motion: Motion, sensors: Sensors, estimate: Estimate) -> None:
    """Forget the last rise, and note how the robot lies."""
    motion.strength, motion.resting_roll_rad = 0.0, estimate.rpy_rad[ROLL]
    motion.tucked = motion.unsteady = motion.folding = motion.releasing = False
    for leg in range(4):
        put(motion.held_load_odom_n[leg], ZERO)
        put(motion.resting_rad[leg], vec(sensors.joint_rad[leg]))


@kernel
def rise(
    motion: Motion,
    posture: Posture,
    estimate: Estimate,
    sensors: Sensors,
    lifted: bool,
    body: Body,
    robot: Robot,
) -> None:
    if motion.elapsed_s == 0.0:
        rest(motion, sensors, estimate)
        _plan_rise(motion.crouch, estimate, robot)
    motion.strength = min(motion.elapsed_s / TAKE_UP_S, 1.0)
    if motion.crouch.planted:
        _rise_on_footholds(motion, estimate, body, robot)
    elif not motion.tucked:
        motion.tucked = _tuck(motion, estimate.step_s, robot) and motion.strength == 1.0
    elif lifted:
        motion.done = hang(motion, estimate.step_s, robot)
    else:
        stand_at(posture, standing_height_m(robot), estimate.step_s, robot)
        motion.done = posture.height_m == standing_height_m(robot)
        motion.unsteady = abs(estimate.rpy_rad[ROLL]) > abs(motion.resting_roll_rad) + TIPPING_RAD


@kernel
def _plan_rise(crouch: Crouch, estimate: Estimate, robot: Robot) -> None:
    """On a stair, tucking would pull the feet off their treads. So they stay wherever they lie."""
    if not crouch.planted and abs(estimate.rpy_rad[PITCH]) > STEEP_RAD:
        feet = pose_of_feet(estimate.foot_odom_m, estimate.rpy_rad[YAW])
        plant(crouch, estimate, Pose(feet.position_m + UP * standing_height_m(robot), feet.rpy_rad))
    set_lying(crouch, present_pose(estimate))
    crouch.progress, crouch.bearing = 1.0, 0.0


@kernel
def _rise_on_footholds(motion: Motion, estimate: Estimate, body: Body, robot: Robot) -> None:
    """The feet go back to their footholds and take the weight. Then the trunk goes up as it came down."""
    crouch, step_s = motion.crouch, estimate.step_s
    motion.holding = True
    if crouch.bearing == 1.0:
        crouch.progress = max(crouch.progress - step_s / LIFTING_S, 0.0)
    elif motion.strength == 1.0:
        crouch.bearing = min(crouch.bearing + step_s / LOADING_S, 1.0)
    hold_pose(crouch, motion.held_rad, motion.held_load_odom_n, estimate, body, robot)

    tipped = norm(level(wanted_pose(crouch).rpy_rad - vec(estimate.rpy_rad))) > TIPPING_RAD
    lost_footing = crouch.bearing == 1.0 and feet_astray(crouch, estimate, ASTRAY_M * robot.length_scale) > 0
    margin_m = support_margin_m(estimate.foot_odom_m, centre_of_mass(estimate, body), estimate.rpy_rad[PITCH])
    off_balance = crouch.bearing > 0 and margin_m < -OVERHANG_M * robot.length_scale
    motion.unsteady = tipped or lost_footing or off_balance
    if crouch.progress == 0.0 and not motion.unsteady:
        crouch.planted, motion.tucked = False, True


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
