"""The torques that move a leg, and the whole robot as one rigid body."""

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.kinematics import HIP_AXIS, jacobian, knee_axis, leg_points
from visloco.runtime.robot.model import CALF, FOOT, HIP, THIGH, Robot
from visloco.runtime.vectors import ZERO, Vec, clamp, cross, dot, rotate, turn_x, turn_y, vec

STANDING_RAD = Vec(0.0, 0.75, -1.5)
FULL_FRICTION_RADPS = 0.5  # Below this speed, a joint's dry friction is taken to fade to nothing.


@kernel
def _link_frames(
    robot: Robot, leg: int, q_rad: Vec
) -> tuple[tuple[Vec, Vec, Vec, Vec], tuple[float, float, float, float]]:
    """The origin and the pitch of hip, thigh, calf and foot. All four roll with the hip joint."""
    thigh, knee, foot = leg_points(robot, leg, q_rad)
    calf_rad = q_rad.y + q_rad.z
    return (vec(robot.hip_body_m[leg]), thigh, knee, foot), (0.0, q_rad.y, calf_rad, calf_rad)


@kernel
def _to_body(v_link: Vec, roll_rad: float, pitch_rad: float) -> Vec:
    return turn_x(turn_y(v_link, pitch_rad), roll_rad)


@kernel
def _times_inertia(robot: Robot, leg: int, link: int, roll_rad: float, pitch_rad: float, v_body: Vec) -> Vec:
    v_link = turn_y(turn_x(v_body, -roll_rad), -pitch_rad)
    return _to_body(rotate(robot.link_inertia_kgm2[leg, link], v_link), roll_rad, pitch_rad)


@kernel
def _relative_acceleration(spin: Vec, spin_rate: Vec, arm: Vec) -> Vec:
    """The acceleration of the far end of `arm`, less that of its near end."""
    return cross(spin_rate, arm) + cross(spin, cross(spin, arm))


@kernel
def leg_torque(
    robot: Robot, leg: int, q_rad: Vec, dq_radps: Vec, ddq_radps2: Vec, gravity_body_mps2: Vec
) -> Vec:
    """The torques that move a free leg on a trunk that does not turn, by the Newton-Euler method."""
    origins, pitches = _link_frames(robot, leg, q_rad)
    axes = (HIP_AXIS, knee_axis(q_rad), knee_axis(q_rad))
    spin, spin_rate, acceleration = ZERO, ZERO, gravity_body_mps2 * -1.0
    hip_nm = thigh_nm = calf_nm = 0.0
    for link in range(4):
        if link > HIP:
            acceleration = acceleration + _relative_acceleration(
                spin, spin_rate, origins[link] - origins[link - 1]
            )
        if link < FOOT:
            spin_rate = spin_rate + axes[link] * ddq_radps2[link] + cross(spin, axes[link]) * dq_radps[link]
            spin = spin + axes[link] * dq_radps[link]
        arm = _to_body(vec(robot.link_com_m[leg, link]), q_rad.x, pitches[link])
        force = (acceleration + _relative_acceleration(spin, spin_rate, arm)) * robot.link_mass_kg[link]
        momentum = _times_inertia(robot, leg, link, q_rad.x, pitches[link], spin)
        moment = _times_inertia(robot, leg, link, q_rad.x, pitches[link], spin_rate) + cross(spin, momentum)
        centre = origins[link] + arm
        hip_nm += dot(axes[HIP], moment + cross(centre - origins[HIP], force))
        if link >= THIGH:
            thigh_nm += dot(axes[THIGH], moment + cross(centre - origins[THIGH], force))
        if link >= CALF:
            calf_nm += dot(axes[CALF], moment + cross(centre - origins[CALF], force))
    return Vec(hip_nm, thigh_nm, calf_nm)


@kernel
def gear_torque(robot: Robot, dq_radps: Vec, ddq_radps2: Vec) -> Vec:
    """The torques that the rotors' inertia and the gears' friction take before any reaches the leg."""
    return Vec(
        _gear_torque_nm(robot, HIP, dq_radps.x, ddq_radps2.x),
        _gear_torque_nm(robot, THIGH, dq_radps.y, ddq_radps2.y),
        _gear_torque_nm(robot, CALF, dq_radps.z, ddq_radps2.z),
    )


@kernel
def _gear_torque_nm(robot: Robot, joint: int, dq_radps: float, ddq_radps2: float) -> float:
    return float(
        robot.rotor_inertia_kgm2[joint] * ddq_radps2
        + robot.joint_damping_nmsprad[joint] * dq_radps
        + robot.joint_friction_nm[joint] * clamp(dq_radps / FULL_FRICTION_RADPS, -1.0, 1.0)
    )


@kernel
def pushing_torque(robot: Robot, leg: int, q_rad: Vec, ground_force_body_n: Vec) -> Vec:
    """The torques with which the leg bears a force that the ground exerts on its foot."""
    columns, force = jacobian(robot, leg, q_rad), ground_force_body_n * -1.0
    return Vec(dot(columns[HIP], force), dot(columns[THIGH], force), dot(columns[CALF], force))


def rigid_body(
    robot: Robot, payload_kg: float, payload_body_m: tuple[float, float, float]
) -> tuple[float, Floats, Floats]:
    """The mass of the standing robot with its payload, its centre of mass, and its inertia about that."""
    masses, centres = [robot.trunk_mass_kg, payload_kg], [robot.trunk_com_m, payload_body_m]
    inertia = robot.trunk_inertia_kgm2
    for leg in range(4):
        for link, (origin, pitch_rad) in enumerate(zip(*_link_frames(robot, leg, STANDING_RAD), strict=True)):
            axes = np.array([_to_body(Vec(*axis), 0.0, pitch_rad) for axis in np.eye(3)]).T
            masses.append(robot.link_mass_kg[link])
            centres.append(np.array(origin) + axes @ robot.link_com_m[leg, link])
            inertia = inertia + axes @ robot.link_inertia_kgm2[leg, link] @ axes.T
    com = np.average(np.array(centres), axis=0, weights=masses)
    arms = np.array(centres) - com
    spread = (arms.T * masses) @ arms
    return sum(masses), com, inertia + np.trace(spread) * np.eye(3) - spread
