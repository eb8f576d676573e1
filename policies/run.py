"""A training run: its recipe, its network and its history, kept in a folder from which it resumes."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from visloco.policies.checkpoint import Checkpoint, load_checkpoint, replacing, save_checkpoint
from visloco.policies.export import export
from visloco.policies.networks import NETWORKS
from visloco.policies.recipe import Recipe
from visloco.runtime.errors import InputError
from visloco.runtime.policy.metadata import describe
from visloco.runtime.records import GAITS


class Run:
    def __init__(self, recipe: Recipe, folder: Path, command: str) -> None:
        self.recipe, self.folder = recipe, folder
        self.history: list[dict[str, Any]] = []
        torch.manual_seed(recipe.seed)
        self.network = NETWORKS[recipe.network]()
        steered = any(task.steered_share for task in recipe.task)
        gaits = tuple(gait for gait in GAITS if steered or any(task.gait == gait for task in recipe.task))
        self._metadata = describe(
            command,
            gaits,
            mount_tolerance_m=max(recipe.randomise.mount_shift_m, 0.01),
            mount_tolerance_deg=max(recipe.randomise.mount_turn_deg, 3.0),
        )
        self._checkpoint_path, self.policy_path = folder / "checkpoint.npz", folder / "policy.onnx"
        if self._checkpoint_path.exists():
            self._resume(load_checkpoint(self._checkpoint_path))

    def _resume(self, checkpoint: Checkpoint) -> None:
        if checkpoint.recipe["network"] != self.recipe.network:
            raise InputError(
                f"{self.folder}: holds a {checkpoint.recipe['network']} network; choose another folder"
            )
        self.history = checkpoint.history
        try:
            self.network.load_state_dict(
                {name: torch.from_numpy(array) for name, array in checkpoint.weights.items()}
            )
        except RuntimeError as error:
            raise InputError(f"{self._checkpoint_path}: its weights do not fit the network") from error

    def rounds_done(self, stage: str) -> int:
        return sum(entry["stage"] == stage for entry in self.history)

    def random(self) -> np.random.Generator:
        """The next round's own generator, so that a resumed run goes on as an unbroken one would."""
        return np.random.default_rng([self.recipe.seed, len(self.history)])

    def onnx(self) -> bytes:
        return export(self.network, self.network.inputs, self.network.outputs, self._metadata)

    def finish_round(self, **entry: Any) -> dict[str, Any]:
        self.history.append(entry)
        with replacing(self.policy_path) as file:
            file.write(self.onnx())
        weights = {name: tensor.numpy() for name, tensor in self.network.state_dict().items()}
        save_checkpoint(
            self._checkpoint_path, Checkpoint(self.recipe.model_dump(mode="json"), self.history, weights)
        )
        return entry
