"""The doctor's checks of the foot sensors. The knee, held by a soft spring, weighs a person's push."""

import math
from collections.abc import Iterator

import numpy as np

from visloco.hw_backend.doctor import gestures
from visloco.hw_backend.doctor.checkup import Checkup, Finding, setting
from visloco.hw_backend.doctor.motor_checks import STIFFNESS_NMPRAD, crouch, pull
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.laikago import LEGS, LINK_M

PRESSED_RAD = 0.12
MAX_ZERO_ERROR_N = 10.0


def check_feet(checkup: Checkup) -> Iterator[Finding]:
    crouch(checkup)
    zeros_n = np.mean([_reading_n(checkup) for _ in checkup.ticks(0.5, lambda _: pull(checkup))], axis=0)
    ratios = np.array([_weigh_push(checkup, leg, zeros_n[leg]) for leg in range(4)])
    checkup.run(0.02)
    yield (scale := _judge_scale(checkup.settings, ratios))
    if scale.ok:
        yield _judge_zeros(checkup.settings, zeros_n)


def _reading_n(checkup: Checkup) -> Floats:
    """Before the link's zeroing, which would hide what we are looking for."""
    return np.array(checkup.settings.foot_force_scale * checkup.link.port.state.fields["foot_force"], float)


def _weigh_push(checkup: Checkup, leg: int, zero_n: float) -> float:
    """What the foot reads, over what the knee feels."""

    def hold(_: float) -> Floats:
        return pull(checkup)

    joint_rad = checkup.sensors["joint_rad"][leg]  # a view, so always the newest
    rest_rad = joint_rad[2]
    for _ in checkup.until(gestures.PRESSES[leg], hold):
        if rest_rad - joint_rad[2] > PRESSED_RAD:
            break
    checkup.run(0.2, hold)
    read_n = felt_n = 0.0
    for _ in checkup.ticks(0.3, hold):
        read_n += _reading_n(checkup)[leg] - zero_n
        felt_n += STIFFNESS_NMPRAD * (joint_rad[2] - rest_rad) / (LINK_M * math.sin(joint_rad[1:].sum()))
    for _ in checkup.until(gestures.RELEASE, hold):
        if rest_rad - joint_rad[2] < PRESSED_RAD / 2:
            break
    return read_n / felt_n


def _judge_scale(settings: Laikago, ratios: Floats) -> Finding:
    typical = float(np.median(ratios))
    if dead := [LEGS[leg] for leg in range(4) if not ratios[leg] > max(typical / 3, 0.01)]:
        return Finding("foot forces", False, f"{', '.join(dead)} felt no push; check the foot's sensor")
    text = f"they read {typical:.2f} of the push that the knees feel"
    if 0.6 < typical < 1.6:
        return Finding("foot forces", True, text)
    fix = setting("foot_force_scale", round(settings.foot_force_scale / typical, 3))
    return Finding("foot forces", False, f"{text}; {fix}")


def _judge_zeros(settings: Laikago, zeros_n: Floats) -> Finding:
    error_n = np.abs(zeros_n - settings.foot_force_zero_n).max()
    text = f"up to {error_n:.0f} N in the air"
    if error_n < MAX_ZERO_ERROR_N:
        return Finding("foot zeros", True, text)
    return Finding("foot zeros", False, f"{text}; {setting('foot_force_zero_n', zeros_n.round().tolist())}")
