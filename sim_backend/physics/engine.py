"""What the simulator asks of a physics engine: to step torques, and to fill in the truth."""

import importlib.util
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from visloco.runtime.errors import InputError, check_name
from visloco.runtime.extras import install_command

if TYPE_CHECKING:
    from visloco.runtime.record_types import Floats
    from visloco.sim_backend.terrain.surroundings import Surroundings

ENGINES = ("pybullet", "mujoco")
PHYSICS_STEP_S = 0.002


class Engine(Protocol):
    """One robot on the ground near it. Poses are those of the body frame, in the course frame."""

    def step(self, torque_nm: "Floats", push_n: Sequence[float] | None, time_s: float) -> None:
        """Run the physics step that starts at `time_s`. A push acts on the trunk's centre of mass."""

    def read(self) -> None:
        """Fill in the truth that the engine was built with, all but its time."""

    def set_brake(self, limit_nm: "Floats") -> None:
        """Let each joint resist motion with up to this torque, on top of its own friction."""

    def set_ground(self, surroundings: "Surroundings", position_m: "Floats", time_s: float) -> None:
        """Load the ground that a robot near `position_m` can touch."""

    def set_friction(self, friction: float) -> None:
        """Give all of the ground this friction from now on."""

    def scale_foot_friction(self, leg: int, scale: float) -> None:
        """Leave one foot with this share of its grip."""

    def pin_foot(self, leg: int) -> None:
        """Fix the foot's centre where it is."""

    def place(self, position_m: Sequence[float], joint_rad: "Floats") -> None:
        """Put the robot down at rest, level and heading +x."""

    def hold(self, position_m: "Floats", quaternion_wxyz: "Floats") -> None:
        """Hold the trunk rigidly in a pose, which is near its present one."""

    def release(self) -> None:
        """Let go of the trunk, if it is held."""

    def close(self) -> None:
        """Free the engine. It may be called twice."""


def check_physics(name: str, mesh: bool = False) -> str:
    """Return the engine's name in lower case, or say why it cannot run."""
    name = check_name("physics engine", name, ENGINES)
    if name == "mujoco" and mesh:
        raise InputError("the mesh robot is PyBullet's own, and does not run in MuJoCo")
    if name == "mujoco" and not importlib.util.find_spec("mujoco"):
        raise InputError(f"this needs MuJoCo; run {install_command('mujoco')}")
    return name
