"""The doctor's checks of joint order, signs and zeros, which a person does with the legs limp."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from visloco.hw_backend.doctor import gestures
from visloco.hw_backend.doctor.checkup import Checkup, Finding, limp, setting
from visloco.hw_backend.doctor.gestures import AWAY_FROM_STOP, STRAIGHT_RAD
from visloco.runtime.record_types import Floats
from visloco.runtime.records import CONTROL_PERIOD_S
from visloco.runtime.robot.laikago import JOINTS, LEGS

MOVED_RAD, RETURNED_RAD = 0.3, 0.12
MAX_ZERO_ERROR_RAD = 0.2  # as well as a pose can be judged by eye


def joint_names(chosen: NDArray[np.bool_]) -> str:
    return ", ".join(f"{LEGS[leg]} {JOINTS[joint]}" for leg, joint in np.argwhere(chosen))


def check_joints(checkup: Checkup) -> Iterator[Finding]:
    signs, straight_rad = np.zeros((4, 3), int), np.zeros((4, 3))
    for gesture in gestures.MOVES:
        if gesture.axis == 0 and gesture.leg is not None:
            for time_s in checkup.until(gestures.STRAIGHTENINGS[gesture.leg], limp):
                if checkup.person.is_ready() and time_s > 0.5:  # an earlier Enter is used up
                    break
            straight_rad[gesture.leg] = checkup.sensors["joint_rad"][gesture.leg]
        asked = np.zeros((4, 3), bool)
        asked[gesture.leg, gesture.axis] = True
        moved_rad, summed_rad = _watch_move(checkup, gesture)
        answered = np.abs(moved_rad) == np.abs(moved_rad).max()
        if not answered[asked]:
            text = f"{joint_names(answered)} moved, not {joint_names(asked)}; steady the others and try again"
            yield Finding("joint signs", False, f"{text}, and if it recurs check the motors' cables")
            return
        if not 0.5 < summed_rad[asked] / moved_rad[asked] < 2:
            text = f"the speed of {joint_names(asked)} does not match its angle; this board is not supported"
            yield Finding("joint signs", False, text)
            return
        signs[asked] = np.sign(moved_rad[asked]) * AWAY_FROM_STOP[gesture.axis]
    checkup.ask(gestures.NONE)
    if (signs < 0).any():
        fix = setting("joint_signs", (signs * checkup.settings.joint_signs).tolist())
        yield Finding("joint signs", False, f"{joint_names(signs < 0)} reversed; {fix}")
        return
    yield Finding("joint signs", True, "all twelve move as asked")
    yield _judge_zeros(checkup, STRAIGHT_RAD - straight_rad)


def _watch_move(checkup: Checkup, gesture: gestures.Gesture) -> tuple[Floats, Floats]:
    """How far each joint has gone once one has clearly moved: by its angle, and by its speed."""
    sensors = checkup.sensors
    start_rad = checkup.mean("joint_rad", 0.2, limp)
    summed_rad = np.zeros((4, 3))
    for _ in checkup.until(gesture, limp):
        moved_rad = sensors["joint_rad"] - start_rad
        summed_rad += sensors["joint_radps"] * CONTROL_PERIOD_S
        if np.abs(moved_rad).max() < RETURNED_RAD / 2:
            summed_rad[:] = moved_rad  # so that a long wait adds up no bias
        if np.abs(moved_rad).max() > MOVED_RAD:
            break
    for _ in checkup.until(gestures.PUT_BACK, limp):
        if np.abs(sensors["joint_rad"] - start_rad).flat[np.abs(moved_rad).argmax()] < RETURNED_RAD:
            break
    return moved_rad, summed_rad


def _judge_zeros(checkup: Checkup, error_rad: Floats) -> Finding:
    wrong = np.abs(error_rad) > MAX_ZERO_ERROR_RAD
    if not wrong.any():
        return Finding(
            "joint zeros", True, f"within {np.degrees(np.abs(error_rad).max()):.0f}° of straight legs"
        )
    offsets_rad = np.round(wrong * error_rad + checkup.settings.joint_offsets_rad, 2) + 0.0
    advice = "restart the robot from its folded pose, or if it recurs"
    fix = setting("joint_offsets_rad", offsets_rad.tolist())
    return Finding("joint zeros", False, f"{joint_names(wrong)} off; {advice} {fix}")
