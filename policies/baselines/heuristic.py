"""The paper's heuristic baseline. docs/comparisons.md says how it departs from the paper."""

import torch
from torch import Tensor
from torch.nn import functional

from visloco.policies.networks.base import Batch
from visloco.policies.networks.paper import Paper
from visloco.runtime.action_ranges import BODY_SIZE
from visloco.runtime.policy.contract import HEIGHT, PATCH_AHEAD_M, PATCH_CELL_M, PATCH_LEFT_M, SEEN

REACH_M, LEAST_NORMAL_Z, MOST_ROUGHNESS_M = 0.26, 0.9, 0.05
NEARBY_CELLS, LEAST_SEEN_SHARE = 5, 0.95  # This was the best of four pairs on training seeds.
PULL, VALID_BONUS = 500.0, 100.0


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
    """It steps on the valid point nearest to Raibert's. The paper's network learns only the body's motion."""

    inputs, outputs, labels = ("depth", "state", "ground"), ("scores", "body"), ("body",)
    ACTIONS = BODY_SIZE
    nearness: Tensor

    def __init__(self, cameras: int) -> None:
        super().__init__(cameras)
        distance_m2 = PATCH_AHEAD_M[:, None] ** 2 + PATCH_LEFT_M**2
        self.register_buffer("nearness", torch.tensor(-PULL * distance_m2).float(), persistent=False)

    def forward(self, depth: Tensor, state: Tensor, ground: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        return self.nearness + VALID_BONUS * valid_footholds(ground).float(), self._body(
            self._raw(depth, state)
        )

    def loss(self, batch: Batch) -> Tensor:
        return self._body_loss(self._body(self._raw(batch["depth"], batch["state"])), batch)
