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
from visloco.runtime.robot.kinematics import SHORTEST_LEG_M, joint_angles, leg_points
from visloco.runtime.robot.laikago import FORE, GRAVITY_MPS2, HIP_BODY_M, JOINT_MIN_RAD, SIDE, THIGH_OFFSET_M
from visloco.runtime.safety.faults import Fault
from visloco.runtime.vectors import (
    UP,
    ZERO,
    Vec,
    clamp,
    level,
    norm,
    put,
    rotate,
    shorten,
    turn_z,
    unrotate,
    vec,
)

TAKE_UP_S, SETTLING_S, LONGEST_FOLD_S, RELEASE_S = 0.5, 0.5, 4.0, 1.0
HELD_RADPS = 1.2
TUCKED_WITHIN_M = (0.25, 0.16, 0.06)  # a foot this near its place under the hip stays where it is
SPLAYED_RAD = 0.6
TUCKING_MPS = 0.2
CENTRING_RATE = 6.0  # m/s for each metre that the trunk is off the middle of its feet
BORNE_S = 0.15
UNBORNE_N, UNBORNE_S = 45.0, 0.04  # past this, something other than the feet is on the ground
LEVEL_RAD = 0.2
NO_FOOTING = 0b1111 * Fault.NO_FOOTING.value
FOLDED_RAD = JOINT_MIN_RAD[0, 2] + 0.15
SINKING_MPS, KNEE_UP_RADPS = 0.12, 1.0
LEAN_PER_RAD = 2.0  # metres uphill for each metre down, facing up a slope of 1 rad
WAITING_ROLL_RAD, WAITING_PITCH_RAD = 0.25, 0.067  # the lower legs stop folding, and wait for the others
# What a folding leg adds to its load: N for each rad and each rad/s of roll, the same of pitch, and the most.
# Facing down a stair, the rear calves prop the trunk up. Elsewhere so firm a push would throw it over.
RIGHTING, RIGHTING_DOWNHILL = (400.0, 30.0, 0.0, 0.0, 35.0), (700.0, 35.0, 300.0, 30.0, 100.0)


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
    motion.strength = motion.unborne_n = motion.slope_rad = 0.0
    motion.tucked = motion.folding = motion.releasing = False
    for leg in range(4):
        put(motion.borne_odom_n[leg], ZERO)
        put(motion.share_odom_n[leg], ZERO)
        put(motion.resting_rad[leg], vec(memory.inputs.sensors.joint_rad[leg]))


@kernel
def hold(memory: Record, radps: float) -> bool:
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
def _note_stance(memory: Record) -> None:
    """What folding starts from."""
    motion, share = memory.motion, memory.estimate.step_s / BORNE_S
    motion.slope_rad = memory.estimate.rpy_rad[1]
    for leg in range(4):
        asked_n, share_n = vec(memory.state.ground_force_odom_n[leg]), vec(motion.share_odom_n[leg])
        put(motion.share_odom_n[leg], share_n + (asked_n - share_n) * share)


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
        _note_stance(memory)
        motion.done = memory.posture.height_m == STANDING_HEIGHT_M


@kernel
def _sink(memory: Record) -> bool:
    """Come to rest over the middle of the feet, and on level ground balance down. False when that is over."""
    motion, posture, sensors = memory.motion, memory.posture, memory.inputs.sensors
    step_s, unborne_n = memory.estimate.step_s, memory.problem.mass_kg * GRAVITY_MPS2
    _note_stance(memory)
    safe = abs(motion.slope_rad) < LEVEL_RAD and posture.height_m > LYING_HEIGHT_M
    for leg in range(4):
        safe &= sensors.joint_rad[leg, 2] > FOLDED_RAD
        unborne_n -= sensors.foot_force_n[leg]
    motion.unborne_n += (unborne_n - motion.unborne_n) * step_s / UNBORNE_S
    settling = motion.elapsed_s < SETTLING_S
    sinking_mps = 0.0 if settling else SINKING_MPS
    stand_at(memory, posture.height_m - sinking_mps * step_s)
    posture.climb_mps = -sinking_mps
    put(posture.velocity_offset_heading_mps, shorten(off_centre(memory, 0.0)[0] * -CENTRING_RATE, 0.4))
    return bool(settling or (safe and motion.unborne_n < UNBORNE_N))


@kernel
def _fold(memory: Record) -> bool:
    """Lower the trunk, and move it uphill, by the legs' positions. False when they have no room left.

    Knees and calves soon lean on stairs. The MPC knows only of feet, and would push off from them.
    """
    motion, estimate, room = memory.motion, memory.estimate, False
    descending = motion.slope_rad > LEVEL_RAD  # then the calves leave the trunk no way uphill
    downhill = turn_z(Vec(LEAN_PER_RAD * motion.slope_rad * (not descending), 0.0, 0.0), estimate.rpy_rad[2])
    dive = descending * (estimate.rpy_rad[1] - motion.slope_rad) / WAITING_PITCH_RAD
    for leg in range(4):
        foot = leg_points(leg, vec(motion.held_rad[leg]))[2]
        if foot.z >= -LYING_HEIGHT_M / 2:
            continue
        haste = 1 + SIDE[leg] * estimate.rpy_rad[0] / WAITING_ROLL_RAD - FORE[leg] * dive
        haste = clamp(haste, -0.5 * descending, 2.0)
        if motion.held_rad[leg, 2] > FOLDED_RAD or abs(motion.slope_rad) > LEVEL_RAD:
            way = unrotate(estimate.rotation, UP * haste + downhill) * (SINKING_MPS * estimate.step_s)
            put(motion.held_rad[leg], joint_angles(leg, foot + way))
            room = True
        elif motion.unborne_n >= UNBORNE_N:
            # The leg is shut, but the sinking ended on a knee. Only lifting the knees brings the belly down.
            motion.held_rad[leg, 1] += haste * KNEE_UP_RADPS * estimate.step_s
            room = True
    return room


@kernel
def _right(memory: Record) -> None:
    """Held legs are too soft to keep the trunk from tipping, so the lower ones push harder."""
    motion, rpy_rad, spin_radps = memory.motion, memory.estimate.rpy_rad, memory.estimate.spin_body_radps
    gains = RIGHTING_DOWNHILL if motion.slope_rad > LEVEL_RAD else RIGHTING
    right_n = gains[0] * rpy_rad[0] + gains[1] * spin_radps[0]
    front_n = gains[2] * (rpy_rad[1] - motion.slope_rad) + gains[3] * spin_radps[1]
    most_n = 0.0 if memory.watch.lifted or not motion.tucked else gains[4]
    for leg in range(4):
        extra_n = clamp(FORE[leg] * front_n - SIDE[leg] * right_n, -most_n, most_n)
        put(motion.borne_odom_n[leg], vec(motion.share_odom_n[leg]) + UP * extra_n)


@kernel
def sit(memory: Record) -> None:
    """Sink, fold until the ground has the trunk's weight, and then let go."""
    motion = memory.motion
    motion.releasing |= memory.watch.lifted or not motion.tucked or motion.elapsed_s > LONGEST_FOLD_S
    motion.folding |= memory.modes.faults & NO_FOOTING != 0  # on three feet, the MPC would leap to balance
    motion.folding = motion.folding or motion.releasing or not _sink(memory)
    if motion.folding:
        hold(memory, 0.0)
        _right(memory)
        motion.releasing = motion.releasing or not _fold(memory)
        motion.strength = max(motion.strength - motion.releasing * memory.estimate.step_s / RELEASE_S, 0.0)
    motion.done = motion.strength == 0.0
