"""The networks that `visloco train` can train, and what each learns from the teacher."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from visloco.runtime.action_ranges import BODY_HIGH, BODY_LOW, BODY_SIZE
from visloco.runtime.policy.contract import (
    LEG_FEATURES,
    PATCH_AHEAD_M,
    PATCH_COLUMNS,
    PATCH_LEFT_M,
    PATCH_ROWS,
    STATE_SIZE,
)
from visloco.runtime.records import IMAGE_HEIGHT, IMAGE_WIDTH

Batch = dict[str, Tensor]

PATCH = PATCH_ROWS, PATCH_COLUMNS
CALM_BODY = (0.36, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.5)  # what an untrained network asks for


class Policy(nn.Module):
    """`forward` takes `inputs` and gives `outputs`, which are named as in the ONNX contract."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    labels: tuple[str, ...]
    searched: tuple[str, ...] = ("carry",)  # what ARS adjusts once the rest has been taught
    calm_body: Tensor
    body_span: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("calm_body", torch.tensor(CALM_BODY), persistent=False)
        self.register_buffer("body_span", torch.tensor((BODY_HIGH - BODY_LOW) / 4).float(), persistent=False)

    def loss(self, batch: Batch) -> Tensor:
        """That of a network that regresses its footholds."""
        foothold, body = self(*(batch[name] for name in self.inputs))
        return 10 * functional.l1_loss(foothold, batch["foothold"]) + self._body_loss(body, batch)

    def _regressed(self, raw: Tensor) -> tuple[Tensor, Tensor]:
        return 0.1 * raw[:, :8].reshape(-1, 4, 2), self._body(raw[:, 8:])

    def _body(self, raw: Tensor) -> Tensor:
        return self.calm_body + self.body_span * raw

    def _body_loss(self, body: Tensor, batch: Batch) -> Tensor:
        return functional.smooth_l1_loss(body / self.body_span, batch["body"] / self.body_span, beta=0.05)


def zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def _residual(width: int, dilation: tuple[int, int]) -> nn.Conv2d:
    """The shortcut is part of the weights, so onnxruntime fuses a chain of these, with no copies."""
    layer = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation)
    layer.weight.data[:, :, 1, 1] += torch.eye(width)
    return layer


class Stock(Policy):
    """Scores every cell under each leg: a preference from the robot's motion, less a cost from the ground.

    A score for each candidate keeps "step short" and "step long" apart, where regression would average
    them into the gap.
    """

    inputs, outputs, labels = (
        ("state", "command", "legs", "ground", "motion"),
        ("scores", "body"),
        ("cost", "preference", "body"),
    )
    searched = ("prefer.bias", "carry")
    CHANNELS, HIDDEN = 16, 96
    DILATIONS = ((1, 1), (2, 2), (4, 2), (1, 1))  # reaches further along the way, where the calf leans
    cells_m: Tensor

    def __init__(self) -> None:
        super().__init__()
        width, features = self.CHANNELS, STATE_SIZE + 6 + 4 * LEG_FEATURES
        self.feel = nn.Sequential(
            nn.Linear(features, self.HIDDEN), nn.SiLU(), nn.Linear(self.HIDDEN, self.HIDDEN), nn.SiLU()
        )
        self.context = zeroed(nn.Linear(self.HIDDEN, 4 * width))
        self.prefer = zeroed(nn.Linear(self.HIDDEN + 4 * LEG_FEATURES, 4 * 4))
        self.look = nn.Conv2d(4, width, 3, padding=1)
        self.blocks = nn.ModuleList(_residual(width, dilation) for dilation in self.DILATIONS)
        self.judge = nn.Conv2d(width, 1, 1)
        self.carry = zeroed(nn.Linear(self.HIDDEN + 4 * width, BODY_SIZE))
        cells_m = torch.cartesian_prod(torch.tensor(PATCH_AHEAD_M), torch.tensor(PATCH_LEFT_M)).T
        self.register_buffer("cells_m", cells_m.float().contiguous(), persistent=False)

    def _parts(
        self, state: Tensor, command: Tensor, legs: Tensor, ground: Tensor, motion: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The preference, the logarithm of the cost, and the body's motion."""
        legs = legs.reshape(-1, 4 * LEG_FEATURES) * 4
        felt = self.feel(torch.cat([state, command, legs], 1))

        patches = torch.cat([ground.reshape(-1, 3, *PATCH), motion.reshape(-1, 1, *PATCH)], 1)
        patches = patches * ground.new_tensor([8, 1, 0.3, 15])[:, None, None]
        context = self.context(felt).reshape(-1, self.CHANNELS, 1, 1)
        seen = torch.relu(self.look(patches.contiguous(memory_format=torch.channels_last)) + context)
        for block in self.blocks:
            seen = torch.relu(block(seen))
        log_cost = self.judge(seen).reshape(-1, 4, *PATCH).clamp(max=6.0)

        centre, log_pull = self.prefer(torch.cat([felt, legs], 1)).reshape(-1, 4, 4, 1).split(2, 2)
        away_m, pull = self.cells_m + centre * -0.1, torch.exp(log_pull.clamp(-3, 3)) * -500
        preference = (pull.reshape(-1, 4, 1, 2) @ (away_m * away_m)).reshape(-1, 4, *PATCH)
        surroundings = functional.adaptive_avg_pool2d(seen, 1).reshape(-1, 4 * self.CHANNELS)
        return (
            preference,
            log_cost,
            self._body(self.carry(torch.cat([felt, 0.2 * surroundings.detach()], 1))),
        )

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        preference, log_cost, body = self._parts(*inputs)
        return preference - log_cost.exp(), body

    def loss(self, batch: Batch) -> Tensor:
        preference, log_cost, body = self._parts(*(batch[name] for name in self.inputs))
        # Poisson's deviance is least at the expected cost, so ground that might be a hole is shunned.
        cost = batch["cost"] + 0.5
        deviance = log_cost.exp() - cost + cost * (cost.log() - log_cost)
        miss = preference - batch["preference"]
        miss = miss - miss.mean((2, 3), keepdim=True)
        wish_loss = functional.smooth_l1_loss(miss, torch.zeros_like(miss))
        return deviance.mean() + 0.1 * wish_loss + self._body_loss(body, batch)


class Paper(Policy):
    """The paper's network: a dense layer for each raw image, joined with the state into two more."""

    inputs: tuple[str, ...] = ("depth", "state")
    outputs: tuple[str, ...] = ("foothold", "body")
    labels: tuple[str, ...] = ("foothold", "body")
    ACTIONS = 8 + BODY_SIZE

    def __init__(self) -> None:
        super().__init__()
        self.eyes = nn.ModuleList(nn.Linear(IMAGE_HEIGHT * IMAGE_WIDTH, 32) for _ in range(2))
        self.join = nn.Linear(64, 20)
        self.think = nn.Sequential(nn.Linear(20 + STATE_SIZE, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh())
        self.carry = zeroed(nn.Linear(32, self.ACTIONS))

    def _raw(self, depth: Tensor, state: Tensor) -> Tensor:
        images = (depth.clamp(max=1.2) - 0.5).flatten(2)
        seen = torch.cat([torch.tanh(eye(images[:, i])) for i, eye in enumerate(self.eyes)], 1)
        raw: Tensor = self.carry(self.think(torch.cat([torch.tanh(self.join(seen)), state], 1)))
        return raw

    def forward(self, depth: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self._regressed(self._raw(depth, state))
