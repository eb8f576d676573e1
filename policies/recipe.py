"""A recipe: the TOML file that says what to train, on what, and for how long."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator, model_validator

from visloco.runtime.config.load import load_toml
from visloco.runtime.config.section import Section, quantity
from visloco.runtime.errors import check_name
from visloco.sim_backend.course_file import load_course
from visloco.sim_backend.courses import TERRAINS

Share = Annotated[float, quantity(0, 1)]
Speed = Annotated[float, quantity(0, 1, "m/s")]


class Task(Section):
    """A kind of episode: a benchmark terrain, or a course file whose path is from the recipe's folder."""

    terrain: str | None = None
    course: Path | None = None
    gait: Literal["trot", "pace", "walk"] = "trot"
    speed_mps: tuple[Speed, Speed] = (0.375, 0.375)
    steered_share: Share = 0.0  # of episodes that turn, sidestep, stop and change gait at random
    weight: Annotated[float, quantity(0.001, 1000)] = 1.0

    @field_validator("terrain")
    @classmethod
    def _known(cls, terrain: str) -> str:
        if terrain.lower() not in TERRAINS:
            raise ValueError(f"unknown terrain {terrain!r}; choose from {', '.join(TERRAINS)}")
        return terrain.lower()

    @model_validator(mode="after")
    def _one_ground(self) -> "Task":
        if (self.terrain is None) == (self.course is None):
            raise ValueError("give either a terrain or a course")
        return self


class Randomise(Section):
    """On top of the benchmark's own conditions. Each is the largest that is drawn."""

    share: Share = 0.5  # of episodes that get any of these
    push_ns: Annotated[float, quantity(0, 100, "N s")] = 10.0
    payload_kg: Annotated[float, quantity(0, 6, "kg")] = 4.0
    mount_shift_m: Annotated[float, quantity(0, 0.1, "m")] = 0.05
    mount_turn_deg: Annotated[float, quantity(0, 20, "degrees")] = 12.0


class Dagger(Section):
    rounds: Annotated[int, quantity(1, 10_000)] = 10
    episodes: Annotated[int, quantity(1, 100_000)] = 60  # a round
    teacher_rounds: Annotated[int, quantity(1, 10_000)] = 2  # the first ones, which the teacher walks
    steps: Annotated[int, quantity(1, 1_000_000)] = 1000  # of gradient descent, a round
    batch: Annotated[int, quantity(1, 65_536)] = 48
    learning_rate: Annotated[float, quantity(1e-6, 1)] = 3e-3
    kept_rounds: Annotated[int, quantity(1, 10_000)] = 20  # older samples are dropped, to bound memory


class Recipe(Section):
    version: Literal[1] = 1
    network: Literal["stock", "paper"] = "stock"
    seed: Annotated[int, quantity(0, 999_999)] = 0
    task: Annotated[list[Task], Field(min_length=1, max_length=1000)]
    randomise: Randomise = Randomise()
    dagger: Dagger = Dagger()


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("visloco.policies"))).glob("*.toml"))}


def load_recipe(name_or_path: str) -> Recipe:
    """A shipped recipe by its name, or a file. Its courses are read now, so that a bad one starts nothing."""
    path, shipped = Path(name_or_path), shipped_recipes()
    if not (path.suffix or path.parent.name or path.is_file()):
        path = shipped[check_name("recipe", name_or_path, shipped)]
    recipe = load_toml(path, Recipe)
    tasks = [
        task.model_copy(update={"course": (path.parent / task.course).resolve()}) if task.course else task
        for task in recipe.task
    ]
    for task in tasks:
        if task.course:
            load_course(task.course)
    return recipe.model_copy(update={"task": tasks})
