"""How the environment's action, whose numbers run from -1 to 1, becomes a policy's `foothold` and `body`."""

from typing import TYPE_CHECKING, TypeVar

import numpy as np

from visloco.policies.networks.default_body import DEFAULT_BODY
from visloco.runtime.action_ranges import BODY_HIGH, BODY_LOW
from visloco.runtime.policy.contract import PATCH_AHEAD_M, PATCH_LEFT_M
from visloco.runtime.record_types import Floats32

if TYPE_CHECKING:
    from torch import Tensor

Array = TypeVar("Array", Floats32, "Tensor")

_REACH_M = np.tile([PATCH_AHEAD_M[-1], PATCH_LEFT_M[-1]], 4)
FOOTHOLD_SIZE = len(_REACH_M)
# The rows are what -1, 0 and 1 stand for.
LANDMARKS = np.array(
    [[*-_REACH_M, *BODY_LOW], [*np.zeros(FOOTHOLD_SIZE), *DEFAULT_BODY], [*_REACH_M, *BODY_HIGH]], np.float32
)
ACTION_SIZE = LANDMARKS.shape[1]


def foothold_and_body(actions: Array, landmarks: Array) -> tuple[Array, Array]:
    """`actions` has a row for each action. The environment and the exported file both run this."""
    low, neutral, high = landmarks[0], landmarks[1], landmarks[2]
    values = neutral + actions.clip(0, 1) * (high - neutral) + actions.clip(-1, 0) * (neutral - low)
    return values[:, :FOOTHOLD_SIZE].reshape(-1, 4, 2), values[:, FOOTHOLD_SIZE:]
