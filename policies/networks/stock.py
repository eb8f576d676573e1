"""The stock network, which scores every cell of the ground under each leg."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from visloco.policies.networks.base import LEGS_GAIN, OFFSET_UNIT_M, Batch, Policy, motion_encoder, zeroed
from visloco.runtime.action_ranges import BODY_SIZE
from visloco.runtime.policy.contract import (
    LEG_FEATURES,
    PATCH_AHEAD_M,
    PATCH_COLUMNS,
    PATCH_LEFT_M,
    PATCH_ROWS,
)

PATCH = PATCH_ROWS, PATCH_COLUMNS
CHANNELS, HIDDEN = 16, 96
DILATIONS = ((1, 1), (2, 2), (4, 2), (1, 1))  # They reach further along the way, where the calf leans.
PATCH_GAINS = (8, 1, 0.3, 15)  # For the three channels of `ground`, and for `motion`.
POOLED_GROUND_GAIN = 0.2
MAX_LOG_COST = 6.0
USUAL_PULL, MAX_LOG_PULL = 500, 3  # A preference falls by the pull for each square metre from its centre.
COST_FLOOR = 0.5  # It is added to the teacher's cost, so that the logarithm is finite.
PREFERENCE_LOSS_WEIGHT = 0.1


def _residual(dilation: tuple[int, int]) -> nn.Conv2d:
    """The shortcut is part of the weights, so onnxruntime fuses a chain of these, with no copies."""
    layer = nn.Conv2d(CHANNELS, CHANNELS, 3, padding=dilation, dilation=dilation)
    layer.weight.data[:, :, 1, 1] += torch.eye(CHANNELS)
    return layer


class Stock(Policy):
    """A cell's score is a preference that comes from the robot's motion, less a cost from the ground.

    A score for each candidate keeps "step short" and "step long" apart, where regression would average
    them into the gap.
    """

    inputs = ("state", "command", "legs", "ground", "motion")
    outputs = ("scores", "body")
    labels = ("cost", "preference", "body")
    searched = ("preference_head.bias", "body_head")
    cells_m: Tensor

    def __init__(self, cameras: int) -> None:
        super().__init__(cameras)
        self.state_encoder = motion_encoder(HIDDEN)
        self.ground_conditioning = zeroed(nn.Linear(HIDDEN, 4 * CHANNELS))
        # For each leg, it gives the centre and the pull of the preference, along and across.
        self.preference_head = zeroed(nn.Linear(HIDDEN + 4 * LEG_FEATURES, 4 * 4))
        self.ground_encoder = nn.Conv2d(len(PATCH_GAINS), CHANNELS, 3, padding=1)
        self.ground_blocks = nn.ModuleList(_residual(dilation) for dilation in DILATIONS)
        self.cost_head = nn.Conv2d(CHANNELS, 1, 1)
        self.body_head = zeroed(nn.Linear(HIDDEN + 4 * CHANNELS, BODY_SIZE))
        cells_m = torch.cartesian_prod(torch.tensor(PATCH_AHEAD_M), torch.tensor(PATCH_LEFT_M)).T
        self.register_buffer("cells_m", cells_m.float().contiguous(), persistent=False)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        preference, log_cost, body = self._heads(*inputs)
        return preference - log_cost.exp(), body

    def loss(self, batch: Batch) -> Tensor:
        preference, log_cost, body = self._heads(*(batch[name] for name in self.inputs))
        # Poisson's deviance is least at the expected cost, so ground that might be a hole is avoided.
        cost = batch["cost"] + COST_FLOOR
        deviance = log_cost.exp() - cost + cost * (cost.log() - log_cost)
        # Adding a constant to a leg's scores changes no choice, so the mean error does not count.
        error = preference - batch["preference"]
        error = error - error.mean((2, 3), keepdim=True)
        preference_loss = functional.smooth_l1_loss(error, torch.zeros_like(error))
        return deviance.mean() + PREFERENCE_LOSS_WEIGHT * preference_loss + self._body_loss(body, batch)

    def _heads(
        self, state: Tensor, command: Tensor, legs: Tensor, ground: Tensor, motion: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The preference, the logarithm of the cost, and the body's motion."""
        legs = legs.reshape(-1, 4 * LEG_FEATURES) * LEGS_GAIN
        state_features = self.state_encoder(torch.cat([state, command, legs], 1))
        ground_features = self._encode_ground(ground, motion, state_features)
        log_cost = self.cost_head(ground_features).reshape(-1, 4, *PATCH).clamp(max=MAX_LOG_COST)
        preference = self._preference(torch.cat([state_features, legs], 1))
        pooled = functional.adaptive_avg_pool2d(ground_features, 1).reshape(-1, 4 * CHANNELS)
        raw_body = self.body_head(torch.cat([state_features, POOLED_GROUND_GAIN * pooled.detach()], 1))
        return preference, log_cost, self._body(raw_body)

    def _encode_ground(self, ground: Tensor, motion: Tensor, state_features: Tensor) -> Tensor:
        """The four legs' patches go through the same layers, as one batch."""
        patches = torch.cat([ground.reshape(-1, 3, *PATCH), motion.reshape(-1, 1, *PATCH)], 1)
        patches = patches * ground.new_tensor(PATCH_GAINS)[:, None, None]
        bias = self.ground_conditioning(state_features).reshape(-1, CHANNELS, 1, 1)
        features = torch.relu(
            self.ground_encoder(patches.contiguous(memory_format=torch.channels_last)) + bias
        )
        for block in self.ground_blocks:
            features = torch.relu(block(features))
        return features

    def _preference(self, features: Tensor) -> Tensor:
        centre, log_pull = self.preference_head(features).reshape(-1, 4, 4, 1).split(2, 2)
        away_m = self.cells_m + centre * -OFFSET_UNIT_M
        pull = torch.exp(log_pull.clamp(-MAX_LOG_PULL, MAX_LOG_PULL)) * -USUAL_PULL
        preference: Tensor = pull.reshape(-1, 4, 1, 2) @ (away_m * away_m)
        return preference.reshape(-1, 4, *PATCH)
