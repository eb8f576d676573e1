"""The second part of a tick: what the present mode asks of the posture, the steering and the gait clock."""

from visloco.runtime.control.estimate import Estimate, position
from visloco.runtime.control.footholds import next_beat_chosen, time_next_beat, update_footholds
from visloco.runtime.control.gait import (
    GaitClock,
    advance,
    any_airborne,
    plant_all,
    postpone_beat,
    repeat_lost_step,
    set_tempo,
)
from visloco.runtime.control.looking import request_while_looking
from visloco.runtime.control.memory import Memory
from visloco.runtime.control.motion import Motion
from visloco.runtime.control.posture import Posture, follow_action, height_to_hold_m, stand_at
from visloco.runtime.control.sit_down import SEEKING_MPS, SETTLING_S, sit
from visloco.runtime.control.stand_up import hang, rest, rise
from visloco.runtime.control.steering import Steering, restart_path, steer
from visloco.runtime.control.tuning import Tuning
from visloco.runtime.control.walking import (
    change_gait_when_ready,
    gait_to_use,
    give_up_blocked_swings,
    has_somewhere_to_step,
    needs_step_to_stop,
    requested,
    step_on,
)
from visloco.runtime.jit import kernel
from visloco.runtime.records import TROT, Command, Mode, Rest, Sensors
from visloco.runtime.robot.kinematics import standing_height_m
from visloco.runtime.robot.model import Robot
from visloco.runtime.safety.modes import braked
from visloco.runtime.vectors import ZERO, Vec, Z, put, vec


@kernel
def move(memory: Memory, command: Command) -> None:
    motion, clock, steering, posture = memory.motion, memory.clock, memory.steering, memory.posture
    estimate, sensors, state, modes = memory.estimate, memory.inputs.sensors, memory.state, memory.modes
    footholds, action = memory.footholds, memory.inputs.action
    body, robot, tuning = memory.body, memory.robot, memory.tuning
    mode, lifted, step_s = modes.mode, memory.monitor.lifted, estimate.step_s

    advance(clock, estimate.contact, state.ground_force_odom_n, step_s, robot)
    _begin_tick(motion, sensors)

    if braked(mode):
        rest(motion, sensors, estimate)
    elif mode == Mode.RISING:
        rise(motion, posture, estimate, sensors, lifted, body, robot)
    elif mode == Mode.SITTING:
        sit(motion, estimate, action, lifted, body, robot)
    elif lifted:
        hang(motion, step_s, robot)
        motion.done = True
    elif mode == Mode.STANDING:
        stand_at(posture, height_to_hold_m(standing_height_m(robot), command, action, robot), step_s, robot)
        _hold_heading(steering, estimate, robot, tuning)
        motion.done = motion.elapsed_s >= SETTLING_S
    else:
        is_seeking = modes.seeks_rest and action.rest != Rest.SAFE
        halting = modes.goal != Mode.WALKING and not is_seeking
        gait = gait_to_use(command, action)
        if is_seeking:
            gait, request = TROT, Vec(SEEKING_MPS * robot.speed_scale, 0.0, 0.0)
        else:
            request = requested(command, gait, clock, robot)
            request = request_while_looking(memory.look, request, steering, modes)
        obeying = not (halting or memory.reflexes.faults)
        request = request if obeying else vec(memory.reflexes.retreat)
        put(motion.request, request if obeying else ZERO)
        steering.slowdown = action.slowdown if obeying else 0.0
        steer(steering, estimate, request, action.yaw_rate_offset_radps, clock.gait, robot, tuning)
        if action.number > 0:
            follow_action(posture, action, command, step_s, robot)
            set_tempo(clock, action.swing_scale, action.dwell_scale, robot)
        give_up_blocked_swings(clock, modes)
        repeat_lost_step(clock)
        if halting:
            needs_step = needs_step_to_stop(clock, steering, estimate, modes, action, body, robot)
            motion.stepping = needs_step and next_beat_chosen(footholds, clock)
        else:
            change_gait_when_ready(clock, gait, steering, robot)
            motion.stepping = True
        motion.done = not motion.stepping and not any_airborne(clock)
        if motion.stepping:
            step_on(motion, clock, has_somewhere_to_step(clock, footholds, action, estimate, body, robot))

    if braked(mode) or motion.holding:
        _adopt_pose(clock, steering, posture, estimate)
    if mode != Mode.WALKING or lifted:
        postpone_beat(clock)
    update_footholds(footholds, clock, estimate, steering, action, body, robot, tuning)
    time_next_beat(clock, footholds, steering, robot, tuning)


@kernel
def _begin_tick(motion: Motion, sensors: Sensors) -> None:
    """Each mode sets what it needs anew. A hold that begins on this tick starts from the measured pose."""
    if not motion.holding:
        for leg in range(4):
            put(motion.held_rad[leg], vec(sensors.joint_rad[leg]))
            put(motion.held_load_odom_n[leg], ZERO)
    motion.holding = motion.stepping = False
    put(motion.request, ZERO)


@kernel
def _hold_heading(steering: Steering, estimate: Estimate, robot: Robot, tuning: Tuning) -> None:
    """The feet fix the trunk's position, so the steering holds only its heading."""
    yaw_rad = steering.yaw_rad
    restart_path(steering, estimate)
    steer(steering, estimate, ZERO, 0.0, TROT, robot, tuning)
    steering.yaw_rad = yaw_rad


@kernel
def _adopt_pose(clock: GaitClock, steering: Steering, posture: Posture, estimate: Estimate) -> None:
    """While the MPC is idle, keep it ready to take over from the pose that the robot is in."""
    plant_all(clock)
    restart_path(steering, estimate)
    put(steering.smooth_odom_mps, ZERO)
    put(posture.velocity_offset_heading_mps, ZERO)
    posture.height_m = position(estimate).z
    for leg in range(4):
        posture.height_m -= estimate.foot_odom_m[leg, Z] / 4
    posture.roll_rad = posture.pitch_offset_rad = posture.climb_mps = 0.0
