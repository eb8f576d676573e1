"""A forced sit while facing down a stair, where there is no safe place to lie.

Each calf leans on the step behind it, and planted feet would lever the trunk over. So the legs fold and
spread by their angles, and the feet slide.
"""

from visloco.runtime.control.crouch import share_weight
from visloco.runtime.control.estimate import Body, Estimate
from visloco.runtime.control.motion import Motion
from visloco.runtime.jit import kernel
from visloco.runtime.robot.model import CALF, FORE, GRAVITY_MPS2, HIP, SIDE, THIGH, Robot
from visloco.runtime.vectors import PITCH, ROLL, Z, clamp, vec

KNEE_RADPS, NOSE_UP_RAD = 0.33, 0.07
SPLAY_RADPS = 0.15  # With its legs shut, a robot that rests on a knee would roll over.
THIGH_SHARE = (0.7, 0.7, 0.83, 0.83)  # Of the knee's turn. A share of 1 would keep the calf's slope.
LOAD_SHARE = (1.0, 1.0, 0.47, 0.47)  # A rear leg pushes on the step behind it, and so pushes forward.
FOLDED_MARGIN_RAD = 0.15  # A knee this near its stop is folded.
# At this tilt the lower legs stop folding, and wait for the others. Those fold up to twice as fast.
WAITING_ROLL_RAD, WAITING_PITCH_RAD = 0.25, 0.1
FASTEST_FOLD, FASTEST_UNFOLD = 2.0, 0.5
ROLL_NPRAD, ROLL_NSPRAD, PITCH_NPRAD, PITCH_NSPRAD, MOST_RIGHTING_N = 700.0, 37.0, 340.0, 27.0, 160.0


@kernel
def fold_legs(motion: Motion, estimate: Estimate, robot: Robot) -> bool:
    """Returns whether any leg had room to fold."""
    has_room, roll_rad = False, estimate.rpy_rad[ROLL]
    dive = (_dive_rad(motion, estimate) + NOSE_UP_RAD) / WAITING_PITCH_RAD
    for leg in range(4):
        held_rad = motion.held_rad[leg]
        held_rad[HIP] += SIDE[leg] * SPLAY_RADPS * estimate.step_s
        if held_rad[CALF] > robot.joint_min_rad[leg, CALF] + FOLDED_MARGIN_RAD:
            rate = 1 + SIDE[leg] * roll_rad / WAITING_ROLL_RAD - FORE[leg] * dive
            turn_rad = KNEE_RADPS * clamp(rate, -FASTEST_UNFOLD, FASTEST_FOLD) * estimate.step_s
            held_rad[THIGH] += turn_rad * THIGH_SHARE[leg]
            held_rad[CALF] -= turn_rad
            has_room = True
    return has_room


@kernel
def _dive_rad(motion: Motion, estimate: Estimate) -> float:
    return float(estimate.rpy_rad[PITCH] - motion.crouch.standing_rpy_rad[PITCH])


@kernel
def keep_upright(motion: Motion, estimate: Estimate, body: Body, robot: Robot) -> None:
    """Each leg bears what it bore while the robot stood, and the lower ones push harder."""
    crouch, load_n, spin_radps = motion.crouch, motion.held_load_odom_n, estimate.spin_body_radps
    share_weight(load_n, crouch.foothold_odom_m, vec(crouch.standing_odom_m), body.mass_kg * GRAVITY_MPS2)
    right_n = ROLL_NPRAD * estimate.rpy_rad[ROLL] + ROLL_NSPRAD * spin_radps[ROLL]
    front_n = PITCH_NPRAD * _dive_rad(motion, estimate) + PITCH_NSPRAD * spin_radps[PITCH]
    for leg in range(4):
        extra_n = clamp(FORE[leg] * front_n - SIDE[leg] * right_n, -MOST_RIGHTING_N, MOST_RIGHTING_N)
        load_n[leg, Z] = (load_n[leg, Z] + extra_n * robot.weight_scale) * LOAD_SHARE[leg]
