"""A recipe: the TOML file that says what to train, on what, and for how long."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PrivateAttr, field_validator, model_validator

from visloco.runtime.config import DEFAULT_ROBOT, Settings
from visloco.runtime.errors import InputError, check_name
from visloco.runtime.policy.shipped import shipped_policies
from visloco.runtime.robot.description import shipped_robots
from visloco.runtime.toml_file import load_toml
from visloco.runtime.toml_schema import Section, quantity
from visloco.sim_backend.simulation import Simulation, choose_simulation
from visloco.sim_backend.terrain.course import Course, redraw_floor
from visloco.sim_backend.terrain.course_file import load_course
from visloco.sim_backend.terrain.generators import TERRAINS, make_course

MAX_TASKS = 1000
MAX_PAYLOAD_KG = 6
SAMPLED_SEEDS = 20  # This many courses of a terrain show which gaits its commands ask for.

Share = Annotated[float, quantity(0, 1)]
Speed = Annotated[float, quantity(0.05, 1, "m/s")]
Push = Annotated[float, quantity(0, 100, "N s")]


class Task(Section):
    """A kind of episode: a built-in terrain, or a course file whose path is from the recipe's folder."""

    terrain: str | None = None
    course: Path | None = None
    gait: Literal["trot", "pace", "walk"] = "trot"
    speed_mps: tuple[Speed, Speed] = (0.375, 0.375)
    steered_share: Share = 0.0  # These episodes turn, sidestep, stop and change gait at random.
    push_ns: Push | None = None  # It applies to every episode, in place of randomise.push_ns.
    weight: Annotated[float, quantity(0.001, 1000)] = 1.0
    _loaded: Course | None = PrivateAttr(None)  # It travels with the task, so workers need no files.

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

    def make_course(self, seed: int, length_scale: float = 1.0) -> Course:
        if self._loaded:
            return redraw_floor(self._loaded, seed)
        return make_course(str(self.terrain), seed, length_scale)

    def summary(self) -> str:
        """Such as `stones, trot at 0.3-0.45 m/s`."""
        speeds = "-".join(f"{speed_mps:g}" for speed_mps in sorted(set(self.speed_mps)))
        pushed = ", pushed" if self.push_ns else ""
        return f"{self.terrain or self.course}, {self.gait} at {speeds} m/s{pushed}"

    def gaits(self) -> set[str]:
        """The task's own gait, and those that its courses' commands name."""
        seeds = range(SAMPLED_SEEDS if self.make_course(0).commands else 0)
        commands = (command for seed in seeds for command in self.make_course(seed).commands)
        return {self.gait, *(command.gait for command in commands if command.gait)}


class Randomise(Section):
    """These come on top of the conditions. Each is the largest that is drawn for a Laikago."""

    share: Share = 0.5  # Only this share of the episodes gets any of them.
    push_ns: Push = 10.0
    payload_kg: Annotated[float, quantity(0, MAX_PAYLOAD_KG, "kg")] = 4.0
    mount_shift_m: Annotated[float, quantity(0, 0.1, "m")] = 0.05
    mount_turn_deg: Annotated[float, quantity(0, 20, "degrees")] = 12.0


class Dagger(Section):
    rounds: Annotated[int, quantity(2, 10_000)] = 10  # A round learns from the rounds before it.
    episodes: Annotated[int, quantity(1, 100_000)] = 60  # In each round.
    teacher_rounds: Annotated[int, quantity(0, 10_000)] = 2  # The teacher walks these first rounds.
    steps: Annotated[int, quantity(1, 1_000_000)] = 1000  # Of gradient descent, in each round.
    batch: Annotated[int, quantity(1, 65_536)] = 48
    learning_rate: Annotated[float, quantity(1e-6, 1)] = 3e-3
    kept_rounds: Annotated[int, quantity(1, 10_000)] = 20  # Older samples are dropped, to bound memory.


class Ars(Section):
    iterations: Annotated[int, quantity(1, 100_000)] = 20
    directions: Annotated[int, quantity(1, 1024)] = 16  # In each iteration. Each takes two episodes.
    sigma: Annotated[float, quantity(1e-5, 1)] = 0.025
    step: Annotated[float, quantity(1e-6, 1)] = 0.015
    best_share: Annotated[float, quantity(0.01, 1)] = 0.5  # This share of the directions makes the step.
    check_episodes: Annotated[int, quantity(1, 10_000)] = 60  # They run before and after the search.


class Comparing(Section):
    """The comparison of the new policy with the old, which ends every run."""

    episodes: Annotated[int, quantity(1, 1000)] | None = None  # On each task, to begin with.
    inherited_tasks: bool = True  # The starting policy's tasks are compared too.


class Recipe(Section):
    version: Literal[1] = 1
    network: Literal["stock", "paper", "blind", "heuristic", "pmtg"] = "stock"
    without: Literal["memory", "foothold-height"] | None = None  # This is for ablations.
    seed: Annotated[int, quantity(0, 999_999)] = 0
    # This is a shipped policy or an exported file, of the same network.
    start_from: Annotated[str, Field(min_length=1)] | None = None
    rehearsal: Annotated[float, quantity(0, 10)] = 1.0  # Episodes of its tasks, for each of the recipe's.
    robot: str = DEFAULT_ROBOT
    physics: Literal["pybullet", "mujoco"] | None = None
    conditions: Literal["paper", "field"] = "paper"
    task: Annotated[list[Task], Field(min_length=1, max_length=MAX_TASKS)]
    randomise: Randomise = Randomise()
    dagger: Dagger | None = None
    ars: Ars | None = None
    comparison: Comparing = Comparing()
    _folder: Path = PrivateAttr(Path())
    # These travel with the recipe, so workers need no robot file.
    _settings: Settings = PrivateAttr(default_factory=Settings)
    _simulation: Simulation = PrivateAttr(default_factory=Simulation)

    @property
    def folder(self) -> Path:
        """The recipe's paths are from here."""
        return self._folder

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def simulation(self) -> Simulation:
        return self._simulation

    def only(self, task: Task) -> "Recipe":
        """The same recipe, with this task in place of its own."""
        return self.model_copy(update={"task": [task]})

    def resolved(
        self, folder: Path, robot: str | None, physics: str | None, conditions: str | None
    ) -> "Recipe":
        """Read its robot and its courses now, so that a bad one starts nothing.

        The last three arguments take the place of its keys.
        """
        if robot is None:
            is_file = Path(self.robot).suffix or "/" in self.robot
            robot = str(folder.absolute() / Path(self.robot).expanduser()) if is_file else self.robot
        settings, simulation = choose_simulation(
            None, robot, physics or self.physics, conditions or self.conditions
        )
        start = self.start_from and str(_find_start(self.start_from, settings.robot.name, folder.absolute()))
        chosen = {
            "robot": settings.robot.name,
            "physics": simulation.physics,
            "conditions": simulation.conditions,
            "task": [task.read_from(folder) for task in self.task],
            "start_from": start,
        }
        recipe = self.model_copy(update=chosen)
        recipe._folder, recipe._settings, recipe._simulation = folder, settings, simulation
        return recipe

    @model_validator(mode="after")
    def _suits_network(self) -> "Recipe":
        if self.network == "pmtg" and (self.dagger or any(task.gait != "trot" for task in self.task)):
            raise ValueError("the pmtg network only trots, and has no teacher: train it with [ars] alone")
        return self


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("visloco.policies.recipes"))).glob("*.toml"))}


def read_recipe(
    name_or_path: str, robot: str | None = None, physics: str | None = None, conditions: str | None = None
) -> Recipe:
    """A shipped recipe by its name, or a file. The other arguments take the place of its keys."""
    path, shipped = Path(name_or_path), shipped_recipes()
    if not (path.suffix or "/" in name_or_path or path.is_file()):
        path = shipped[check_name("recipe", name_or_path, shipped)]
    recipe = load_toml(path, Recipe)
    try:
        return recipe.resolved(path.parent, robot, physics, conditions)
    except InputError as error:
        raise InputError(f"{name_or_path}: {error}") from None


def load_recipe(
    name_or_path: str, robot: str | None = None, physics: str | None = None, conditions: str | None = None
) -> Recipe:
    """Read a recipe, and refuse one that `visloco train` cannot carry out."""
    recipe = read_recipe(name_or_path, robot, physics, conditions)
    if not (recipe.dagger or recipe.ars):
        raise InputError(f"{name_or_path}: nothing to train: add a [dagger] table, an [ars] table, or both")
    if recipe.network == "pmtg" and any(task.make_course(0).commands for task in recipe.task):
        raise InputError(
            f"{name_or_path}: the pmtg network only trots straight ahead, so no course may have commands"
        )
    return recipe


def _find_start(start_from: str, robot: str, folder: Path) -> Path:
    """`stock` is this robot's shipped policy, or else the Laikago's. `laikago/stock` names the robot too."""
    owner, _, name = start_from.lower().rpartition("/")
    owners = (robot, DEFAULT_ROBOT) if "/" not in start_from else shipped_robots().keys() & {owner}
    shipped = (shipped_policies(each).get(name) for each in owners)
    return next(filter(None, shipped), folder / start_from)
