"""The force on each foot of a Go2, from its sensor where that can be believed, and else from its joints.

A sensor gives counts of unknown scale, and its zero drifts. The joints' torques need no calibration, but
they answer a touchdown a little later.
"""

import math
from typing import Annotated

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record, Records
from visloco.runtime.records import LegState, Sensors, State
from visloco.runtime.robot.dynamics import gear_torque, leg_torque
from visloco.runtime.robot.kinematics import jacobian
from visloco.runtime.robot.model import GRAVITY_MPS2, Robot
from visloco.runtime.vectors import Vec, clamp, cross, dot, put, vec

FORCE_SMOOTHING_S = 0.006  # Accelerations from the joints' speeds are noisy.
LONGEST_STEP_S = 0.05
MOST_WEIGHTS = 3.0  # Near a singular pose, the torques say little of the force.
LEAST_DETERMINANT_M3 = 1e-4

ZEROING_PHASES = (0.2, 0.6)  # A foot is in the air in this part of its swing.
ZEROING_GAIN = 0.1
ZEROED_TICKS = 30
STUBBED_N = 15.0  # A swinging foot that bears more than this has met something.

DISAGREEMENT_S = 0.2
DISTRUST_N, TRUST_N = 20.0, 10.0  # These bound the mean difference between a sensor and the joints.
STANDING_S = 1.0  # The means from which `visloco calibrate` takes the scale are over this time.


class Foot(Record):
    scale: float  # This is in newtons per count, and zero until it has been calibrated.
    counts: float
    zero_counts: float
    airborne_ticks: int  # So many readings have gone into the zero.
    joint_radps: Annotated[Floats, 3]  # This and the next are of the reading before.
    torque_nm: Annotated[Floats, 3]
    by_joints_n: float
    disagreement_n: float
    trusted: bool
    mean_counts: float
    mean_force_n: float


@kernel
def sense_feet(feet: Records[Foot], sensors: Sensors, step_s: float, robot: Robot) -> None:
    """Set the forces in `sensors`, whose joints and IMU were read `step_s` after the last."""
    step_s = clamp(step_s, 1e-3, LONGEST_STEP_S)
    for leg in range(4):
        foot = feet[leg]
        force_n = _force_by_joints_n(foot, leg, sensors, step_s, robot)
        if math.isfinite(force_n):
            foot.by_joints_n += (force_n - foot.by_joints_n) * step_s / (step_s + FORCE_SMOOTHING_S)
        foot.mean_counts += (foot.counts - foot.mean_counts) * step_s / STANDING_S
        foot.mean_force_n += (foot.by_joints_n - foot.mean_force_n) * step_s / STANDING_S
        by_sensor_n = foot.scale * (foot.counts - foot.zero_counts)
        _judge_sensor(foot, by_sensor_n, step_s)
        sensors.foot_force_n[leg] = by_sensor_n if foot.trusted else foot.by_joints_n


@kernel
def _force_by_joints_n(foot: Foot, leg: int, sensors: Sensors, step_s: float, robot: Robot) -> float:
    """The ground gives whatever torque the leg's motion needs and its motors did not supply."""
    q_rad, dq_radps = vec(sensors.joint_rad[leg]), vec(sensors.joint_radps[leg])
    ddq_radps2 = (dq_radps - vec(foot.joint_radps)) * (1 / step_s)
    motor_nm = (vec(sensors.joint_torque_nm[leg]) + vec(foot.torque_nm)) * 0.5
    put(foot.joint_radps, dq_radps)
    put(foot.torque_nm, vec(sensors.joint_torque_nm[leg]))

    gravity_mps2 = vec(sensors.accel_body_mps2) * -1.0  # This includes the trunk's own acceleration.
    needed_nm = leg_torque(robot, leg, q_rad, dq_radps, ddq_radps2, gravity_mps2)
    ground_nm = needed_nm + gear_torque(robot, dq_radps, ddq_radps2) - motor_nm
    upward_n = dot(_foot_force_n(robot, leg, q_rad, ground_nm), _up_body(sensors.quaternion))
    most_n = MOST_WEIGHTS * robot.mass_kg * GRAVITY_MPS2
    return clamp(upward_n, -most_n, most_n) if math.isfinite(upward_n) else math.nan


@kernel
def _foot_force_n(robot: Robot, leg: int, q_rad: Vec, torque_nm: Vec) -> Vec:
    """Solve the transposed Jacobian by Cramer's rule."""
    hip, thigh, calf = jacobian(robot, leg, q_rad)
    determinant = dot(hip, cross(thigh, calf))
    scaled = (
        cross(thigh, calf) * torque_nm.x + cross(calf, hip) * torque_nm.y + cross(hip, thigh) * torque_nm.z
    )
    return scaled * (determinant / (determinant**2 + LEAST_DETERMINANT_M3**2))


@kernel
def _up_body(quaternion: Floats) -> Vec:
    w, x, y, z = quaternion[0], quaternion[1], quaternion[2], quaternion[3]
    return Vec(2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y))


@kernel
def _judge_sensor(foot: Foot, by_sensor_n: float, step_s: float) -> None:
    """A sensor is believed once it has a scale and a zero, for as long as the joints agree with it."""
    foot.disagreement_n += (
        (abs(by_sensor_n - foot.by_joints_n) - foot.disagreement_n) * step_s / DISAGREEMENT_S
    )
    if foot.scale == 0 or foot.airborne_ticks < ZEROED_TICKS or foot.disagreement_n > DISTRUST_N:
        foot.trusted = False
    elif foot.disagreement_n < TRUST_N and by_sensor_n > DISTRUST_N:  # A dead sensor agrees in the air.
        foot.trusted = True


@kernel
def zero_feet(feet: Records[Foot], state: State) -> None:
    """Each sensor's zero follows what it reads in the air."""
    for leg in range(4):
        foot = feet[leg]
        in_swing = (
            state.leg_state[leg] == LegState.SWING
            and ZEROING_PHASES[0] < state.phase[leg] < ZEROING_PHASES[1]
        )
        if in_swing and foot.by_joints_n < STUBBED_N:
            foot.airborne_ticks += 1
            foot.zero_counts += (foot.counts - foot.zero_counts) * max(1 / foot.airborne_ticks, ZEROING_GAIN)
