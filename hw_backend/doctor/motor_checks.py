"""The doctor's checks that power the motors of a hanging robot, gently."""

import math

import numpy as np

from visloco.hw_backend.doctor import gestures
from visloco.hw_backend.doctor.checkup import Checkup, Finding
from visloco.hw_backend.doctor.joint_checks import joint_names
from visloco.hw_backend.laikago.packets import BOARD_TIMEOUT_S, BRAKE, JOINT_SLOTS, SEND_PERIOD_S
from visloco.runtime.daemon.pacer import Pacer
from visloco.runtime.record_types import Floats

NUDGES_NM, NUDGE_S = (0.5, 1.0, 2.0, 4.0), 0.04
ANSWER_RADPS = 1.5
CROUCH_RAD = np.tile([0.0, 0.67, -1.3], (4, 1))
STIFFNESS_NMPRAD, DAMPING_NMSPRAD = 20.0, 0.5
EASING_S = 1.5
TROT_PERIOD_S, TROT_S, TROT_LIFT_RAD = 1.0, 4.0, 0.15
MAX_TRACKING_RAD = 0.15


def check_torques(checkup: Checkup) -> Finding:
    """Open loop and one joint at a time, since feedback through a reversed motor would run away."""
    answers_radps = np.array([[_nudge(checkup, leg, joint) for joint in range(3)] for leg in range(4)])
    if (deaf := np.abs(answers_radps) < ANSWER_RADPS).any():
        advice = "the board may not be in its low-level mode, or the motor is blocked or too hot"
        return Finding("torques", False, f"{joint_names(deaf)} ignored {NUDGES_NM[-1]:g} N·m; {advice}")
    if (answers_radps < 0).any():
        text = f"{joint_names(answers_radps < 0)} turned against the torque; this board is not supported"
        return Finding("torques", False, text)
    return Finding("torques", True, "all twelve motors push the way that their angles count")


def _nudge(checkup: Checkup, leg: int, joint: int) -> float:
    """Push one way and then the other, so that gravity cancels, and harder until the joint answers."""
    torque_nm, direction = np.zeros((4, 3)), gestures.AWAY_FROM_STOP[joint]
    for nudge_nm in NUDGES_NM:
        checkup.run(0.1)
        speeds_radps = [checkup.sensors["joint_radps"][leg, joint]]
        for torque_nm[leg, joint] in (direction * nudge_nm, -direction * nudge_nm):
            checkup.run(NUDGE_S, lambda _: torque_nm)
            speeds_radps.append(checkup.sensors["joint_radps"][leg, joint])
        answer_radps = -direction * float(np.diff(speeds_radps, 2)[0])
        if abs(answer_radps) > ANSWER_RADPS:
            break
    checkup.run(0.02)
    return answer_radps


def check_trot(checkup: Checkup) -> Finding:
    def target_rad(time_s: float) -> Floats:
        lift = math.sin(2 * math.pi * time_s / TROT_PERIOD_S) * np.array([1, -1, -1, 1])
        return np.asarray(CROUCH_RAD + TROT_LIFT_RAD * np.outer(np.maximum(lift, 0), [0, 1, -2]))

    crouch(checkup)
    trot = checkup.ticks(TROT_S, lambda time_s: pull(checkup, target_rad(time_s)))
    errors_rad = [checkup.sensors["joint_rad"] - target_rad(time_s) for time_s in trot]
    checkup.run(0.1)
    rms_rad = np.sqrt(np.mean(np.square(errors_rad), axis=0))
    if (astray := rms_rad > MAX_TRACKING_RAD).any():
        return Finding(
            "trot", False, f"{joint_names(astray)} did not follow; look for what rubs or blocks it"
        )
    return Finding("trot", True, f"every joint follows to {np.degrees(rms_rad.max()):.1f}° RMS")


def pull(checkup: Checkup, target_rad: Floats = CROUCH_RAD) -> Floats:
    error_rad: Floats = target_rad - checkup.sensors["joint_rad"]
    speed_radps: Floats = checkup.sensors["joint_radps"]
    return STIFFNESS_NMPRAD * error_rad - DAMPING_NMSPRAD * speed_radps


def crouch(checkup: Checkup) -> None:
    start_rad = checkup.mean("joint_rad", 0.02)
    checkup.run(
        EASING_S, lambda time_s: pull(checkup, start_rad + (CROUCH_RAD - start_rad) * time_s / EASING_S)
    )


def check_timeout(checkup: Checkup) -> Finding:
    """Everything rests on the board braking by itself when this computer stops."""
    crouch(checkup)
    link, pacer = checkup.link, Pacer(BOARD_TIMEOUT_S)
    held_nm = np.abs(checkup.mean("joint_torque_nm", 0.1, lambda _: pull(checkup))).sum()
    silent_s = link.port.state_s
    for _ in range(4):
        pacer.wait()
        link.read(checkup.sensors)
    reported = (link.port.state.fields["motors"]["mode"][JOINT_SLOTS] == BRAKE).all()
    if link.port.state_s < silent_s + 2 * BOARD_TIMEOUT_S:  # it speaks only when spoken to
        _read_first_answer(checkup)
    released = np.abs(checkup.sensors["joint_torque_nm"]).sum() < held_nm / 3
    checkup.run(0.02)
    if reported or released:
        return Finding("timeout", True, "the board brakes when commands stop")
    return Finding(
        "timeout", False, "the board showed no brake when commands stopped; keep it off the ground"
    )


def _read_first_answer(checkup: Checkup) -> None:
    """Its mode may echo our brake, but its torques were measured before that could act."""
    link, pacer, before_s = checkup.link, Pacer(SEND_PERIOD_S), checkup.link.port.state_s
    link.brake()
    for _ in range(round(BOARD_TIMEOUT_S / SEND_PERIOD_S)):
        pacer.wait()
        link.read(checkup.sensors)
        if link.port.state_s > before_s:
            return
