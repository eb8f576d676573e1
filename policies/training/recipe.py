"""A recipe: the TOML file that says what to train, on what, and for how long."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PrivateAttr, field_validator, model_validator

from visloco.runtime.errors import check_name
from visloco.runtime.policy.shipped import shipped_policies
from visloco.runtime.toml_file import load_toml
from visloco.runtime.toml_schema import Section, quantity
from visloco.sim_backend.terrain.course import Course, redraw_floor
from visloco.sim_backend.terrain.course_file import load_course
from visloco.sim_backend.terrain.generators import TERRAINS, make_course

Share = Annotated[float, quantity(0, 1)]
Speed = Annotated[float, quantity(0.05, 1, "m/s")]
Push = Annotated[float, quantity(0, 100, "N s")]


class Task(Section):
    """A kind of episode: a benchmark terrain, or a course file whose path is from the recipe's folder."""

    terrain: str | None = None
    course: Path | None = None
    gait: Literal["trot", "pace", "walk"] = "trot"
    speed_mps: tuple[Speed, Speed] = (0.375, 0.375)
    steered_share: Share = 0.0  # of episodes that turn, sidestep, stop and change gait at random
    push_ns: Push | None = None  # in every episode, in place of randomise.push_ns
    weight: Annotated[float, quantity(0.001, 1000)] = 1.0
    _loaded: Course | None = PrivateAttr(None)  # it travels with the task, so workers need no files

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

    def read_from(self, folder: Path) -> "Task":
        if self.course is None:
            return self
        task = self.model_copy()
        task._loaded = load_course(folder / self.course)
        return task

    def make_course(self, seed: int) -> Course:
        return redraw_floor(self._loaded, seed) if self._loaded else make_course(str(self.terrain), seed)


class Randomise(Section):
    """On top of the benchmark's own conditions. Each is the largest that is drawn."""

    share: Share = 0.5  # of episodes that get any of these
    push_ns: Push = 10.0
    payload_kg: Annotated[float, quantity(0, 6, "kg")] = 4.0
    mount_shift_m: Annotated[float, quantity(0, 0.1, "m")] = 0.05
    mount_turn_deg: Annotated[float, quantity(0, 20, "degrees")] = 12.0


class Dagger(Section):
    rounds: Annotated[int, quantity(2, 10_000)] = 10  # a round learns from the rounds before it
    episodes: Annotated[int, quantity(1, 100_000)] = 60  # a round
    teacher_rounds: Annotated[int, quantity(0, 10_000)] = 2  # the first ones, which the teacher walks
    steps: Annotated[int, quantity(1, 1_000_000)] = 1000  # of gradient descent, a round
    batch: Annotated[int, quantity(1, 65_536)] = 48
    learning_rate: Annotated[float, quantity(1e-6, 1)] = 3e-3
    kept_rounds: Annotated[int, quantity(1, 10_000)] = 20  # older samples are dropped, to bound memory


class Ars(Section):
    iterations: Annotated[int, quantity(1, 100_000)] = 20
    directions: Annotated[int, quantity(1, 1024)] = 16  # an iteration; each takes two episodes
    sigma: Annotated[float, quantity(1e-5, 1)] = 0.025
    step: Annotated[float, quantity(1e-6, 1)] = 0.015
    best_share: Annotated[float, quantity(0.01, 1)] = 0.5  # of the directions, which make the step
    check_episodes: Annotated[int, quantity(1, 10_000)] = 60  # held out; run before and after the search


class Recipe(Section):
    version: Literal[1] = 1
    network: Literal["stock", "paper", "blind", "heuristic", "pmtg"] = "stock"
    without: Literal["memory", "foothold-height"] | None = None  # for ablations
    seed: Annotated[int, quantity(0, 999_999)] = 0
    start_from: str | None = None  # a shipped policy or an exported file, of the same network
    task: Annotated[list[Task], Field(min_length=1, max_length=1000)]
    randomise: Randomise = Randomise()
    dagger: Dagger | None = None
    ars: Ars | None = None

    @model_validator(mode="after")
    def _has_stage(self) -> "Recipe":
        if not (self.dagger or self.ars):
            raise ValueError("nothing to train: add a [dagger] table, an [ars] table, or both")
        if self.network == "pmtg" and (self.dagger or any(task.gait != "trot" for task in self.task)):
            raise ValueError("the pmtg network only trots, and has no teacher: train it with [ars] alone")
        return self


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("visloco.policies.recipes"))).glob("*.toml"))}


def load_recipe(name_or_path: str) -> Recipe:
    """A shipped recipe by its name, or a file. Its courses are read now, so that a bad one starts nothing."""
    path, shipped = Path(name_or_path), shipped_recipes()
    if not (path.suffix or "/" in name_or_path or path.is_file()):
        path = shipped[check_name("recipe", name_or_path, shipped)]
    recipe = load_toml(path, Recipe)
    start = recipe.start_from
    if start is not None and start.lower() not in shipped_policies():
        start = str(path.parent.absolute() / start)
    tasks = [task.read_from(path.parent) for task in recipe.task]
    return recipe.model_copy(update={"task": tasks, "start_from": start})
