"""What a trained policy says of its training, and what a run that starts from it inherits. Needs no torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from visloco.policies.training.recipe import MAX_TASKS, Recipe, Task, shipped_recipes
from visloco.runtime.errors import InputError
from visloco.runtime.policy.metadata import Metadata, describe, read_metadata
from visloco.runtime.policy.network import open_session
from visloco.runtime.records import GAITS
from visloco.runtime.toml_file import load_toml

TASKS_KEY = "visloco.tasks"  # In the ONNX metadata, beside the key that the daemon reads.
LEAST_MOUNT_TOLERANCE_M, LEAST_MOUNT_TOLERANCE_DEG = 0.01, 3.0


class _TaskList(BaseModel):
    version: Literal[1]
    tasks: Annotated[list[Task], Field(max_length=MAX_TASKS)]


class Inheritance(NamedTuple):
    """What an earlier policy knew, beyond the recipe's own tasks."""

    tasks: Sequence[Task] = ()
    missing: Sequence[Task] = ()  # Their course files are not to be found from the recipe's folder.
    gaits: Sequence[str] = ()


def list_tasks(tasks: Sequence[Task]) -> dict[str, str]:
    """The ONNX metadata that tells a later run what to rehearse."""
    return {TASKS_KEY: _TaskList(version=1, tasks=list(tasks[:MAX_TASKS])).model_dump_json(exclude_none=True)}


def inherit(recipe: Recipe, model: bytes, path: Path) -> Inheritance:
    properties = open_session(model, path).get_modelmeta().custom_metadata_map
    metadata = read_metadata(properties, path)
    if TASKS_KEY in properties:
        known = _listed_tasks(properties[TASKS_KEY], path)
    else:
        known = _likely_tasks(metadata, recipe.network)
    own = {_identity(task) for task in recipe.task}
    tasks, missing = [], []
    for task in known:
        if _identity(task) in own:
            continue
        if task.course and not (recipe.folder / task.course).is_file():
            missing.append(task)
        else:
            tasks.append(task.read_from(recipe.folder))
    return Inheritance(tasks, missing, metadata.gaits)


def _identity(task: Task) -> str:
    return task.model_dump_json(exclude={"weight"})


def _listed_tasks(text: str, path: Path) -> list[Task]:
    try:
        return _TaskList.model_validate_json(text).tasks
    except ValidationError:
        raise InputError(f"{path}: its list of tasks is damaged, or is from a newer visloco") from None


def _likely_tasks(metadata: Metadata, network: str) -> list[Task]:
    """A file with no list is taken to know the shipped recipe that it names, or else that of its network."""
    shipped = shipped_recipes()
    named = metadata.trained_by.removeprefix("visloco train ").partition(" ")[0]
    if (path := shipped.get(named) or shipped.get(network)) is None:
        return []
    return [task for task in load_toml(path, Recipe).task if task.gait in metadata.gaits]


def describe_training(
    recipe: Recipe, trained_by: str, steered: bool, rehearsed_gaits: Sequence[str] = ()
) -> Metadata:
    """A policy claims the gaits and the mounts that its training covers. Steering changes gait at random."""
    every_gait = steered and any(task.steered_share for task in recipe.task)
    walked = {*rehearsed_gaits, *(gait for task in recipe.task for gait in task.gaits())}
    moved = recipe.randomise.share > 0
    return describe(
        trained_by,
        tuple(gait for gait in GAITS if every_gait or gait in walked),
        mount_tolerance_m=max(moved * recipe.randomise.mount_shift_m, LEAST_MOUNT_TOLERANCE_M),
        mount_tolerance_deg=max(moved * recipe.randomise.mount_turn_deg, LEAST_MOUNT_TOLERANCE_DEG),
        robot=recipe.settings.robot,
    )
