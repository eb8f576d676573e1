"""What each mode asks of the posture, the steering and the gait clock."""

from visloco.runtime.control.clock import any_airborne, beat_due, change_gait, lift, plant_all, wait
from visloco.runtime.control.estimator import position
from visloco.runtime.control.footholds import next_beat_chosen
from visloco.runtime.control.posture import LYING_HEIGHT_M, STANDING_HEIGHT_M, ease_posture, follow_action
from visloco.runtime.control.steering import stay, steer
from visloco.runtime.jit import kernel
from visloco.runtime.records import Record, floats, layout
from visloco.runtime.robot.kinematics import joint_angles, leg_points
from visloco.runtime.robot.laikago import HIP_BODY_M, SIDE, THIGH_OFFSET_M
from visloco.runtime.vectors import ZERO, Vec, clamp, level, norm, put, vec

TUCK_S = 0.5
RELEASE_S = 0.5
TUCKED_WITHIN_M = (0.2, 0.06)  # a foot this near its place under the hip stays where it is
STOPPING_MPS = 0.45  # four planted feet can stop the trunk from this speed

MOTION = layout(
    elapsed_s=float,  # in the present mode
    done=bool,
    stepping=bool,
    tucking=bool,
    strength=float,  # on every torque, so that the motors take up and let go gently
    resting_rad=floats(4, 3),
)


@kernel
def tuck_pose(motion: Record, leg: int) -> Vec:
    """On the way from wherever the leg lay to a foot that can bear the trunk."""
    resting = vec(motion.resting_rad[leg])
    under = vec(HIP_BODY_M[leg]) + Vec(0.0, SIDE[leg] * THIGH_OFFSET_M, 0.0)
    away = leg_points(leg, resting)[2] - under
    fore_m, side_m = TUCKED_WITHIN_M
    away = Vec(
        clamp(away.x, -fore_m, fore_m), clamp(away.y, -side_m, side_m), min(away.z, -LYING_HEIGHT_M / 2)
    )
    share = min(motion.elapsed_s / TUCK_S, 1.0)
    return resting + (joint_angles(leg, under + away) - resting) * (share * share * (3 - 2 * share))


@kernel
def rest(memory: Record, sensors: Record) -> None:
    """Braked: keep everything ready to rise from the pose that the robot is in."""
    motion, estimate, posture = memory.motion, memory.estimate, memory.posture
    plant_all(memory.clock)
    stay(memory.steering, estimate)
    posture.height_m = position(estimate).z
    for leg in range(4):
        posture.height_m -= estimate.foot_odom_m[leg, 2] / 4
        put(motion.resting_rad[leg], vec(sensors.joint_rad[leg]))
    posture.roll_rad = posture.pitch_offset_rad = motion.strength = 0.0
    motion.stepping = False


@kernel
def _stand_at(memory: Record, height_m: float) -> None:
    ease_posture(memory.posture, height_m, 0.0, 0.0, memory.estimate.step_s)
    put(memory.posture.velocity_offset_heading_mps, ZERO)
    wait(memory.clock)
    memory.motion.stepping = False


@kernel
def rise(memory: Record) -> None:
    motion = memory.motion
    motion.tucking = motion.elapsed_s < TUCK_S
    motion.strength = min(motion.elapsed_s / TUCK_S, 1.0)
    _stand_at(memory, memory.posture.height_m if motion.tucking else STANDING_HEIGHT_M)
    if motion.tucking:
        plant_all(memory.clock)
    motion.done = not motion.tucking and memory.posture.height_m == STANDING_HEIGHT_M


@kernel
def stand(memory: Record) -> None:
    _stand_at(memory, STANDING_HEIGHT_M)
    steering = memory.steering
    yaw_rad = steering.yaw_rad
    stay(steering, memory.estimate)
    steer(steering, memory.estimate, ZERO, 0.0, memory.tuning)
    steering.yaw_rad = yaw_rad


@kernel
def sit(memory: Record) -> None:
    motion = memory.motion
    _stand_at(memory, min(LYING_HEIGHT_M, memory.posture.height_m))
    if memory.posture.height_m <= LYING_HEIGHT_M:
        motion.strength = max(motion.strength - memory.estimate.step_s / RELEASE_S, 0.0)
    motion.done = motion.strength == 0.0


@kernel
def walk(memory: Record, action: Record, command: Record, halting: bool) -> None:
    """When `halting`, slow down, and take no more steps than it takes to stop."""
    motion, clock, steering, estimate = memory.motion, memory.clock, memory.steering, memory.estimate
    speed = command.velocity_heading_mps
    wanted = ZERO if halting else Vec(speed[0], speed[1], command.yaw_rate_radps)
    steer(steering, estimate, wanted, action.yaw_rate_offset_radps, memory.tuning)
    follow_action(memory.posture, action, estimate.step_s)
    clock.swing_scale, clock.dwell_scale = action.swing_scale, action.dwell_scale

    if not any_airborne(clock) and not halting and clock.gait != command.gait:
        change_gait(clock, command.gait)
    too_fast = norm(level(vec(steering.command))) > STOPPING_MPS
    motion.stepping = not halting or too_fast
    if motion.stepping and beat_due(clock) and next_beat_chosen(memory.feet, clock):
        lift(clock)
    motion.done = not motion.stepping and not any_airborne(clock)
