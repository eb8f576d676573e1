"""The doctor's checks of the foot sensors."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from visloco.hw_backend.doctor.findings import Finding, setting
from visloco.hw_backend.doctor.foot_pushes import dead_feet, weigh_pushes
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.record_types import Floats

if TYPE_CHECKING:
    from visloco.hw_backend.doctor.laikago.under_test import LaikagoUnderTest

MAX_ZERO_ERROR_N = 10.0
SOUND_RATIOS = (0.6, 1.6)


def check_feet(robot: "LaikagoUnderTest") -> Iterator[Finding]:
    zeros_n, ratios = weigh_pushes(robot, lambda: _reading_n(robot))
    yield (scale := _judge_scale(robot.settings, ratios))
    if scale.ok:
        yield _judge_zeros(robot.settings, zeros_n)


def _reading_n(robot: "LaikagoUnderTest") -> Floats:
    """Return the forces before the link's zeroing, which would hide what we are looking for."""
    return np.array(robot.settings.foot_force_scale * robot.link.port.state.fields.foot_force, float)


def _judge_scale(settings: Laikago, ratios: Floats) -> Finding:
    typical = float(np.median(ratios))
    if dead := dead_feet(ratios):
        return Finding("foot forces", False, f"{dead} felt no push; check the foot's sensor")
    text = f"they read {typical:.2f} of the push that the knees feel"
    if SOUND_RATIOS[0] < typical < SOUND_RATIOS[1]:
        return Finding("foot forces", True, text)
    fix = setting("laikago", "foot_force_scale", round(settings.foot_force_scale / typical, 3))
    return Finding("foot forces", False, f"{text}; {fix}")


def _judge_zeros(settings: Laikago, zeros_n: Floats) -> Finding:
    error_n = np.abs(zeros_n - settings.foot_force_zero_n).max()
    text = f"up to {error_n:.0f} N in the air"
    if error_n < MAX_ZERO_ERROR_N:
        return Finding("foot zeros", True, text)
    return Finding(
        "foot zeros", False, f"{text}; {setting('laikago', 'foot_force_zero_n', zeros_n.round().tolist())}"
    )
