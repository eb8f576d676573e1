"""What all the networks share: how they name their tensors, and how they give and learn the body's motion."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from visloco.policies.networks.default_body import DEFAULT_BODY
from visloco.runtime.action_ranges import BODY_HIGH, BODY_LOW
from visloco.runtime.policy.contract import COMMAND_SIZE, LEG_FEATURES, STATE_SIZE

Batch = dict[str, Tensor]

MOTION_FEATURES = STATE_SIZE + COMMAND_SIZE + 4 * LEG_FEATURES
FOOTHOLD_SIZE = 4 * 2
LEGS_GAIN = 4  # It brings `legs`, which is mostly a few centimetres, nearer to the size of other inputs.
OFFSET_UNIT_M = 0.1  # A raw output of 1 moves a foothold this far.
FOOTHOLD_LOSS_WEIGHT = 10


class Policy(nn.Module):
    """`forward` takes `inputs` and gives `outputs`, which are named as in the ONNX contract."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    labels: tuple[str, ...]  # What it learns from the teacher.
    searched: tuple[str, ...] = ("action_head",)  # ARS adjusts these once the rest has been taught.
    default_body: Tensor
    body_span: Tensor

    def __init__(self, cameras: int) -> None:
        """Only a network that reads raw images depends on the number of cameras."""
        super().__init__()
        self.register_buffer("default_body", torch.tensor(DEFAULT_BODY), persistent=False)
        self.register_buffer("body_span", torch.tensor((BODY_HIGH - BODY_LOW) / 4).float(), persistent=False)

    def loss(self, batch: Batch) -> Tensor:
        """This is the loss of a network that regresses its footholds."""
        foothold, body = self(*(batch[name] for name in self.inputs))
        foothold_loss = functional.l1_loss(foothold, batch["foothold"])
        return FOOTHOLD_LOSS_WEIGHT * foothold_loss + self._body_loss(body, batch)

    def _foothold_and_body(self, raw: Tensor) -> tuple[Tensor, Tensor]:
        return OFFSET_UNIT_M * raw[:, :FOOTHOLD_SIZE].reshape(-1, 4, 2), self._body(raw[:, FOOTHOLD_SIZE:])

    def _body(self, raw: Tensor) -> Tensor:
        return self.default_body + self.body_span * raw

    def _body_loss(self, body: Tensor, batch: Batch) -> Tensor:
        return functional.smooth_l1_loss(body / self.body_span, batch["body"] / self.body_span, beta=0.05)


def motion_encoder(width: int) -> nn.Sequential:
    """It reads `state`, `command` and `legs`, joined in that order."""
    return nn.Sequential(nn.Linear(MOTION_FEATURES, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU())


def zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
