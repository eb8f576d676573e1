"""Getting up, lying down, and holding a pose in the air."""

from visloco.runtime.control.clock import (
    plant_all,
    wait,
)
from visloco.runtime.control.estimator import position, velocity
from visloco.runtime.control.posture import LYING_HEIGHT_M, STANDING_HEIGHT_M, ease_posture
from visloco.runtime.control.steering import stay
from visloco.runtime.jit import kernel
from visloco.runtime.records import Record
from visloco.runtime.robot.kinematics import joint_angles, leg_points
from visloco.runtime.robot.laikago import FORE, HIP_BODY_M, JOINT_MIN_RAD, SIDE, THIGH_OFFSET_M
from visloco.runtime.vectors import UP, ZERO, Vec, clamp, level, norm, put, rotate, shorten, turn_z, vec

TAKE_UP_S = 0.5
RELEASE_S = 1.5
HELD_RADPS = 1.2
TUCKED_WITHIN_M = (0.25, 0.16)  # a foot this near its place under the hip stays where it is
SINKING_MPS = 0.12
FOLDED_RAD = JOINT_MIN_RAD[0, 2] + 0.15
LEVELLING_RATE = 1.0  # rad/s of pitch for each rad between front and rear knees
UNBORNE_N = 60.0
CENTRING_RATE = 6.0  # m/s for each metre that the trunk is off the middle of its feet


@kernel
def _under_hip(leg: int) -> Vec:
    return vec(HIP_BODY_M[leg]) + Vec(0.0, SIDE[leg] * THIGH_OFFSET_M, 0.0)


@kernel
def _tucked(leg: int, resting_rad: Vec) -> Vec:
    """The pose nearest to the one in which the leg lies, of those that can bear the trunk."""
    away = leg_points(leg, resting_rad)[2] - _under_hip(leg)
    if abs(away.x) > TUCKED_WITHIN_M[0] or abs(away.y) > TUCKED_WITHIN_M[1] or away.z > 0:
        away = Vec(0.0, 0.0, clamp(away.z, -LYING_HEIGHT_M, -LYING_HEIGHT_M / 2))
    return joint_angles(leg, _under_hip(leg) + Vec(away.x, away.y, min(away.z, -LYING_HEIGHT_M / 2)))


@kernel
def _let_feet_be(memory: Record) -> None:
    """Keep everything ready to bear the trunk from the pose that the robot is in."""
    estimate, posture = memory.estimate, memory.posture
    plant_all(memory.clock)
    wait(memory.clock)
    stay(memory.steering, estimate)
    put(memory.steering.smooth_odom_mps, ZERO)
    put(posture.velocity_offset_heading_mps, ZERO)
    posture.height_m = position(estimate).z
    for leg in range(4):
        posture.height_m -= estimate.foot_odom_m[leg, 2] / 4
    posture.roll_rad = posture.pitch_offset_rad = posture.climb_mps = 0.0


@kernel
def rest(memory: Record) -> None:
    motion = memory.motion
    _let_feet_be(memory)
    motion.strength, motion.unborne_n, motion.tucked, motion.releasing = 0.0, 0.0, False, False
    for leg in range(4):
        put(motion.borne_odom_n[leg], ZERO)
        put(motion.tucked_rad[leg], _tucked(leg, vec(memory.inputs.sensors.joint_rad[leg])))


@kernel
def hold(memory: Record, radps: float) -> bool:
    """Move the feet slowly under the trunk, and then down until they find ground. True when there."""
    motion, arrived = memory.motion, True
    _let_feet_be(memory)
    motion.holding = True
    for leg in range(4):
        standing = joint_angles(leg, _under_hip(leg) - UP * STANDING_HEIGHT_M)
        way = (standing if motion.tucked else vec(motion.tucked_rad[leg])) - vec(motion.held_rad[leg])
        put(motion.held_rad[leg], vec(motion.held_rad[leg]) + shorten(way, radps * memory.estimate.step_s))
        arrived &= norm(way) < 0.01
    return arrived


@kernel
def off_centre(memory: Record, ahead_s: float) -> tuple[Vec, Vec]:
    """From the middle of the feet: the centre of mass `ahead_s` from now, and how far the feet reach."""
    estimate, reach = memory.estimate, ZERO
    com = position(estimate) + rotate(estimate.rotation, vec(memory.body.com_body_m))
    com = com + velocity(estimate) * ahead_s
    off = ZERO
    for leg in range(4):
        foot = turn_z(vec(estimate.foot_odom_m[leg]) - com, -estimate.rpy_rad[2])
        off, reach = off - level(foot) * 0.25, reach + Vec(foot.x * FORE[leg], foot.y * SIDE[leg], 0.0) * 0.25
    return off, reach


@kernel
def stand_at(memory: Record, height_m: float) -> None:
    ease_posture(memory.posture, height_m, 0.0, 0.0, memory.estimate.step_s)
    put(memory.posture.velocity_offset_heading_mps, ZERO)
    wait(memory.clock)


@kernel
def rise(memory: Record) -> None:
    motion = memory.motion
    motion.strength = min(motion.elapsed_s / TAKE_UP_S, 1.0)
    if not motion.tucked:
        motion.tucked = hold(memory, HELD_RADPS * motion.strength) and motion.strength == 1.0
    elif memory.watch.lifted:
        motion.done = hold(memory, HELD_RADPS)
    else:
        stand_at(memory, STANDING_HEIGHT_M)
        motion.done = memory.posture.height_m == STANDING_HEIGHT_M


@kernel
def _sink(memory: Record) -> bool:
    """Lower the trunk, pitched so that all four legs fold alike. False when it is as low as is safe."""
    motion, posture, sensors = memory.motion, memory.posture, memory.inputs.sensors
    step_s, front_straighter_rad, load_n, asked_n, room = memory.estimate.step_s, 0.0, 0.0, 0.0, True
    for leg in range(4):
        room &= sensors.joint_rad[leg, 2] > FOLDED_RAD
        front_straighter_rad += FORE[leg] * sensors.joint_rad[leg, 2] / 2
        load_n += sensors.foot_force_n[leg]
        asked_n += memory.state.ground_force_odom_n[leg, 2]
        put(motion.borne_odom_n[leg], vec(memory.state.ground_force_odom_n[leg]))
    pitch_rad = posture.pitch_offset_rad + LEVELLING_RATE * front_straighter_rad * step_s
    ease_posture(posture, posture.height_m - SINKING_MPS * step_s, 0.0, clamp(pitch_rad, -0.3, 0.3), step_s)
    posture.climb_mps = -SINKING_MPS
    put(posture.velocity_offset_heading_mps, shorten(off_centre(memory, 0.0)[0] * -CENTRING_RATE, 0.4))
    # When a knee or the belly meets the ground, the MPC's picture of the forces no longer holds.
    motion.unborne_n += (asked_n - load_n - motion.unborne_n) * step_s / 0.05
    return room and motion.unborne_n < UNBORNE_N and posture.height_m > LYING_HEIGHT_M


@kernel
def sit(memory: Record) -> None:
    """Sink, and then let the legs yield like springs that grow ever softer."""
    motion = memory.motion
    if motion.releasing or memory.watch.lifted or not motion.tucked or not _sink(memory):
        motion.releasing = True
        hold(memory, 0.0)
        motion.strength = max(motion.strength - memory.estimate.step_s / RELEASE_S, 0.0)
    motion.done = motion.strength == 0.0
