"""Lying down, on level ground, piles or stairs."""

from visloco.runtime.control.posture import LYING_HEIGHT_M
from visloco.runtime.control.stand_up import hold, note_stance, off_centre, stand_at
from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord
from visloco.runtime.robot.laikago import FORE, GRAVITY_MPS2, JOINT_MIN_RAD, SIDE
from visloco.runtime.robot.legacy_kinematics import joint_angles, leg_points
from visloco.runtime.vectors import (
    UP,
    Vec,
    clamp,
    put,
    shorten,
    turn_z,
    unrotate,
    vec,
)

SETTLING_S, LONGEST_FOLD_S, RELEASE_S = 0.5, 4.0, 1.0
CENTRING_RATE = 6.0  # m/s for each metre that the trunk is off the middle of its feet
UNBORNE_N, UNBORNE_S = 45.0, 0.04  # past this, something other than the feet is on the ground
LEVEL_RAD = 0.2
NO_FOOTING = 0b1111 * Fault.NO_FOOTING.value
FOLDED_RAD = JOINT_MIN_RAD[0, 2] + 0.15
SINKING_MPS, KNEE_UP_RADPS = 0.12, 1.0
LEAN_PER_RAD = 2.0  # metres uphill for each metre down, facing up a slope of 1 rad
WAITING_ROLL_RAD, WAITING_PITCH_RAD = 0.25, 0.1  # the lower legs stop folding, and wait for the others
# What a folding leg adds to its load: N for each rad and each rad/s of roll, the same of pitch, and the most.
# Facing down a stair, the rear calves prop the trunk up. Elsewhere so firm a push would throw it over.
RIGHTING, RIGHTING_DOWNHILL = (400.0, 30.0, 0.0, 0.0, 35.0), (700.0, 37.0, 340.0, 27.0, 160.0)

# Facing down a stair.
KNEE_RADPS, NOSE_UP_RAD = 0.33, 0.07
SPLAY_RADPS = 0.15  # on a knee, with its legs shut, the robot would roll over
THIGH_SHARE = (0.7, 0.7, 0.83, 0.83)  # of the knee's turn; 1 would leave the calf's slope as it is
LOAD_SHARE = (1.0, 1.0, 0.47, 0.47)  # a rear leg pushes on the step behind it, and so forward


@kernel
def _sink(memory: AnyRecord) -> bool:
    """Come to rest over the middle of the feet, and on level ground balance down. False when that is over."""
    motion, posture, sensors = memory.motion, memory.posture, memory.inputs.sensors
    step_s, unborne_n = memory.estimate.step_s, memory.problem.mass_kg * GRAVITY_MPS2
    note_stance(memory)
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
def _fold(memory: AnyRecord) -> bool:
    """Lower the trunk, and move it uphill, by the legs' positions. False when they have no room left.

    Knees and calves soon lean on stairs. The MPC knows only of feet, and would push off from them.
    """
    motion, estimate, room = memory.motion, memory.estimate, False
    downhill = turn_z(Vec(LEAN_PER_RAD * motion.slope_rad, 0.0, 0.0), estimate.rpy_rad[2])
    for leg in range(4):
        foot = leg_points(leg, vec(motion.held_rad[leg]))[2]
        if foot.z >= -LYING_HEIGHT_M / 2:
            continue
        haste = clamp(1 + SIDE[leg] * estimate.rpy_rad[0] / WAITING_ROLL_RAD, 0.0, 2.0)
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
def _fold_downhill(memory: AnyRecord) -> bool:
    """Each calf leans on the step behind it, and would lever the trunk over. So mostly the thighs turn."""
    motion, rpy_rad, room = memory.motion, memory.estimate.rpy_rad, False
    dive = (rpy_rad[1] - motion.slope_rad + NOSE_UP_RAD) / WAITING_PITCH_RAD
    for leg in range(4):
        motion.held_rad[leg, 0] += SIDE[leg] * SPLAY_RADPS * memory.estimate.step_s
        if motion.held_rad[leg, 2] > FOLDED_RAD:
            haste = clamp(1 + SIDE[leg] * rpy_rad[0] / WAITING_ROLL_RAD - FORE[leg] * dive, -0.5, 2.0)
            turn_rad = KNEE_RADPS * haste * memory.estimate.step_s
            motion.held_rad[leg, 1] += turn_rad * THIGH_SHARE[leg]
            motion.held_rad[leg, 2] -= turn_rad
            room = True
    return room


@kernel
def _right(memory: AnyRecord, downhill: bool) -> None:
    """Held legs are too soft to keep the trunk from tipping, so the lower ones push harder."""
    motion, rpy_rad, spin_radps = memory.motion, memory.estimate.rpy_rad, memory.estimate.spin_body_radps
    gains = RIGHTING_DOWNHILL if downhill else RIGHTING
    right_n = gains[0] * rpy_rad[0] + gains[1] * spin_radps[0]
    front_n = gains[2] * (rpy_rad[1] - motion.slope_rad) + gains[3] * spin_radps[1]
    most_n = 0.0 if memory.watch.lifted or not motion.tucked else gains[4]
    for leg in range(4):
        extra_n = clamp(FORE[leg] * front_n - SIDE[leg] * right_n, -most_n, most_n)
        load_n = vec(motion.share_odom_n[leg]) + UP * extra_n
        put(motion.borne_odom_n[leg], load_n * (LOAD_SHARE[leg] if downhill else 1.0))


@kernel
def sit(memory: AnyRecord) -> None:
    """Sink, fold until the ground has the trunk's weight, and then let go."""
    motion = memory.motion
    downhill = motion.slope_rad > LEVEL_RAD
    motion.releasing |= memory.watch.lifted or not motion.tucked or motion.elapsed_s > LONGEST_FOLD_S
    motion.folding |= memory.modes.faults & NO_FOOTING != 0  # on three feet, the MPC would leap to balance
    motion.folding = motion.folding or motion.releasing or not _sink(memory)
    if motion.folding:
        hold(memory, 0.0)
        _right(memory, downhill)
        motion.releasing = motion.releasing or not (_fold_downhill(memory) if downhill else _fold(memory))
        motion.strength = max(motion.strength - motion.releasing * memory.estimate.step_s / RELEASE_S, 0.0)
    motion.done = motion.strength == 0.0
