"""A torch module that was trained in the environment, as a policy file for the daemon."""

from pathlib import Path
from typing import Any

import gymnasium
import torch
from torch import Tensor, nn

from visloco.policies.environment.actions import ACTION_SIZE, LANDMARKS, foothold_and_body
from visloco.policies.environment.walk import AnyPath, WalkEnv
from visloco.policies.export import export
from visloco.policies.training.checkpoint import replacing
from visloco.policies.training.lineage import describe_training
from visloco.runtime.errors import InputError
from visloco.runtime.policy.network import Network


class _AsPolicy(nn.Module):
    def __init__(self, actor: nn.Module, inputs: list[str]) -> None:
        super().__init__()
        self.actor, self._inputs = actor, inputs

    def forward(self, *tensors: Tensor) -> tuple[Tensor, Tensor]:
        actions = self.actor(dict(zip(self._inputs, tensors, strict=True)))
        if not isinstance(actions, Tensor) or actions.shape != (1, ACTION_SIZE):
            raise InputError(
                f"the actor must return one tensor, with a row of {ACTION_SIZE} for each observation"
            )
        return foothold_and_body(actions, torch.from_numpy(LANDMARKS))


def export_policy(
    actor: nn.Module, env: gymnasium.Env[Any, Any], path: AnyPath, trained_by: str = "visloco/Walk-v0"
) -> None:
    """`actor` takes a dictionary with a batch of each of `env`'s inputs, and returns a batch of actions."""
    walk = env.unwrapped
    if not isinstance(walk, WalkEnv):
        raise InputError("give one visloco/Walk-v0 environment, and not a vector of them")
    if (env.observation_space, env.action_space) != (walk.observation_space, walk.action_space):
        raise InputError(
            "a wrapper changes the observations or the actions, and the daemon runs no wrappers; "
            "do its work inside the actor, and give env.unwrapped"
        )
    inputs, was_training = list(walk.input_shapes), actor.training
    metadata = describe_training(walk.recipe, trained_by, steered=True)
    try:
        model = export(_AsPolicy(actor, inputs).eval(), inputs, ["foothold", "body"], metadata)
    finally:
        actor.train(was_training)
    Network(model, Path(path))  # It refuses what the daemon would, before any file is replaced.
    with replacing(Path(path)) as file:
        file.write(model)
