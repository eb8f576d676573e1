"""A training run's folder. Every file is replaced whole, so a kill loses one round at most."""

import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from visloco.runtime.errors import InputError

FORMAT_VERSION = 1

Arrays = dict[str, NDArray[Any]]


class Checkpoint(NamedTuple):
    recipe: dict[str, Any]
    history: list[dict[str, Any]]  # one entry for each finished round
    weights: Arrays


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
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> InputError:
    return InputError(f"{path}: damaged or missing; restore it, or train into another folder")


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    header = {"version": FORMAT_VERSION, "recipe": checkpoint.recipe, "history": checkpoint.history}
    write_arrays(path, {"header": json.dumps(header), **checkpoint.weights})


def load_checkpoint(path: Path) -> Checkpoint:
    weights = read_arrays(path)
    try:
        header = json.loads(str(weights.pop("header")))
        if header["version"] > FORMAT_VERSION:
            raise InputError(f"{path}: written by a newer visloco (format {header['version']})")
        return Checkpoint(header["recipe"], header["history"], weights)
    except (KeyError, TypeError, ValueError) as error:
        raise _damaged(path) from error
