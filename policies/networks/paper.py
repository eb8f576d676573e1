"""The paper's network, which regresses footholds from the raw depth images."""

import torch
from torch import Tensor, nn

from visloco.policies.networks.base import FOOTHOLD_SIZE, Policy, zeroed
from visloco.runtime.action_ranges import BODY_SIZE
from visloco.runtime.policy.contract import STATE_SIZE
from visloco.runtime.records import IMAGE_HEIGHT, IMAGE_WIDTH

HIDDEN, DEPTH_FEATURES = 32, 20
FARTHEST_M, USUAL_DEPTH_M = 1.2, 0.5


class Paper(Policy):
    """Each image has a dense layer. Their features are fused, and pass with the state through two more."""

    inputs: tuple[str, ...] = ("depth", "state")
    outputs: tuple[str, ...] = ("foothold", "body")
    labels: tuple[str, ...] = ("foothold", "body")
    ACTIONS = FOOTHOLD_SIZE + BODY_SIZE

    def __init__(self, cameras: int) -> None:
        super().__init__(cameras)
        self.depth_encoders = nn.ModuleList(
            nn.Linear(IMAGE_HEIGHT * IMAGE_WIDTH, HIDDEN) for _ in range(cameras)
        )
        self.depth_fusion = nn.Linear(cameras * HIDDEN, DEPTH_FEATURES)
        self.hidden_layers = nn.Sequential(
            nn.Linear(DEPTH_FEATURES + STATE_SIZE, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, HIDDEN), nn.Tanh()
        )
        self.action_head = zeroed(nn.Linear(HIDDEN, self.ACTIONS))

    def forward(self, depth: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self._foothold_and_body(self._raw(depth, state))

    def _raw(self, depth: Tensor, state: Tensor) -> Tensor:
        images = (depth.clamp(max=FARTHEST_M) - USUAL_DEPTH_M).flatten(2)
        encoded = [
            torch.tanh(encoder(images[:, camera])) for camera, encoder in enumerate(self.depth_encoders)
        ]
        depth_features = torch.tanh(self.depth_fusion(torch.cat(encoded, 1)))
        raw: Tensor = self.action_head(self.hidden_layers(torch.cat([depth_features, state], 1)))
        return raw
