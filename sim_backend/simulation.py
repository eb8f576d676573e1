"""What `--robot`, `--physics` and `--conditions` choose, for every command that simulates a robot."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from visloco.runtime.config import Settings
from visloco.runtime.config.load import load_settings
from visloco.runtime.errors import InputError, check_name
from visloco.runtime.robot.description import shipped_robots
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.physics.engine import check_physics

if TYPE_CHECKING:
    from visloco.sim_backend.terrain.course import Course
    from visloco.sim_backend.world import World

CONDITION_SETS = ("paper", "field")
MESH = "mesh"


@dataclass(frozen=True)
class Simulation:
    """How a robot is simulated. Which robot it is stands in the settings."""

    physics: str = "pybullet"
    conditions: str = "paper"
    mesh: bool = False  # The body is PyBullet's own Laikago.

    def draw_conditions(self, seed: int, settings: Settings) -> Conditions:
        if self.conditions == "field":
            return Conditions.draw_field(seed, settings.robot)
        return Conditions.draw(seed)

    def world(
        self,
        course: "Course",
        seed: int,
        settings: Settings,
        *,
        conditions: Conditions | None = None,
        gui: bool = False,
        suspended: bool = False,
    ) -> "World":
        from visloco.sim_backend.world import World  # Of a daemon's processes, only one loads the physics.

        conditions = conditions or self.draw_conditions(seed, settings)
        options = {"mesh": self.mesh, "gui": gui, "suspended": suspended}
        return World(course, seed, settings, physics=self.physics, conditions=conditions, **options)


def choose_simulation(
    config: Path | None, robot: str | None = None, physics: str | None = None, conditions: str | None = None
) -> tuple[Settings, Simulation]:
    """Check the options as a person typed them. With no `robot`, it is the one in the settings."""
    if robot is not None and robot.lower() != "unitree" and not Path(robot).suffix and "/" not in robot:
        robot = check_name("robot", robot, (*shipped_robots(), MESH))
    conditions = check_name("conditions", "paper" if conditions is None else conditions, CONDITION_SETS)
    mesh = robot == MESH
    if physics is None:
        physics = "mujoco" if conditions == "field" else "pybullet"
    if conditions == "field" and (mesh or physics.lower() == "pybullet"):
        other = "--robot mesh" if mesh else "--physics pybullet"
        raise InputError(f"--conditions field runs in MuJoCo, so it cannot go with {other}")
    check_physics(physics, mesh)
    return load_settings(config, "laikago" if mesh else robot), Simulation(physics.lower(), conditions, mesh)
