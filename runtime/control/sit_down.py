"""Lying down. The trunk sinks to its resting place on planted feet, and then the motors let go."""

from visloco.runtime.control.crouch import feet_astray, hold_pose, plant, present_pose, set_lying
from visloco.runtime.control.estimate import Body, Estimate, position
from visloco.runtime.control.fold_downhill import fold_legs, keep_upright
from visloco.runtime.control.motion import Motion
from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.records import Action, Mode, Rest
from visloco.runtime.robot.lying import Pose, belly_below_m, pose_of_feet, to_odom
from visloco.runtime.robot.model import Robot
from visloco.runtime.safety.inputs import MAX_ACTION_AGE_S
from visloco.runtime.safety.modes import Modes
from visloco.runtime.vectors import PITCH, YAW, Vec, level, norm, put, vec

SETTLING_S, SINKING_S, UNLOADING_S, RELEASE_S = 0.4, 2.4, 0.7, 0.5
FEET_BEHIND_M = 0.1  # With the belly on a floor, a foot must be this far behind its hip for the leg to fit.
FARTHEST_REST_M, LARGEST_TURN_RAD = 0.7, 0.9
MOVING_GROUND_MPS = 0.03
LONGEST_FOLD_S = 3.5
LOW_M = 0.17
SEEKING_MPS = 0.25
STEEP_RAD = 0.25
NOSING_MPRAD = 0.1  # On a stair, the edges lie above the plane of the feet, and the calves need more room.
SLID_M, DRAGGED_M, TILTED_RAD = 0.05, 0.07, 0.06
BELLY_CLEAR, BELLY_NEAR = 0.3, 0.5  # Before the first progress, only a person can have taken the weight.
COMING_TO_REST_S = 1.5


@kernel
def _judgement(action: Action, estimate: Estimate, robot: Robot) -> int:
    """What the policy stage has found of the resting place, if that is fresh and makes sense."""
    fresh = abs(estimate.time_s - action.time_s) < MAX_ACTION_AGE_S
    near = norm(vec(action.rest_odom_m) - position(estimate)) < FARTHEST_REST_M * robot.length_scale
    alike = norm(vec(action.rest_rpy_rad) - vec(estimate.rpy_rad)) < LARGEST_TURN_RAD
    return action.rest if fresh and near and alike else Rest.UNKNOWN.value


@kernel
def sitting_faults(motion: Motion, modes: Modes, action: Action, estimate: Estimate, robot: Robot) -> int:
    """The faults that bar a sit here, or that end a rise. Where steps would not help, it forbids them."""
    if modes.mode == Mode.RISING and motion.unsteady:
        return Fault.UNSTEADY_RISE.value
    if modes.mode != Mode.STANDING or motion.holding or not motion.done:
        return 0
    judgement = _judgement(action, estimate, robot)
    if modes.must_sit:
        # Only on the way down a stair is it more dangerous to lie down than to step on.
        would_topple = estimate.rpy_rad[PITCH] > STEEP_RAD and judgement > Rest.SAFE
        return Fault.NO_RESTING_PLACE.value if would_topple else 0
    blind_on_slope = judgement == Rest.UNKNOWN and abs(estimate.rpy_rad[PITCH]) > STEEP_RAD
    if estimate.ground_speed_mps > MOVING_GROUND_MPS or judgement == Rest.HOPELESS or blind_on_slope:
        modes.seeking_left_s = 0.0
        return Fault.NO_RESTING_PLACE.value
    return Fault.NO_RESTING_PLACE.value if judgement == Rest.UNSAFE else 0


@kernel
def has_been_moved(
    motion: Motion, mode: int, faults: int, lifted: bool, estimate: Estimate, robot: Robot
) -> bool:
    """Whether the robot may no longer be where its odometry says."""
    crouch = motion.crouch
    if not crouch.planted:
        return motion.folding or faults & (Fault.LIFTED.value | Fault.NOT_STILL.value) != 0
    if mode == Mode.SITTING:
        return lifted and crouch.progress < BELLY_CLEAR
    if mode != Mode.PASSIVE:
        return mode == Mode.FAULT
    if motion.elapsed_s < COMING_TO_REST_S:
        put(crouch.lying_rpy_rad, vec(estimate.rpy_rad))
    elif (
        faults & Fault.NOT_STILL.value or norm(vec(estimate.rpy_rad) - vec(crouch.lying_rpy_rad)) > TILTED_RAD
    ):
        return True
    # A trunk that slides drags its braked legs along, so it has gone further than they show.
    slid = norm(level(position(estimate) - vec(crouch.lying_odom_m))) > SLID_M * robot.length_scale
    return slid or feet_astray(crouch, estimate, DRAGGED_M * robot.length_scale) > 1


@kernel
def _resting_pose(action: Action, estimate: Estimate, robot: Robot) -> Pose:
    """With no word from the map, the ground is taken to be the plane of the feet."""
    if _judgement(action, estimate, robot) != Rest.UNKNOWN:
        return Pose(vec(action.rest_odom_m), vec(action.rest_rpy_rad))
    feet = pose_of_feet(estimate.foot_odom_m, estimate.rpy_rad[YAW])
    nosing_m = NOSING_MPRAD * robot.length_scale * feet.rpy_rad.y
    ahead_m = FEET_BEHIND_M * robot.length_scale + max(nosing_m, 0.0)
    above_m = Vec(ahead_m, 0.0, belly_below_m(robot) - robot.foot_radius_m + abs(nosing_m))
    return Pose(to_odom(feet, above_m), feet.rpy_rad)


@kernel
def sit(motion: Motion, estimate: Estimate, action: Action, lifted: bool, body: Body, robot: Robot) -> None:
    motion.holding = True
    if not (motion.crouch.planted or motion.folding or motion.releasing):
        _begin(motion, estimate, action, lifted, robot)
    if motion.crouch.planted:
        _sink(motion, estimate, lifted, body, robot)
    elif motion.folding:
        keep_upright(motion, estimate, body, robot)
        if motion.releasing:
            _let_go(motion, estimate.step_s / (UNLOADING_S + RELEASE_S))
        else:
            motion.releasing = not fold_legs(motion, estimate, robot) or motion.elapsed_s > LONGEST_FOLD_S
    else:
        _let_go(motion, estimate.step_s / RELEASE_S)


@kernel
def _begin(motion: Motion, estimate: Estimate, action: Action, lifted: bool, robot: Robot) -> None:
    crouch, pose = motion.crouch, present_pose(estimate)
    if lifted or not motion.tucked:
        motion.releasing = True
        return
    plant(crouch, estimate, pose)
    crouch.progress, crouch.bearing = 0.0, 1.0
    set_lying(crouch, _resting_pose(action, estimate, robot))
    feet = pose_of_feet(estimate.foot_odom_m, estimate.rpy_rad[YAW])
    if pose.position_m.z - feet.position_m.z < LOW_M * robot.length_scale:
        set_lying(crouch, pose)  # A robot that has hardly risen has only to unload its legs.
        crouch.progress = 1.0
    elif estimate.rpy_rad[PITCH] > STEEP_RAD and _judgement(action, estimate, robot) != Rest.SAFE:
        crouch.planted, motion.folding = False, True


@kernel
def _sink(motion: Motion, estimate: Estimate, lifted: bool, body: Body, robot: Robot) -> None:
    crouch, step_s = motion.crouch, estimate.step_s
    if crouch.progress == 1.0 or (lifted and crouch.progress > BELLY_NEAR):
        motion.releasing = True
    if motion.releasing:
        crouch.bearing = max(crouch.bearing - step_s / UNLOADING_S, 0.0)
    else:
        crouch.progress = min(crouch.progress + step_s / SINKING_S, 1.0)
    hold_pose(crouch, motion.held_rad, motion.held_load_odom_n, estimate, body, robot)
    if crouch.bearing == 0.0:
        _let_go(motion, step_s / RELEASE_S)


@kernel
def _let_go(motion: Motion, share: float) -> None:
    motion.strength = max(motion.strength - share, 0.0)
    motion.done = motion.strength == 0.0
