"""Lying down, on level ground, piles or stairs.

The MPC sinks the trunk for as long as only the feet touch the ground. Then the legs fold by their positions,
until the ground has the trunk's weight. At last the motors let go.
"""

from typing import NamedTuple

from visloco.runtime.control.estimate import Body, Estimate, support
from visloco.runtime.control.motion import Motion
from visloco.runtime.control.posture import Posture, stand_at
from visloco.runtime.control.stand_up import note_balance
from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.records import Sensors, State
from visloco.runtime.robot.kinematics import foot_position, joint_angles
from visloco.runtime.robot.model import CALF, FORE, GRAVITY_MPS2, HIP, SIDE, THIGH, Robot
from visloco.runtime.safety.modes import Modes, leg_has_fault
from visloco.runtime.vectors import PITCH, ROLL, UP, YAW, Vec, clamp, put, shorten, turn_z, unrotate, vec

SETTLING_S, LONGEST_FOLD_S, RELEASE_S = 0.5, 4.0, 1.0
LYING_HEIGHT_M = 0.13
LEVEL_RAD = 0.2  # Ground that slopes less than this counts as level.
FOLDED_MARGIN_RAD = 0.15  # A knee this near its stop is folded.

CENTRING_PER_S = 6.0  # In m/s for each metre by which the trunk is off the middle of its feet.
FASTEST_CENTRING_MPS = 0.4
SINKING_MPS = 0.12
UNSUPPORTED_N = 45.0  # If the feet miss more of the weight than this, something else is on the ground.
UNSUPPORTED_SMOOTHING_S = 0.04

KNEE_UP_RADPS = 1.0
LEAN_PER_RAD = 2.0  # The trunk goes this many metres uphill for each metre down, on a slope of 1 rad.
# At this tilt the lower legs stop folding, and wait for the others. Those fold up to twice as fast.
WAITING_ROLL_RAD, WAITING_PITCH_RAD = 0.25, 0.1
FASTEST_FOLD, FASTEST_UNFOLD = 2.0, 0.5

# These apply when the robot faces down a stair.
KNEE_RADPS, NOSE_UP_RAD = 0.33, 0.07
SPLAY_RADPS = 0.15  # With its legs shut, a robot that rests on a knee would roll over.
THIGH_SHARE = (0.7, 0.7, 0.83, 0.83)  # Of the knee's turn. A share of 1 would keep the calf's slope.
LOAD_SHARE = (1.0, 1.0, 0.47, 0.47)  # A rear leg pushes on the step behind it, and so pushes forward.


class Righting(NamedTuple):
    """What a folding leg adds to its load, to keep the trunk from tipping."""

    roll_nprad: float
    roll_rate_nsprad: float
    pitch_nprad: float
    pitch_rate_nsprad: float
    most_n: float


RIGHTING = Righting(
    roll_nprad=400.0, roll_rate_nsprad=30.0, pitch_nprad=0.0, pitch_rate_nsprad=0.0, most_n=35.0
)
# Facing down a stair, the rear calves prop the trunk up. Elsewhere so firm a push would throw it over.
RIGHTING_DOWNHILL = Righting(
    roll_nprad=700.0, roll_rate_nsprad=37.0, pitch_nprad=340.0, pitch_rate_nsprad=27.0, most_n=160.0
)


@kernel
def sink(
    motion: Motion,
    posture: Posture,
    estimate: Estimate,
    sensors: Sensors,
    state: State,
    modes: Modes,
    lifted: bool,
    body: Body,
    robot: Robot,
) -> None:
    """Come to rest over the middle of the feet, and balance down. Sets `motion.folding` when that is over."""
    if lifted or not motion.tucked or motion.elapsed_s > LONGEST_FOLD_S:
        motion.releasing = motion.folding = True
    for leg in range(4):
        if leg_has_fault(modes, leg, Fault.NO_FOOTING.value):
            motion.folding = True  # On three feet, the MPC would leap to keep its balance.
    if motion.folding:
        return

    note_balance(motion, estimate, state)
    _weigh(motion, sensors, estimate.step_s, body)
    settling = motion.elapsed_s < SETTLING_S
    motion.folding = not (settling or _may_sink(motion, posture, sensors, robot))

    sinking_mps = 0.0 if settling else SINKING_MPS * robot.length_scale
    stand_at(posture, posture.height_m - sinking_mps * estimate.step_s, estimate.step_s, robot)
    posture.climb_mps = -sinking_mps
    centring_mps = support(estimate, body, 0.0)[0] * -(CENTRING_PER_S / robot.time_scale)
    put(posture.velocity_offset_heading_mps, shorten(centring_mps, FASTEST_CENTRING_MPS * robot.speed_scale))


@kernel
def _weigh(motion: Motion, sensors: Sensors, step_s: float, body: Body) -> None:
    unsupported_n = body.mass_kg * GRAVITY_MPS2
    for leg in range(4):
        unsupported_n -= sensors.foot_force_n[leg]
    motion.unsupported_n += (unsupported_n - motion.unsupported_n) * step_s / UNSUPPORTED_SMOOTHING_S


@kernel
def _may_sink(motion: Motion, posture: Posture, sensors: Sensors, robot: Robot) -> bool:
    """On a slope the knees soon lean on the ground. The MPC knows only of feet, and would push off."""
    for leg in range(4):
        if _is_folded(robot, leg, sensors.joint_rad[leg, CALF]):
            return False
    high_enough = posture.height_m > LYING_HEIGHT_M * robot.length_scale
    return high_enough and abs(motion.slope_rad) < LEVEL_RAD and not _leans_on_ground(motion, robot)


@kernel
def _is_folded(robot: Robot, leg: int, knee_rad: float) -> bool:
    return bool(knee_rad <= robot.joint_min_rad[leg, CALF] + FOLDED_MARGIN_RAD)


@kernel
def _leans_on_ground(motion: Motion, robot: Robot) -> bool:
    return motion.unsupported_n >= UNSUPPORTED_N * robot.weight_scale


@kernel
def fold(motion: Motion, estimate: Estimate, lifted: bool, robot: Robot) -> None:
    """Fold the legs until they have no room left, and then let go."""
    motion.holding = True
    downhill = motion.slope_rad > LEVEL_RAD
    _keep_upright(motion, estimate, downhill, lifted, robot)
    if not motion.releasing:
        has_room = _fold_downhill(motion, estimate, robot) if downhill else _fold(motion, estimate, robot)
        motion.releasing = not has_room
    if motion.releasing:
        motion.strength = max(motion.strength - estimate.step_s / RELEASE_S, 0.0)
    motion.done = motion.strength == 0.0


@kernel
def _fold(motion: Motion, estimate: Estimate, robot: Robot) -> bool:
    """Lower the trunk, and move it uphill. Returns whether any leg had room to fold."""
    has_room = False
    downhill = turn_z(Vec(LEAN_PER_RAD * motion.slope_rad, 0.0, 0.0), estimate.rpy_rad[YAW])
    sinking_m = SINKING_MPS * robot.length_scale * estimate.step_s
    for leg in range(4):
        held_rad = motion.held_rad[leg]
        foot = foot_position(robot, leg, vec(held_rad))
        if foot.z >= -LYING_HEIGHT_M * robot.length_scale / 2:
            continue
        rate = clamp(1 + SIDE[leg] * estimate.rpy_rad[ROLL] / WAITING_ROLL_RAD, 0.0, FASTEST_FOLD)
        if not _is_folded(robot, leg, held_rad[CALF]) or abs(motion.slope_rad) > LEVEL_RAD:
            way = unrotate(estimate.rotation, UP * rate + downhill) * sinking_m
            put(held_rad, joint_angles(robot, leg, foot + way))
            has_room = True
        elif _leans_on_ground(motion, robot):
            # The leg is shut, but the sinking ended on a knee. Only lifting the knees brings the belly down.
            held_rad[THIGH] += rate * KNEE_UP_RADPS * estimate.step_s
            has_room = True
    return has_room


@kernel
def _fold_downhill(motion: Motion, estimate: Estimate, robot: Robot) -> bool:
    """Each calf leans on the step behind it, and would lever the trunk over. So mostly the thighs turn."""
    has_room, roll_rad = False, estimate.rpy_rad[ROLL]
    dive = (estimate.rpy_rad[PITCH] - motion.slope_rad + NOSE_UP_RAD) / WAITING_PITCH_RAD
    for leg in range(4):
        held_rad = motion.held_rad[leg]
        held_rad[HIP] += SIDE[leg] * SPLAY_RADPS * estimate.step_s
        if not _is_folded(robot, leg, held_rad[CALF]):
            rate = 1 + SIDE[leg] * roll_rad / WAITING_ROLL_RAD - FORE[leg] * dive
            turn_rad = KNEE_RADPS * clamp(rate, -FASTEST_UNFOLD, FASTEST_FOLD) * estimate.step_s
            held_rad[THIGH] += turn_rad * THIGH_SHARE[leg]
            held_rad[CALF] -= turn_rad
            has_room = True
    return has_room


@kernel
def _keep_upright(motion: Motion, estimate: Estimate, downhill: bool, lifted: bool, robot: Robot) -> None:
    """Held legs are too soft to keep the trunk from tipping, so the lower ones push harder."""
    rpy_rad, spin_radps = estimate.rpy_rad, estimate.spin_body_radps
    gains = RIGHTING_DOWNHILL if downhill else RIGHTING
    right_n = gains.roll_nprad * rpy_rad[ROLL] + gains.roll_rate_nsprad * spin_radps[ROLL]
    dive_rad = rpy_rad[PITCH] - motion.slope_rad
    front_n = gains.pitch_nprad * dive_rad + gains.pitch_rate_nsprad * spin_radps[PITCH]
    most_n = gains.most_n if motion.tucked and not lifted else 0.0
    for leg in range(4):
        extra_n = clamp(FORE[leg] * front_n - SIDE[leg] * right_n, -most_n, most_n) * robot.weight_scale
        load_n = vec(motion.balanced_load_odom_n[leg]) + UP * extra_n
        put(motion.held_load_odom_n[leg], load_n * (LOAD_SHARE[leg] if downhill else 1.0))
