"""The network of the end-to-end baseline. It is apart from pmtg.py, which rollouts load without torch."""

import torch
from torch import Tensor

from visloco.policies.networks.paper import Paper


class Pmtg(Paper):
    """The paper's network, which here drives the joints through pmtg.py. The daemon refuses its output."""

    inputs, outputs, labels = ("depth", "state"), ("modulation",), ()

    def forward(self, depth: Tensor, state: Tensor) -> tuple[Tensor]:  # type: ignore[override]
        return (torch.tanh(self._raw(depth, state)),)
