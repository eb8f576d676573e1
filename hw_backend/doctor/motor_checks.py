"""The doctor's checks that power the motors of a hanging robot, gently."""

import math

import numpy as np

from visloco.hw_backend.doctor import prompts
from visloco.hw_backend.doctor.findings import Finding, joint_names
from visloco.hw_backend.doctor.robot_under_test import RobotUnderTest
from visloco.runtime.record_types import Floats

# The torques and the gains are for a robot of the reference size.
NUDGES_NM, NUDGE_S = (0.5, 1.0, 2.0, 4.0), 0.04
ANSWER_RADPS = 1.5
CROUCH_RAD = np.tile([0.0, 0.67, -1.3], (4, 1))
STIFFNESS_NMPRAD, DAMPING_NMSPRAD = 20.0, 0.5
EASING_S = 1.5
TROT_PERIOD_S, TROT_S, TROT_LIFT_RAD = 1.0, 4.0, 0.15
TROT_SIGNS = np.array([1, -1, -1, 1])  # Diagonal legs lift together.
LIFT_DIRECTION = (0, 1, -2)  # This turn of the three joints raises a foot straight up.
MAX_TRACKING_RAD = 0.15


def check_torques(robot: RobotUnderTest) -> Finding:
    """Push in open loop and one joint at a time, since feedback through a reversed motor would run away."""
    answers_radps = np.array([[_nudge(robot, leg, joint) for joint in range(3)] for leg in range(4)])
    if (ignoring := np.abs(answers_radps) < ANSWER_RADPS).any():
        most_nm = NUDGES_NM[-1] * robot.model.torque_scale
        advice = "the board may not be in its low-level mode, or the motor is blocked or too hot"
        return Finding("torques", False, f"{joint_names(ignoring)} ignored {most_nm:.2g} N·m; {advice}")
    if (answers_radps < 0).any():
        text = f"{joint_names(answers_radps < 0)} turned against the torque; this board is not supported"
        return Finding("torques", False, text)
    return Finding("torques", True, "all twelve motors push the way that their angles count")


def _nudge(robot: RobotUnderTest, leg: int, joint: int) -> float:
    """Push one way and then the other, so that gravity cancels, and harder until the joint answers."""
    torque_nm, direction = np.zeros((4, 3)), prompts.AWAY_FROM_STOP[joint]
    for nudge_nm in np.multiply(NUDGES_NM, robot.model.torque_scale):
        robot.run(0.1)
        speeds_radps = [robot.sensors.joint_radps[leg, joint]]
        for torque_nm[leg, joint] in (direction * nudge_nm, -direction * nudge_nm):
            robot.run(NUDGE_S, lambda _: torque_nm)
            speeds_radps.append(robot.sensors.joint_radps[leg, joint])
        answer_radps = -direction * float(np.diff(speeds_radps, 2)[0])
        if abs(answer_radps) > ANSWER_RADPS:
            break
    robot.run(0.02)
    return answer_radps


def check_trot(robot: RobotUnderTest) -> Finding:
    def target_rad(time_s: float) -> Floats:
        lift = math.sin(2 * math.pi * time_s / TROT_PERIOD_S) * TROT_SIGNS
        return np.asarray(CROUCH_RAD + TROT_LIFT_RAD * np.outer(np.maximum(lift, 0), LIFT_DIRECTION))

    crouch(robot)
    trot = robot.ticks(TROT_S, lambda time_s: spring_torque_nm(robot, target_rad(time_s)))
    errors_rad = [robot.sensors.joint_rad - target_rad(time_s) for time_s in trot]
    robot.run(0.1)
    rms_rad = np.sqrt(np.mean(np.square(errors_rad), axis=0))
    if (astray := rms_rad > MAX_TRACKING_RAD).any():
        return Finding(
            "trot", False, f"{joint_names(astray)} did not follow; look for what rubs or blocks it"
        )
    return Finding("trot", True, f"every joint follows to {np.degrees(rms_rad.max()):.1f}° RMS")


def spring_torque_nm(robot: RobotUnderTest, target_rad: Floats = CROUCH_RAD) -> Floats:
    error_rad = target_rad - robot.sensors.joint_rad
    return robot.model.torque_scale * (
        STIFFNESS_NMPRAD * error_rad - DAMPING_NMSPRAD * robot.sensors.joint_radps
    )


def crouch(robot: RobotUnderTest) -> None:
    start_rad = robot.mean(robot.sensors.joint_rad, 0.02)
    robot.run(
        EASING_S,
        lambda time_s: spring_torque_nm(robot, start_rad + (CROUCH_RAD - start_rad) * time_s / EASING_S),
    )
