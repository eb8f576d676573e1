"""A training run: its recipe, its network and its history, kept in a folder from which it resumes."""

import math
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
from visloco.policies.training.lineage import Inheritance, describe_training, inherit, list_tasks
from visloco.policies.training.recipe import Recipe
from visloco.policies.training.training_episode import HELD_OUT_SEED
from visloco.policies.training.weights import read_weights
from visloco.runtime.errors import InputError
from visloco.runtime.policy.network import open_session, read_model

CHECKPOINT, POLICY, BEFORE_ARS, SEARCHED = "checkpoint.npz", "policy.onnx", "before-ars.onnx", "ars.onnx"
START, CANDIDATE = "start.onnx", "candidate.onnx"

NETWORKS: dict[str, type[Policy]] = {
    "stock": Stock,
    "paper": Paper,
    "blind": Blind,
    "heuristic": Heuristic,
    "pmtg": Pmtg,
}

Result = TypeVar("Result")


class Run:
    def __init__(self, recipe: Recipe, folder: Path, command: str) -> None:
        self.recipe, self.folder = recipe, folder
        self.from_scratch = recipe.dagger is None and recipe.start_from is None
        self.history: list[Entry] = []
        self.accepted: Entry | None = None  # The last comparison that the run's policy passed.
        self.on_progress: Callable[[str, int, int], None] = lambda activity, done, total: None
        torch.manual_seed(recipe.seed)
        self.network = NETWORKS[recipe.network](len(recipe.settings.camera.mounted()))
        if (folder / CHECKPOINT).exists():
            self._resume(load_checkpoint(folder / CHECKPOINT))
        else:
            self._begin()
        self.baseline, self.inherited = self._read_baseline()
        self.rehearsed = self.inherited.tasks if recipe.rehearsal else ()
        gaits = self.inherited.gaits if self.rehearsed else ()
        self._metadata = describe_training(recipe, command, recipe.dagger is not None, gaits)
        self._round_began_s = time.monotonic()

    def _begin(self) -> None:
        start = self.recipe.start_from and _whole_model(Path(self.recipe.start_from))
        for name in (POLICY, CANDIDATE, START, BEFORE_ARS, SEARCHED):
            path = self.folder / name
            if path.exists() and not (name == START and read_model(path) == start):
                raise InputError(f"{self.folder}: has a {name} but no {CHECKPOINT}; choose another folder")
        if start:
            path = Path(str(self.recipe.start_from))
            self.take_weights(start, path)
            inherit(self.recipe, start, path)  # A refusal must leave no run behind.
            self._keep_start(start)
        self._save()

    def _keep_start(self, model: bytes) -> None:
        with replacing(self.folder / START) as file:
            file.write(model)

    def _resume(self, checkpoint: Checkpoint) -> None:
        if (held := checkpoint.recipe.get("network")) != self.recipe.network:
            raise InputError(f"{self.folder}: holds a {held} network; choose another folder")
        if (robot := checkpoint.recipe.get("robot")) != self.recipe.robot:
            raise InputError(
                f"{self.folder}: holds a run for the robot {robot}, not {self.recipe.robot}; "
                "give that --robot to resume it, or choose another folder"
            )
        self.history, self.accepted = checkpoint.history, checkpoint.accepted
        self._check_fit(checkpoint.weights, self.folder / CHECKPOINT)
        self.set_weights(checkpoint.weights)
        if (start := checkpoint.recipe.get("start_from")) and not (self.folder / START).exists():
            # An earlier release kept no copy. If the file has gone too, the run's own policy must serve.
            choices = (self.recipe.start_from or start, self.folder / POLICY, self.folder / BEFORE_ARS)
            if path := next((Path(each) for each in choices if Path(each).is_file()), None):
                self._keep_start(_whole_model(path))

    def _read_baseline(self) -> tuple[bytes | None, Inheritance]:
        """The policy that a new one must not fall short of: the last one accepted, or else the start."""
        recipe, has_policy = self.recipe, self.accepted and (self.folder / POLICY).exists()
        path = self.folder / (POLICY if has_policy else START)
        if not path.exists():
            return None, Inheritance()
        model = _whole_model(path)
        self._check_fit(read_weights(model), path)
        wanted = recipe.rehearsal or recipe.comparison.inherited_tasks
        return model, inherit(recipe, model, path) if wanted else Inheritance()

    @property
    def result_name(self) -> str:
        """Where each round puts its policy. Only a run with nothing to lose writes straight to POLICY."""
        return POLICY if self.baseline is None else CANDIDATE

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
        network, tasks = self.network, [*self.recipe.task, *self.inherited.tasks, *self.inherited.missing]
        return export(network, network.inputs, network.outputs, self._metadata, list_tasks(tasks))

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

    def draw_episodes(self, random: np.random.Generator, count: int) -> list[tuple[Recipe, int]]:
        """A recipe and a seed for `count` episodes of the run's own tasks, and then for the rehearsals.

        The rehearsed tasks take turns from round to round, so that even a short run meets each of them.
        """
        rehearsals = math.ceil(self.recipe.rehearsal * count) if self.rehearsed else 0
        turns = range(len(self.history) * rehearsals, (len(self.history) + 1) * rehearsals)
        recipes = [self.recipe] * count
        recipes += [self.recipe.only(self.rehearsed[turn % len(self.rehearsed)]) for turn in turns]
        return list(zip(recipes, random.integers(HELD_OUT_SEED, size=len(recipes)).tolist(), strict=True))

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

    def accept(self, comparison: Entry) -> None:
        self.write_policy(POLICY)
        self.accepted = comparison
        self._save()
        (self.folder / CANDIDATE).unlink(missing_ok=True)

    def _save(self) -> None:
        recipe = self.recipe.model_dump(mode="json")
        checkpoint = Checkpoint(recipe, self.history, self.weights(), self.accepted)
        save_checkpoint(self.folder / CHECKPOINT, checkpoint)


def _whole_model(path: Path) -> bytes:
    model = read_model(path)
    open_session(model, path)
    return model
