"""What each mode asks of the posture, the steering and the gait clock."""

from visloco.runtime.control.footholds import next_beat_chosen
from visloco.runtime.control.gait import (
    airborne,
    any_airborne,
    beat_due,
    change_gait,
    lift,
    lifts_next,
)
from visloco.runtime.control.posture import STANDING_HEIGHT_M, follow_action
from visloco.runtime.control.sit_down import sit
from visloco.runtime.control.stand_up import HELD_RADPS, hold, off_centre, rest, rise, stand_at
from visloco.runtime.control.steering import exertion, stay, steer, within_gait
from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, floats, layout
from visloco.runtime.records import LegState, Mode
from visloco.runtime.safety.modes import braked
from visloco.runtime.vectors import ZERO, Vec, level, norm, put, vec

CAPTURE_S, CAPTURE_MARGIN_M = 0.2, 0.06
LONGEST_HALT_S = 2.0
STOPPING_MPS = 0.45  # four planted feet can stop the trunk from this speed

MOTION = layout(
    elapsed_s=float,  # in the present mode
    done=bool,
    stepping=bool,
    holding=bool,  # the legs hold `held_rad`, and bear the trunk by that alone if at all
    tucked=bool,
    folding=bool,
    releasing=bool,
    strength=float,  # on every torque, so that the motors take up and let go gently
    slope_rad=float,
    unborne_n=float,  # of the robot's weight, what the feet do not feel
    share_odom_n=floats(4, 3),  # what each leg bore while the trunk last rose or sank
    borne_odom_n=floats(4, 3),  # by each held leg
    request=floats(3),
    held_rad=floats(4, 3),
    resting_rad=floats(4, 3),
)


@kernel
def _stand(memory: AnyRecord) -> None:
    stand_at(memory, STANDING_HEIGHT_M)
    steering = memory.steering
    yaw_rad = steering.yaw_rad
    stay(steering, memory.estimate)
    steer(steering, memory.estimate, ZERO, 0.0, memory.tuning)
    steering.yaw_rad = yaw_rad


@kernel
def _stopping_margin_m(memory: AnyRecord) -> float:
    """How far inside the feet the capture point lies."""
    off, reach = off_centre(memory, CAPTURE_S)
    return min(reach.x - abs(off.x), reach.y - abs(off.y))


@kernel
def _next_beat_seen(memory: AnyRecord) -> bool:
    seen = True
    for leg in range(4):
        seen &= memory.inputs.action.foothold_seen[leg] != 0 or not lifts_next(memory.clock, leg)
    return seen


@kernel
def _must_step(memory: AnyRecord) -> bool:
    """To stop. It goes onto unseen ground only when the other choice is to fall."""
    margin_m = CAPTURE_MARGIN_M if any_airborne(memory.clock) else _stopping_margin_m(memory)
    too_fast = norm(level(vec(memory.steering.command))) > STOPPING_MPS or margin_m < CAPTURE_MARGIN_M
    return (
        memory.modes.since_walk_s < LONGEST_HALT_S and too_fast and (margin_m < 0 or _next_beat_seen(memory))
    )


@kernel
def _give_up_caught_swings(memory: AnyRecord) -> None:
    """A leg that tugs at whatever holds it would pull the trunk over."""
    clock = memory.clock
    for leg in range(4):
        if airborne(clock, leg) and memory.modes.faults & Fault.BLOCKED_LEG.value << leg:
            clock.leg_state[leg] = LegState.STANCE.value
            clock.step_number[leg] += 1


@kernel
def _change_gait_once_slow_enough(memory: AnyRecord, gait: int) -> None:
    if exertion(vec(memory.steering.command), gait) < 1.01:
        change_gait(memory.clock, gait)


@kernel
def _walk(memory: AnyRecord, command: AnyRecord) -> None:
    """To halt, slow down, and take no more steps than it takes to stop."""
    motion, clock, action = memory.motion, memory.clock, memory.inputs.action
    halting = memory.modes.goal != Mode.WALKING
    if not halting:
        speed = command.velocity_heading_mps
        request = within_gait(Vec(speed[0], speed[1], command.yaw_rate_radps), command.gait)
        put(motion.request, within_gait(request, clock.gait))
    steer(memory.steering, memory.estimate, vec(motion.request), action.yaw_rate_offset_radps, memory.tuning)
    if action.number > 0:
        follow_action(memory.posture, action, memory.estimate.step_s)
        clock.swing_scale, clock.dwell_scale = action.swing_scale, action.dwell_scale
    _give_up_caught_swings(memory)

    if not any_airborne(clock) and not halting and clock.gait != command.gait:
        _change_gait_once_slow_enough(memory, command.gait)
    chosen = next_beat_chosen(memory.feet, clock)
    motion.stepping = not halting or (chosen and _must_step(memory))
    motion.done = not motion.stepping and not any_airborne(clock)
    if motion.stepping and beat_due(clock):
        if chosen:
            lift(clock)
        else:
            motion.stepping = False  # or the MPC would unload the feet that are due


@kernel
def move(memory: AnyRecord, command: AnyRecord) -> None:
    motion, mode = memory.motion, memory.modes.mode
    if not motion.holding:
        for leg in range(4):
            put(motion.held_rad[leg], vec(memory.inputs.sensors.joint_rad[leg]))
    motion.holding = motion.stepping = False
    put(motion.request, ZERO)
    if braked(mode) or (mode == Mode.RISING and motion.elapsed_s == 0.0):
        rest(memory)
    if braked(mode):
        return
    if mode == Mode.RISING:
        rise(memory)
    elif mode == Mode.SITTING:
        sit(memory)
    elif memory.watch.lifted:
        hold(memory, HELD_RADPS)
        motion.done = True
    elif mode == Mode.STANDING:
        _stand(memory)
    else:
        _walk(memory, command)
