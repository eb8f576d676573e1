"""The doctor's checks of joint order, signs and zeros, which the operator does with the legs limp."""

from collections.abc import Iterator

import numpy as np

from visloco.hw_backend.doctor import prompts
from visloco.hw_backend.doctor.findings import Finding, joint_names
from visloco.hw_backend.doctor.prompts import AWAY_FROM_STOP
from visloco.hw_backend.doctor.robot_under_test import RobotUnderTest, limp
from visloco.runtime.record_types import Floats
from visloco.runtime.records import CONTROL_PERIOD_S
from visloco.runtime.robot.model import HIP

MOVED_RAD, RETURNED_RAD = 0.3, 0.12
SETTLING_S = 0.5  # An Enter that comes sooner than this was pressed for something else.
SPEED_RATIOS = (0.5, 2.0)  # A joint's summed speed must match its change of angle to within these.
# Walking tolerates this much. It is 14 mm at the foot, which a plumb line shows clearly.
MAX_ZERO_ERROR_RAD = 0.03


def check_joints(robot: RobotUnderTest) -> Iterator[Finding]:
    signs, zero_errors_rad = np.zeros((4, 3), int), np.zeros((4, 3))
    for prompt in prompts.MOVES:
        if prompt.axis == HIP and prompt.leg is not None:
            zero_errors_rad[prompt.leg] = _measure_zero_errors_rad(robot, prompt.leg)
        asked = np.zeros((4, 3), bool)
        asked[prompt.leg, prompt.axis] = True
        moved_rad, summed_rad = _watch_move(robot, prompt)
        answered = np.abs(moved_rad) == np.abs(moved_rad).max()
        if not answered[asked]:
            text = f"{joint_names(answered)} moved, not {joint_names(asked)}; steady the others and try again"
            yield Finding("joint signs", False, f"{text}, and if it recurs check the motors' cables")
            return
        if not SPEED_RATIOS[0] < summed_rad[asked] / moved_rad[asked] < SPEED_RATIOS[1]:
            text = f"the speed of {joint_names(asked)} does not match its angle; this board is not supported"
            yield Finding("joint signs", False, text)
            return
        signs[asked] = np.sign(moved_rad[asked]) * AWAY_FROM_STOP[prompt.axis]
    robot.ask(prompts.NONE)
    if (signs < 0).any():
        fix = robot.joint_sign_advice(signs)
        yield Finding("joint signs", False, f"{joint_names(signs < 0)} reversed; {fix}")
        return
    yield Finding("joint signs", True, "all twelve move as asked")
    yield _judge_zeros(robot, zero_errors_rad)


def _measure_zero_errors_rad(robot: RobotUnderTest, leg: int) -> Floats:
    """Return what must be added to a leg's angles for it to read as plumb while it is held so."""
    for time_s in robot.until(prompts.STRAIGHTENINGS[leg], limp):
        if robot.operator.is_ready() and time_s > SETTLING_S:
            break
    plumb_rad = prompts.plumb_pose_rad(robot.model, robot.up_body(limp))
    return np.asarray(plumb_rad[leg] - robot.mean(robot.sensors.joint_rad[leg], 0.2, limp))


def _watch_move(robot: RobotUnderTest, prompt: prompts.Prompt) -> tuple[Floats, Floats]:
    """Return how far each joint has gone once one has clearly moved, by its angle and by its speed."""
    sensors = robot.sensors
    start_rad = robot.mean(robot.sensors.joint_rad, 0.2, limp)
    summed_rad = np.zeros((4, 3))
    for _ in robot.until(prompt, limp):
        moved_rad = sensors.joint_rad - start_rad
        summed_rad += sensors.joint_radps * CONTROL_PERIOD_S
        if np.abs(moved_rad).max() < RETURNED_RAD / 2:
            summed_rad[:] = moved_rad  # A long wait must not add up the speed's bias.
        if np.abs(moved_rad).max() > MOVED_RAD:
            break
    for _ in robot.until(prompts.PUT_BACK, limp):
        if np.abs(sensors.joint_rad - start_rad).flat[np.abs(moved_rad).argmax()] < RETURNED_RAD:
            break
    return moved_rad, summed_rad


def _judge_zeros(robot: RobotUnderTest, error_rad: Floats) -> Finding:
    wrong, worst_rad = ~(np.abs(error_rad) <= MAX_ZERO_ERROR_RAD), np.abs(error_rad).max()
    if not wrong.any():
        return Finding("joint zeros", True, f"within {np.degrees(worst_rad):.1f}° of straight legs")
    advice = "restart the robot from its folded pose and measure again, and if the same figures recur"
    fix = robot.joint_zero_advice(wrong * error_rad)
    return Finding(
        "joint zeros", False, f"{joint_names(wrong)} off by up to {worst_rad:.2f} rad; {advice} {fix}"
    )
