"""Walking: following the command, deciding when to lift the next legs, and coming to a halt."""

from visloco.runtime.control.estimate import Body, Estimate, centre_of_mass, velocity
from visloco.runtime.control.footholds import Footholds, next_beat_chosen
from visloco.runtime.control.gait import (
    GaitClock,
    airborne,
    any_airborne,
    beat_due,
    change_gait,
    lift,
    lifts_next,
)
from visloco.runtime.control.motion import Motion
from visloco.runtime.control.steering import Steering, share_of_top_speed, within_gait
from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.records import GAITS, TROT, Action, Command, LegState
from visloco.runtime.robot.lying import support_margin_m
from visloco.runtime.robot.model import Robot
from visloco.runtime.safety.modes import Modes, leg_has_fault
from visloco.runtime.vectors import Vec, X, Y, level, norm, turn_z, vec

CAPTURE_S = 0.2  # The capture point is where the centre of mass would be after this long.
CAPTURE_MARGIN_M = 0.05
STOPPING_MPS = 0.45  # Four planted feet can stop the trunk from this speed.
LONGEST_HALT_S = 2.0
STEADY_MPS = 0.15  # With a greater error of velocity, the robot does not leave the trot.
# A pace or a walk starts from this share of its top speed at most, or its last leg would run out of reach.
STARTING_SHARE, ROUNDING = 0.5, 1.01


@kernel
def gait_to_use(command: Command, action: Action) -> int:
    """The commanded gait, or the trot if the choice is the robot's or the guard has ruled that gait out."""
    is_named = command.gait < len(GAITS)
    return command.gait if is_named and not action.gait_ruled_out[command.gait] else TROT


@kernel
def requested(command: Command, gait: int, clock: GaitClock, robot: Robot) -> Vec:
    """The command, slowed to what both the present gait and the coming one can do."""
    velocity = command.velocity_heading_mps
    request = Vec(velocity[X], velocity[Y], command.yaw_rate_radps)
    share = STARTING_SHARE if gait != clock.gait and gait != TROT else 1.0
    return within_gait(within_gait(request * (1 / share), gait, robot) * share, clock.gait, robot)


@kernel
def give_up_blocked_swings(clock: GaitClock, modes: Modes) -> None:
    """A leg that kept tugging at whatever holds it would pull the trunk over."""
    for leg in range(4):
        if airborne(clock, leg) and leg_has_fault(modes, leg, Fault.BLOCKED_LEG.value):
            clock.leg_state[leg] = LegState.STANCE.value
            clock.step_number[leg] += 1


@kernel
def change_gait_when_ready(clock: GaitClock, gait: int, steering: Steering, robot: Robot) -> None:
    """The gait changes between two beats, once the robot is slow enough for the new one.

    A front leg must be due. Otherwise its pair would take a leg that has only just landed.
    """
    if clock.gait == gait or any_airborne(clock) or not (lifts_next(clock, 0) or lifts_next(clock, 1)):
        return
    error_mps = norm(vec(steering.smooth_odom_mps) - turn_z(level(vec(steering.command)), steering.yaw_rad))
    if gait != TROT and error_mps > STEADY_MPS * robot.speed_scale:
        return
    if gait == TROT or share_of_top_speed(vec(steering.command), gait, robot) < STARTING_SHARE * ROUNDING:
        change_gait(clock, gait)


@kernel
def needs_step_to_stop(
    clock: GaitClock,
    steering: Steering,
    estimate: Estimate,
    modes: Modes,
    action: Action,
    body: Body,
    robot: Robot,
) -> bool:
    """Whether the robot needs another step before it can stop.

    It steps onto unseen ground only when the other choice is to fall.
    """
    if modes.since_walk_s >= LONGEST_HALT_S:
        return False
    if not any_airborne(clock):
        margin_m = _capture_margin_m(estimate, body, robot)
        if margin_m < 0:
            return True
        if margin_m < CAPTURE_MARGIN_M * robot.length_scale:
            return _next_beat_seen(clock, action)
    too_fast = norm(level(vec(steering.command))) > STOPPING_MPS * robot.speed_scale
    return too_fast and _next_beat_seen(clock, action)


@kernel
def _capture_margin_m(estimate: Estimate, body: Body, robot: Robot) -> float:
    """How far inside the feet the capture point lies."""
    capture_odom_m = centre_of_mass(estimate, body) + velocity(estimate) * (CAPTURE_S * robot.time_scale)
    return support_margin_m(estimate.foot_odom_m, capture_odom_m, 0.0)


@kernel
def is_toppling(estimate: Estimate, body: Body, robot: Robot) -> bool:
    """Whether planted feet can no longer stop the trunk."""
    return _capture_margin_m(estimate, body, robot) < 0


@kernel
def _next_beat_seen(clock: GaitClock, action: Action) -> bool:
    for leg in range(4):  # noqa: SIM110
        if lifts_next(clock, leg) and not action.foothold_seen[leg]:
            return False
    return True


@kernel
def has_somewhere_to_step(
    clock: GaitClock, footholds: Footholds, action: Action, estimate: Estimate, body: Body, robot: Robot
) -> bool:
    """Whether the legs that lift next have footholds. Unseen ground will do only to avoid a fall."""
    if not next_beat_chosen(footholds, clock):
        return False
    return _next_beat_seen(clock, action) or clock.push_recovery > 0 or is_toppling(estimate, body, robot)


@kernel
def step_on(motion: Motion, clock: GaitClock, can_step: bool) -> None:
    """Lift the next legs when they are due, but not before the policy has given them somewhere to go."""
    if not beat_due(clock):
        return
    if can_step:
        lift(clock)
    else:
        motion.stepping = False  # Otherwise the MPC would unload the feet that are due.
