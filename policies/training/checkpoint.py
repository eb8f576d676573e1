"""A training run's folder. Every file is replaced whole, so a kill loses one round at most."""

import fcntl
import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from visloco.policies.training.migrations import rename_layers
from visloco.runtime.errors import InputError

FORMAT_VERSION = 2

Arrays = dict[str, NDArray[Any]]
Entry = dict[str, Any]


class Checkpoint(NamedTuple):
    recipe: dict[str, Any]
    history: list[Entry]  # There is one for each finished round.
    weights: Arrays
    accepted: Entry | None = None  # The last comparison that the run's policy passed.


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other runs out of it. The kernel drops the lock however this process ends."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        lock = (folder / "lock").open("a")
    except OSError as error:
        raise InputError(f"{folder}: cannot use it as the run's folder: {error.strerror}") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folder}: another `visloco train` is running there") from None
        yield


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    unfinished = path.with_name(path.name + ".part")
    with unfinished.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> Arrays:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return dict(archive)
    except Exception as error:  # Which of a dozen kinds is raised depends on which byte is wrong.
        raise _damaged(path) from error


def _damaged(path: Path) -> InputError:
    return InputError(f"{path}: damaged; restore it, or train into another folder")


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    recipe, history, weights, accepted = checkpoint
    header = {"version": FORMAT_VERSION, "recipe": recipe, "history": history, "accepted": accepted}
    write_arrays(path, {"header": json.dumps(header), **weights})


def load_checkpoint(path: Path) -> Checkpoint:
    weights = read_arrays(path)
    try:
        header = json.loads(str(weights.pop("header")))
        if header["version"] > FORMAT_VERSION:
            raise InputError(f"{path}: written by a newer visloco (format {header['version']})")
        if header["version"] == 1:  # It knew only the Laikago, and had other names for the layers.
            return Checkpoint(
                header["recipe"] | {"robot": "laikago"}, header["history"], rename_layers(weights)
            )
        return Checkpoint(header["recipe"], header["history"], weights, header.get("accepted"))
    except (KeyError, TypeError, ValueError) as error:
        raise _damaged(path) from error
