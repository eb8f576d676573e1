"""The blind baseline."""

import torch
from torch import Tensor, nn

from visloco.policies.networks.base import FOOTHOLD_SIZE, LEGS_GAIN, Policy, motion_encoder, zeroed
from visloco.runtime.action_ranges import BODY_SIZE

HIDDEN = 96


class Blind(Policy):
    """It has the stock network's view of the robot's own motion, and no view of the ground."""

    inputs = ("state", "command", "legs")
    outputs = labels = ("foothold", "body")

    def __init__(self, cameras: int) -> None:
        super().__init__(cameras)
        self.state_encoder = motion_encoder(HIDDEN)
        self.action_head = zeroed(nn.Linear(HIDDEN, FOOTHOLD_SIZE + BODY_SIZE))

    def forward(self, state: Tensor, command: Tensor, legs: Tensor) -> tuple[Tensor, Tensor]:
        features = self.state_encoder(torch.cat([state, command, LEGS_GAIN * legs.flatten(1)], 1))
        return self._foothold_and_body(self.action_head(features))
