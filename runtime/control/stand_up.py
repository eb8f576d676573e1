"""Lying, getting up, and holding a pose in the air."""

from visloco.runtime.control.estimator import position, velocity
from visloco.runtime.control.gait import (
    plant_all,
    wait,
)
from visloco.runtime.control.posture import STANDING_HEIGHT_M, ease_posture
from visloco.runtime.control.steering import stay
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord
from visloco.runtime.robot.laikago import FORE, HIP_BODY_M, SIDE, THIGH_OFFSET_M
from visloco.runtime.robot.legacy_kinematics import SHORTEST_LEG_M, joint_angles, leg_points
from visloco.runtime.vectors import (
    UP,
    ZERO,
    Vec,
    level,
    norm,
    put,
    rotate,
    shorten,
    turn_z,
    vec,
)

TAKE_UP_S = 0.5
HELD_RADPS = 1.2
TUCKED_WITHIN_M = (0.25, 0.16, 0.06)  # a foot this near its place under the hip stays where it is
SPLAYED_RAD = 0.6
TUCKING_MPS = 0.2
BORNE_S = 0.15


@kernel
def _under_hip(leg: int) -> Vec:
    return vec(HIP_BODY_M[leg]) + Vec(0.0, SIDE[leg] * THIGH_OFFSET_M, 0.0)


@kernel
def _tucking(leg: int, resting_rad: Vec, elapsed_s: float) -> tuple[Vec, bool]:
    """The foot's way from where it lay to where it can bear the trunk, and whether it is there.

    It keeps to the level of the belly: a leg that swung through under the hip would jack the trunk up.
    """
    foot = leg_points(leg, resting_rad)[2]
    away = foot - _under_hip(leg)
    near = (
        abs(away.x) < TUCKED_WITHIN_M[0] and abs(away.y) < TUCKED_WITHIN_M[1] and away.z < TUCKED_WITHIN_M[2]
    )
    if near and abs(resting_rad.x) < SPLAYED_RAD:
        return foot, True
    foot = level(foot) + UP * min(foot.z, -SHORTEST_LEG_M / 2)
    way = _under_hip(leg) + UP * min(foot.z, -SHORTEST_LEG_M) - foot
    return foot + shorten(way, TUCKING_MPS * elapsed_s), norm(way) < TUCKING_MPS * elapsed_s


@kernel
def _let_feet_be(memory: AnyRecord) -> None:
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
def rest(memory: AnyRecord) -> None:
    motion = memory.motion
    _let_feet_be(memory)
    motion.strength = motion.unborne_n = motion.slope_rad = 0.0
    motion.tucked = motion.folding = motion.releasing = False
    for leg in range(4):
        put(motion.borne_odom_n[leg], ZERO)
        put(motion.share_odom_n[leg], ZERO)
        put(motion.resting_rad[leg], vec(memory.inputs.sensors.joint_rad[leg]))


@kernel
def hold(memory: AnyRecord, radps: float) -> bool:
    """Move the feet slowly under the trunk, and then down until they find ground. True when there."""
    motion, arrived = memory.motion, True
    _let_feet_be(memory)
    motion.holding = True
    for leg in range(4):
        foot, there = _under_hip(leg) - UP * STANDING_HEIGHT_M, True
        if not motion.tucked:
            foot, there = _tucking(leg, vec(motion.resting_rad[leg]), motion.elapsed_s)
        way = joint_angles(leg, foot) - vec(motion.held_rad[leg])
        put(motion.held_rad[leg], vec(motion.held_rad[leg]) + shorten(way, radps * memory.estimate.step_s))
        arrived &= there and norm(way) < 0.01
    return arrived


@kernel
def off_centre(memory: AnyRecord, ahead_s: float) -> tuple[Vec, Vec]:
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
def stand_at(memory: AnyRecord, height_m: float) -> None:
    ease_posture(memory.posture, height_m, 0.0, 0.0, memory.estimate.step_s)
    put(memory.posture.velocity_offset_heading_mps, ZERO)
    wait(memory.clock)


@kernel
def note_stance(memory: AnyRecord) -> None:
    """What folding starts from."""
    motion, share = memory.motion, memory.estimate.step_s / BORNE_S
    motion.slope_rad = memory.estimate.rpy_rad[1]
    for leg in range(4):
        asked_n, share_n = vec(memory.state.ground_force_odom_n[leg]), vec(motion.share_odom_n[leg])
        put(motion.share_odom_n[leg], share_n + (asked_n - share_n) * share)


@kernel
def rise(memory: AnyRecord) -> None:
    motion = memory.motion
    motion.strength = min(motion.elapsed_s / TAKE_UP_S, 1.0)
    if not motion.tucked:
        motion.tucked = hold(memory, HELD_RADPS * motion.strength) and motion.strength == 1.0
    elif memory.watch.lifted:
        motion.done = hold(memory, HELD_RADPS)
    else:
        stand_at(memory, STANDING_HEIGHT_M)
        note_stance(memory)
        motion.done = memory.posture.height_m == STANDING_HEIGHT_M
