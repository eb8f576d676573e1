"""The networks that the paper compares itself with. docs/comparisons.md says how each departs from it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from visloco.policies.networks.models import Batch, Paper, Policy, zeroed
from visloco.runtime.action_ranges import BODY_SIZE
from visloco.runtime.policy.contract import (
    HEIGHT,
    LEG_FEATURES,
    PATCH_AHEAD_M,
    PATCH_CELL_M,
    PATCH_LEFT_M,
    SEEN,
    STATE_SIZE,
)

REACH_M, LEAST_NORMAL_Z, MOST_ROUGHNESS_M = 0.26, 0.9, 0.05
NEARBY_CELLS, LEAST_SEEN_SHARE = 5, 0.95  # the best of four pairs on training seeds
PULL, INVALID = 500.0, 100.0


class Blind(Policy):
    """Stock's view of the robot's own motion, with no view of the ground."""

    inputs, outputs, labels = ("state", "command", "legs"), ("foothold", "body"), ("foothold", "body")

    def __init__(self) -> None:
        super().__init__()
        features = STATE_SIZE + 6 + 4 * LEG_FEATURES
        self.motion = nn.Sequential(nn.Linear(features, 96), nn.SiLU(), nn.Linear(96, 96), nn.SiLU())
        self.carry = zeroed(nn.Linear(96, 8 + BODY_SIZE))

    def forward(self, state: Tensor, command: Tensor, legs: Tensor) -> tuple[Tensor, Tensor]:
        return self._regressed(self.carry(self.motion(torch.cat([state, command, 4 * legs.flatten(1)], 1))))


def _mean_over(cells: int, patch: Tensor) -> Tensor:
    return functional.avg_pool2d(patch, cells, stride=1, padding=cells // 2, count_include_pad=False)


def valid_footholds(ground: Tensor) -> Tensor:
    """The paper's rule: within reach, facing up, and smooth. Ground that is mostly unseen fails too."""
    height_m, seen = ground[:, :, HEIGHT], ground[:, :, SEEN]
    seen_share = _mean_over(NEARBY_CELLS, seen)
    mean_m = _mean_over(NEARBY_CELLS, height_m) / seen_share.clamp(min=1e-3)
    variance_m2 = _mean_over(NEARBY_CELLS, height_m**2) / seen_share.clamp(min=1e-3) - mean_m**2
    filled_m = functional.pad(_mean_over(3, height_m + (1 - seen) * mean_m), (1, 1, 1, 1), mode="replicate")
    ahead_m = filled_m[..., 2:, 1:-1] - filled_m[..., :-2, 1:-1]
    left_m = filled_m[..., 1:-1, 2:] - filled_m[..., 1:-1, :-2]
    normal_z = (1 + (ahead_m**2 + left_m**2) / (2 * PATCH_CELL_M) ** 2) ** -0.5
    return (
        (mean_m.abs() < REACH_M)
        & (normal_z > LEAST_NORMAL_Z)
        & (variance_m2 < MOST_ROUGHNESS_M**2)
        & (seen_share > LEAST_SEEN_SHARE)
    )


class Heuristic(Paper):
    """The valid point nearest to Raibert's. Only the body's motion is learnt, by the paper's network."""

    inputs, outputs, labels = ("depth", "state", "ground"), ("scores", "body"), ("body",)
    ACTIONS = BODY_SIZE
    nearness: Tensor

    def __init__(self) -> None:
        super().__init__()
        distance_m2 = PATCH_AHEAD_M[:, None] ** 2 + PATCH_LEFT_M**2
        self.register_buffer("nearness", torch.tensor(-PULL * distance_m2).float(), persistent=False)

    def forward(self, depth: Tensor, state: Tensor, ground: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        return self.nearness + INVALID * valid_footholds(ground).float(), self._body(self._raw(depth, state))

    def loss(self, batch: Batch) -> Tensor:
        return self._body_loss(self._body(self._raw(batch["depth"], batch["state"])), batch)


class Pmtg(Paper):
    """The paper's network, driving the joints through pmtg.py. The daemon refuses its output."""

    inputs, outputs, labels = ("depth", "state"), ("modulation",), ()

    def forward(self, depth: Tensor, state: Tensor) -> tuple[Tensor]:  # type: ignore[override]
        return (torch.tanh(self._raw(depth, state)),)
