"""A training run: its recipe, its network and its history, kept in a folder from which it resumes."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from visloco.policies.baselines.blind import Blind
from visloco.policies.baselines.heuristic import Heuristic
from visloco.policies.baselines.pmtg_network import Pmtg
from visloco.policies.export import export
from visloco.policies.networks.base import Policy
from visloco.policies.networks.paper import Paper
from visloco.policies.networks.stock import Stock
from visloco.policies.training.checkpoint import (
    Arrays,
    Checkpoint,
    Entry,
    load_checkpoint,
    replacing,
    save_checkpoint,
)
from visloco.policies.training.recipe import Recipe
from visloco.policies.training.weights import read_weights
from visloco.runtime.errors import InputError
from visloco.runtime.policy.metadata import Metadata, describe
from visloco.runtime.policy.network import open_session, read_model
from visloco.runtime.records import GAITS

CHECKPOINT, POLICY, BEFORE_ARS, SEARCHED = "checkpoint.npz", "policy.onnx", "before-ars.onnx", "ars.onnx"

NETWORKS: dict[str, type[Policy]] = {
    "stock": Stock,
    "paper": Paper,
    "blind": Blind,
    "heuristic": Heuristic,
    "pmtg": Pmtg,
}

LEAST_MOUNT_TOLERANCE_M, LEAST_MOUNT_TOLERANCE_DEG = 0.01, 3.0

Result = TypeVar("Result")


class Run:
    def __init__(self, recipe: Recipe, folder: Path, command: str) -> None:
        self.recipe, self.folder = recipe, folder
        self.from_scratch = recipe.dagger is None and recipe.start_from is None
        self.history: list[Entry] = []
        self.on_progress: Callable[[str, int, int], None] = lambda activity, done, total: None
        torch.manual_seed(recipe.seed)
        self.network = NETWORKS[recipe.network](len(recipe.settings.camera.mounted()))
        self._metadata = _describe(recipe, command)
        if (folder / CHECKPOINT).exists():
            self._resume(load_checkpoint(folder / CHECKPOINT))
        else:
            self._begin()
        self._round_began_s = time.monotonic()

    def _begin(self) -> None:
        for name in (POLICY, BEFORE_ARS, SEARCHED):
            if (self.folder / name).exists():
                raise InputError(f"{self.folder}: has a {name} but no {CHECKPOINT}; choose another folder")
        if self.recipe.start_from:
            path = Path(self.recipe.start_from)
            self.take_weights(_whole_model(path), path)
        self._save()

    def _resume(self, checkpoint: Checkpoint) -> None:
        if (held := checkpoint.recipe.get("network")) != self.recipe.network:
            raise InputError(f"{self.folder}: holds a {held} network; choose another folder")
        if (robot := checkpoint.recipe.get("robot")) != self.recipe.robot:
            raise InputError(
                f"{self.folder}: holds a run for the robot {robot}, not {self.recipe.robot}; "
                "give that --robot to resume it, or choose another folder"
            )
        self.history = checkpoint.history
        self._check_fit(checkpoint.weights, self.folder / CHECKPOINT)
        self.set_weights(checkpoint.weights)

    def _check_fit(self, weights: Arrays, path: Path) -> None:
        cameras = " with this robot's cameras" if "depth" in self.network.inputs else ""
        for name, array in self.weights().items():
            if name not in weights or weights[name].shape != array.shape:
                raise InputError(f"{path}: its weights do not fit the {self.recipe.network} network{cameras}")

    def weights(self) -> Arrays:
        return {name: tensor.numpy().copy() for name, tensor in self.network.state_dict().items()}

    def set_weights(self, weights: Arrays) -> None:
        self.network.load_state_dict({name: torch.from_numpy(weights[name]) for name in self.weights()})

    def take_weights(self, model: bytes, path: Path) -> None:
        weights = read_weights(model)
        self._check_fit(weights, path)
        self.set_weights(weights)

    def onnx(self) -> bytes:
        return export(self.network, self.network.inputs, self.network.outputs, self._metadata)

    def read_policy(self, name: str) -> bytes:
        return _whole_model(self.folder / name)

    def write_policy(self, name: str) -> None:
        with replacing(self.folder / name) as file:
            file.write(self.onnx())

    def rounds_done(self, stage: str) -> int:
        """More DAgger undoes a search, so ARS counts from the last round of DAgger."""
        entries = self.history[::-1]
        if stage == "ars":
            entries = list(takewhile(lambda entry: entry["stage"] != "dagger", entries))
        return sum(entry["stage"] == stage for entry in entries)

    def random(self) -> np.random.Generator:
        """The next round's own generator, so that a resumed run goes on as an unbroken one would."""
        return np.random.default_rng([self.recipe.seed, len(self.history)])

    def gather(self, episodes: Sequence[Future[Result]]) -> list[Result]:
        results: list[Result] = []
        for episode in episodes:
            self.on_progress("episodes", len(results), len(episodes))
            results.append(episode.result())
        return results

    def finish_round(self, policy_name: str, **entry: Any) -> Entry:
        began_s, self._round_began_s = self._round_began_s, time.monotonic()
        self.history.append(entry | {"seconds": round(self._round_began_s - began_s, 1)})
        self.write_policy(policy_name)
        self._save()
        return self.history[-1]

    def _save(self) -> None:
        recipe = self.recipe.model_dump(mode="json")
        save_checkpoint(self.folder / CHECKPOINT, Checkpoint(recipe, self.history, self.weights()))


def _describe(recipe: Recipe, command: str) -> Metadata:
    """A policy claims the gaits and the mounts that its training covers."""
    steered = recipe.dagger and any(task.steered_share for task in recipe.task)
    walked = {gait for task in recipe.task for gait in task.gaits()}
    moved = recipe.randomise.share > 0
    return describe(
        command,
        tuple(gait for gait in GAITS if steered or gait in walked),
        mount_tolerance_m=max(moved * recipe.randomise.mount_shift_m, LEAST_MOUNT_TOLERANCE_M),
        mount_tolerance_deg=max(moved * recipe.randomise.mount_turn_deg, LEAST_MOUNT_TOLERANCE_DEG),
        robot=recipe.settings.robot,
    )


def _whole_model(path: Path) -> bytes:
    model = read_model(path)
    open_session(model, path)
    return model
