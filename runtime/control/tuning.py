"""The controller's gains. A policy learns the controller that it is given, so these are not settings.

They were tuned on the Laikago, and are scaled to other robots by dynamic similarity.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Annotated

import numpy as np

from visloco.runtime.record_types import Floats, Record, blank
from visloco.runtime.robot.description import load_robot
from visloco.runtime.robot.dynamics import rigid_body
from visloco.runtime.robot.kinematics import hip_ahead_m
from visloco.runtime.robot.model import CALF, THIGH, Robot
from visloco.runtime.vectors import ZERO, X, Y

TUNED_ROBOT = "laikago"


class Tuning(Record):
    # The MPC
    friction: float  # That of a pyramid, whose corners reach 1.41 times as far.
    weights: Annotated[Floats, 12]  # On the errors of attitude, position, angular velocity and velocity.
    force_weight: float
    first_step_s: float
    step_growth_s: float  # Each step of the horizon is this much longer than the one before.
    min_force_n: float
    max_force_n: float
    roll_inertia_share: float  # The MPC counts on only this share of the rigid robot's inertia in roll.

    # The trunk
    forward_pull: float  # How far the wanted velocity leans from the command toward the footholds.
    sideways_pull: float
    pitch_gain: float  # The share of the slope by which the trunk pitches.
    reach_m: float  # The trunk comes down to keep each hip joint this near its foot.
    rate_share: float  # The share of the reference pose's rate of change that is asked for as velocity.
    forward_path_gain: float  # In m/s for each metre by which the trunk is off the commanded path.
    sideways_path_gain: float

    # Footholds
    forward_raibert_s: float  # A foot steps this much further for each m/s of velocity error.
    sideways_raibert_s: float
    feet_back_m: float  # The middle of the feet is this far behind the centre of mass.
    # On a slope the robot stands taller, and downhill it leans forward, so that its calves clear the steps.
    downhill_lean_m: float
    slope_height_m: float
    slope_reach_m: float
    half_length_m: float  # From the middle of the feet to the front pair.

    # Push recovery
    push_threshold_mps: float  # Any velocity error beyond this is a push.
    full_recovery_mps: float  # A push of this size gets the whole response.
    push_resistance: float  # The MPC opposes a push with this multiple of it.
    recovery_swing_s: float
    catch_s: float  # A foot steps this much further for each m/s of the push.
    longest_catch_m: float

    # Swing
    clearance_m: float
    moving_ground_clearance_s: float  # The clearance grows by this for each m/s of the ground's speed.
    least_swing_s: float  # The motors need this long for any step, and the three below for each metre.
    along_swing_spm: float
    climb_swing_spm: float
    overlong_swing_spm: float
    swinging_kg: float  # The part of a leg's mass that moves with its foot.
    swing_radps: float  # The natural frequency of a swinging leg's feedback.
    swing_damping_ratio: float
    stance_damping_per_s: float
    rotor_feedback_share: float  # The feedback counts on only this share of the rotors' inertia.


def default_tuning(robot: Robot) -> Tuning:
    tuning = blank(Tuning)
    _tune_mpc(tuning, robot)
    _tune_trunk(tuning, robot)
    _tune_footholds(tuning, robot)
    _tune_swing(tuning, robot)
    return tuning


def _tune_mpc(tuning: Tuning, robot: Robot) -> None:
    attitude = np.array([50.0, 38.0, 15.0])
    position = np.array([5.0, 5.0, 200.0]) / robot.length_scale**2
    angular_velocity = np.array([0.2, 0.35, 0.5]) * robot.time_scale**2
    velocity = np.array([5.0, 4.0, 2.0]) / robot.speed_scale**2
    tuning.weights = np.concatenate([attitude, position, angular_velocity, velocity])
    tuning.force_weight = 1e-5 / robot.weight_scale**2
    tuning.friction = 0.36
    tuning.first_step_s = 0.03 * robot.time_scale
    tuning.step_growth_s = 0.009 * robot.time_scale
    tuning.min_force_n = 12.0 * robot.weight_scale
    tuning.max_force_n = 400.0 * robot.weight_scale
    tuning.roll_inertia_share = min(_scale(robot, _quick_roll_share), 1.0)


def _quick_roll_share(robot: Robot) -> float:
    """The share of the rigid robot's inertia that a quick roll of the trunk meets.

    The legs hinge at their hips, and do not follow. An MPC that counted on them would shake a light trunk.
    """
    legs_kgm2 = 4 * robot.link_mass_kg.sum() * robot.hip_body_m[0, Y] ** 2
    _, _, rigid_kgm2 = rigid_body(robot, 0.0, ZERO)
    return float((robot.trunk_inertia_kgm2[X, X] + legs_kgm2) / rigid_kgm2[X, X])


def _tune_trunk(tuning: Tuning, robot: Robot) -> None:
    tuning.forward_pull, tuning.sideways_pull = 0.25, 0.8
    tuning.pitch_gain = 0.9
    tuning.reach_m = 0.435 * _scale(robot, lambda each: math.hypot(each.longest_leg_m, each.thigh_offset_m))
    tuning.rate_share = 0.7
    tuning.forward_path_gain = 1.0 / robot.time_scale
    tuning.sideways_path_gain = 0.65 / robot.time_scale


def _tune_footholds(tuning: Tuning, robot: Robot) -> None:
    tuning.forward_raibert_s = 0.08 * robot.time_scale
    tuning.sideways_raibert_s = 0.095 * robot.time_scale
    tuning.feet_back_m = 0.005 * robot.length_scale
    tuning.downhill_lean_m = 0.025 * robot.length_scale
    tuning.slope_height_m = 0.065 * robot.length_scale
    tuning.slope_reach_m = 0.08 * tuning.reach_m
    tuning.half_length_m = 0.212 * _scale(robot, hip_ahead_m)
    tuning.push_threshold_mps = 0.56 * robot.speed_scale
    tuning.full_recovery_mps = 0.27 * robot.speed_scale
    tuning.push_resistance = 1.53
    tuning.catch_s = 0.168 * robot.time_scale
    tuning.longest_catch_m = 0.15 * robot.length_scale


def _tune_swing(tuning: Tuning, robot: Robot) -> None:
    # A robot with slow motors needs longer for a swing than its size alone would say.
    slowness = max(robot.time_scale, 1 / _scale(robot, lambda each: each.speed_limit_radps[THIGH:].min()))
    tuning.least_swing_s = 0.13 * slowness
    tuning.along_swing_spm = 0.12 * slowness / robot.length_scale
    tuning.climb_swing_spm = 0.31 * slowness / robot.length_scale
    tuning.overlong_swing_spm = 0.4 * slowness / robot.length_scale
    tuning.recovery_swing_s = 0.122 * slowness
    tuning.clearance_m = 0.064 * robot.length_scale
    tuning.moving_ground_clearance_s = 0.2 * robot.time_scale
    tuning.swinging_kg = 0.3 * _scale(robot, lambda each: each.link_mass_kg[CALF:].sum())
    # The delay of the link limits these gains, and it is the same for a robot of any size.
    tuning.swing_radps = 45.0
    tuning.swing_damping_ratio = 0.8
    tuning.stance_damping_per_s = 30.0
    # A rotor's inertia is seldom known well, and feedback that overrates it shakes the leg.
    tuning.rotor_feedback_share = 0.3


def _scale(robot: Robot, measure: Callable[[Robot], float]) -> float:
    """A measure of this robot, over that of the robot on which the gains were tuned."""
    return measure(robot) / measure(_tuned_robot())


@cache
def _tuned_robot() -> Robot:
    return load_robot(TUNED_ROBOT).record()
