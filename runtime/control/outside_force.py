"""Estimates the force with which anything but the ground under the feet presses on the robot.

It is a momentum observer. The IMU and the joints' speeds tell how the robot's momentum changes, and the
motors' torques tell how much of that the feet have caused. The rest came from outside.
"""

from typing import Annotated

from visloco.runtime.control.estimate import Body, Estimate
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Integers, Record
from visloco.runtime.records import LegState, Sensors
from visloco.runtime.robot.dynamics import gear_torque, leg_torque
from visloco.runtime.robot.kinematics import HIP_AXIS, is_stretched, jacobian, knee_axis, leg_points
from visloco.runtime.robot.model import CALF, FOOT, GRAVITY_MPS2, HIP, THIGH, Robot
from visloco.runtime.vectors import UP, ZERO, Vec, Z, cross, dot, level, norm, put, rotate, unrotate, vec

SMOOTHING_S = 0.02
LANDING_TICKS = 5
LEAST_DETERMINANT_M3 = 1e-4  # The torques of a leg that is nearly singular tell little of its foot's force.


class OutsideForce(Record):
    force_odom_n: Annotated[Floats, 3]  # Only its level part.
    moment_nm: float  # About the vertical through the trunk.
    support_n: float  # The weight that the legs bear, by their torques.
    # These are the parts of the momentum that the accelerometer does not feel.
    momentum_odom_ns: Annotated[Floats, 3]
    angular_momentum_nms: float


@kernel
def observe_outside_force(
    outside: OutsideForce, estimate: Estimate, sensors: Sensors, leg_state: Integers, body: Body, robot: Robot
) -> None:
    """Take in one new reading."""
    step_s, rotation = estimate.step_s, estimate.rotation
    momentum_ns, angular_nms = _unfelt_momentum(estimate, sensors, body, robot)
    felt_n = rotate(rotation, vec(sensors.accel_body_mps2)) * body.mass_kg
    force_n = felt_n + (momentum_ns - vec(outside.momentum_odom_ns)) * (1 / step_s)
    moment_nm = (angular_nms - outside.angular_momentum_nms) / step_s
    moment_nm += cross(rotate(rotation, vec(body.com_body_m)), felt_n).z
    put(outside.momentum_odom_ns, momentum_ns)
    outside.angular_momentum_nms = angular_nms

    support_n, is_known = 0.0, True
    for leg in range(4):
        if leg_state[leg] != LegState.SWING or estimate.contact[leg]:
            foot_m = rotate(rotation, leg_points(robot, leg, vec(sensors.joint_rad[leg]))[2])
            ground_n = foot_force_odom_n(leg, estimate, sensors, robot)
            force_n, moment_nm = force_n - ground_n, moment_nm - cross(foot_m, ground_n).z
            support_n += ground_n.z
            is_known &= _torques_tell_force(leg, leg_state, estimate, sensors, robot)

    share, smooth_n = min(step_s / (SMOOTHING_S * robot.time_scale), 1.0), vec(outside.force_odom_n)
    outside.support_n += (support_n - outside.support_n) * share
    if is_known:
        put(outside.force_odom_n, smooth_n + (level(force_n) - smooth_n) * share)
        outside.moment_nm += (moment_nm - outside.moment_nm) * share


@kernel
def _torques_tell_force(
    leg: int, leg_state: Integers, estimate: Estimate, sensors: Sensors, robot: Robot
) -> bool:
    """They do not while a leg lands and its rotors stop, or while its knee rests on its stop."""
    is_landing = leg_state[leg] == LegState.LANDING or 0 < estimate.pressed_ticks[leg] < LANDING_TICKS
    return not (is_landing or is_stretched(robot, leg, sensors.joint_rad[leg, CALF]))


@kernel
def foot_force_odom_n(leg: int, estimate: Estimate, sensors: Sensors, robot: Robot) -> Vec:
    """The force on the foot that balances the motors' torques, if the joints do not accelerate."""
    q, dq = vec(sensors.joint_rad[leg]), vec(sensors.joint_radps[leg])
    gravity = unrotate(estimate.rotation, UP * -GRAVITY_MPS2)
    own_nm = leg_torque(robot, leg, q, dq, ZERO, gravity) + gear_torque(robot, dq, ZERO)
    borne_nm = own_nm - vec(sensors.joint_torque_nm[leg])
    hip, thigh, calf = jacobian(robot, leg, q)
    determinant_m3 = dot(hip, cross(thigh, calf))
    if abs(determinant_m3) < LEAST_DETERMINANT_M3 * robot.length_scale**3:
        return ZERO
    cramer = cross(thigh, calf) * borne_nm.x + cross(calf, hip) * borne_nm.y + cross(hip, thigh) * borne_nm.z
    return rotate(estimate.rotation, cramer * (1 / determinant_m3))


@kernel
def _unfelt_momentum(estimate: Estimate, sensors: Sensors, body: Body, robot: Robot) -> tuple[Vec, float]:
    """The momentum of the turning body and the moving legs, and their angular momentum about the vertical."""
    spin = vec(estimate.spin_body_radps)
    momentum = cross(spin, vec(body.com_body_m)) * body.mass_kg
    angular = UP * (spin.z / body.inverse_inertia_body[Z, Z])
    for leg in range(4):
        q, dq = vec(sensors.joint_rad[leg]), vec(sensors.joint_radps[leg])
        thigh, knee, foot = leg_points(robot, leg, q)
        for link, start, end in ((THIGH, thigh, knee), (CALF, knee, foot), (FOOT, foot, foot)):
            along = abs(robot.link_com_m[leg, link, Z]) / max(norm(end - start), robot.foot_radius_m)
            centre = start + (end - start) * along
            moving = cross(HIP_AXIS, centre - vec(robot.hip_body_m[leg])) * dq[HIP]
            moving = moving + cross(knee_axis(q), centre - thigh) * dq[THIGH]
            if link != THIGH:
                moving = moving + cross(knee_axis(q), centre - knee) * dq[CALF]
            momentum = momentum + moving * robot.link_mass_kg[link]
            angular = angular + cross(centre, moving) * robot.link_mass_kg[link]
    return rotate(estimate.rotation, momentum), rotate(estimate.rotation, angular).z
