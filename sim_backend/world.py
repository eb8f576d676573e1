"""A robot on a course, with its motors and sensors, stepped one control period at a time."""

from collections.abc import Sequence

import numpy as np

from visloco.runtime.config import Settings
from visloco.runtime.errors import InputError
from visloco.runtime.record_types import Floats, Records, blank, blanks
from visloco.runtime.records import CONTROL_PERIOD_S
from visloco.runtime.robot.model import Robot
from visloco.sim_backend.conditions import Conditions, Stream, generator
from visloco.sim_backend.physics.body import actual_robot, lying_pose
from visloco.sim_backend.physics.bullet.engine import BulletEngine
from visloco.sim_backend.physics.bullet.mesh import MESH_LYING_HEIGHT_M, mesh_model
from visloco.sim_backend.physics.bullet.robots import RobotModel
from visloco.sim_backend.physics.bullet.urdf import robot_urdf
from visloco.sim_backend.physics.bullet.window import Window
from visloco.sim_backend.physics.engine import PHYSICS_STEP_S, Engine, check_physics
from visloco.sim_backend.physics.gantry import Gantry
from visloco.sim_backend.physics.motors import brake_limits_nm, drive, make_motors, set_delay
from visloco.sim_backend.sensors.proprioception import Proprioception
from visloco.sim_backend.terrain.boxes import Box
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.terrain.ground import Terrain
from visloco.sim_backend.terrain.surroundings import Surroundings
from visloco.sim_backend.truth import Truth

HANGING_RAD = np.tile([0.0, 0.5, -1.2], (4, 1))
HANGING_HEIGHT_M = 0.7  # For a robot with the Laikago's legs.
SETTLING_S = 0.16
# A braked robot at rest is left alone, or the solver's small errors would slide it 0.1 mm a second.
RESTING_SPEED = 0.005  # In m/s for the trunk, and in rad/s for the joints.
SLEEP_AFTER_S = 0.5
LEVEL_WXYZ = (1.0, 0.0, 0.0, 0.0)
NO_TORQUE_NM = np.zeros((4, 3))


class World:
    """Each step overwrites `sensors` and `truth`. The clock starts at 0, with the robot at rest.

    The robot starts lying at the origin, or hanging above it if `suspended`. With `mesh`, PyBullet's own
    Laikago stands in for it. The conditions are the paper's draw for the seed, unless they are given.
    """

    def __init__(
        self,
        course: Course,
        seed: int,
        settings: Settings,
        *,
        physics: str = "pybullet",
        mesh: bool = False,
        gui: bool = False,
        conditions: Conditions | None = None,
        suspended: bool = False,
    ) -> None:
        physics = check_physics(physics, mesh)
        if mesh and settings.robot.name != "laikago":
            raise InputError(f"the mesh robot is a Laikago, and the settings are for {settings.robot.name}")
        self.course, self.robot = course, settings.robot.record()
        self.conditions = conditions = conditions or Conditions.draw(seed)
        self.hanging_height_m = HANGING_HEIGHT_M * float(self.robot.length_scale)

        self.truth, self.motors = blank(Truth), make_motors(self.robot, conditions)
        noise = generator(seed, Stream.SENSORS)
        self._proprioception = Proprioception(self.truth, self.motors, conditions, noise)
        self.sensors, self.sensor_errors = self._proprioception.sensors, self._proprioception.errors
        # These views are kept, since looking up a field costs as much as a kernel's whole work.
        self._joint_radps, self._position_m = self.truth.joint_radps, self.truth.position_m

        self._steps = -round(SETTLING_S / PHYSICS_STEP_S)
        self._braked, self._rested_s = False, 0.0
        self._gantry: Gantry | None = None
        self._push_n, self._push_steps = [0.0, 0.0, 0.0], 0
        self.surroundings = Surroundings(course, self._time_s, self.robot.length_scale)

        actual = actual_robot(settings, conditions)
        model = mesh_model(actual, settings, conditions) if mesh else RobotModel(robot_urdf(actual))
        self._window = Window(model) if gui else None
        self.engine = _make_engine(physics, model, actual, conditions, self.truth)
        self.engine.set_ground(self.surroundings, self._position_m, self._time_s)
        self._settle(mesh, suspended)

    @property
    def terrain(self) -> Terrain:
        """The ground in sight, where it is now. Later steps replace it, and never change it."""
        return self.surroundings.terrain

    @property
    def boxes(self) -> Records[Box]:
        """The boxes of `terrain`. The floor comes first."""
        return self.surroundings.terrain.boxes

    def step(self, torque_nm: Floats | None, duration_s: float = CONTROL_PERIOD_S) -> None:
        """Answer `sensors` with torques, or None for the brake, and run a whole number of physics steps."""
        if torque_nm is None or self._braked:
            self._set_brake(torque_nm is None, duration_s)
        if self._gantry:
            self.engine.hold(*self._gantry.move(duration_s))
        if self._gantry or self._push_steps:
            self.wake()
        given_nm = np.empty((round(duration_s / PHYSICS_STEP_S), NO_TORQUE_NM.size))
        drive(self.motors, NO_TORQUE_NM if torque_nm is None else torque_nm, self._joint_radps, given_nm)
        for step in range(len(given_nm)):
            if self._rested_s < SLEEP_AFTER_S:
                self.engine.step(given_nm[step], self._push_n if self._push_steps else None, self._time_s)
            if self._push_steps:
                self._push_steps -= 1
            self._steps += 1
        self._read(duration_s)

    def push(self, force_n: Sequence[float] | Floats, duration_s: float) -> None:
        """Push the trunk's centre of mass from now on, with a force in the course frame."""
        self._push_n = [float(component) for component in force_n]
        self._push_steps = max(round(duration_s / PHYSICS_STEP_S), 0)

    def hold(
        self,
        position_m: Sequence[float] | Floats,
        quaternion_wxyz: Sequence[float] | Floats = LEVEL_WXYZ,
        duration_s: float = 0.0,
    ) -> None:
        """Carry the trunk to a pose over `duration_s`, and keep it there until `release`."""
        self._gantry = Gantry(self.truth, position_m, quaternion_wxyz, duration_s)

    def release(self) -> None:
        self.engine.release()
        self._gantry = None

    def place(self, position_m: Sequence[float], joint_rad: Floats) -> None:
        """Put the robot down at rest, level and heading +x."""
        self.engine.place(position_m, joint_rad)
        self._proprioception.forget_motion()
        self.wake()
        self._read(CONTROL_PERIOD_S)

    def wake(self) -> None:
        """Simulate the robot again if it was left alone at rest, since something may now move it."""
        self._rested_s = 0.0

    def set_delay(self, delay_s: float) -> None:
        """Change the time from a sensor reading to its torque."""
        set_delay(self.motors, delay_s)

    def add_box(self, box: Box) -> int:
        """Make a box appear, for the physics and the cameras. Returns its number, for `remove_box`."""
        boxes = blanks(Box, 1)
        boxes[0] = box
        number = self.surroundings.add(boxes)
        self._ground_changed()
        return number

    def remove_box(self, number: int) -> None:
        self.surroundings.remove(number)
        self._ground_changed()

    def close(self) -> None:
        if self._window:
            self._window.close()
        self._window = None
        self.engine.close()

    def __enter__(self) -> "World":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _time_s(self) -> float:
        return self._steps * PHYSICS_STEP_S

    def _settle(self, mesh: bool, suspended: bool) -> None:
        if suspended:
            hanging_m = (0.0, 0.0, self.hanging_height_m)
            self.place(hanging_m, HANGING_RAD.clip(self.robot.joint_min_rad, self.robot.joint_max_rad))
            self.hold(hanging_m)
        else:
            height_m, joint_rad = lying_pose(self.robot)
            self.place((0.0, 0.0, MESH_LYING_HEIGHT_M if mesh else height_m), joint_rad)
        while self._steps < 0:
            self.step(None)

    def _set_brake(self, braked: bool, duration_s: float) -> None:
        self._braked = braked
        self.engine.set_brake(brake_limits_nm(self.motors, self._joint_radps) if braked else NO_TORQUE_NM)
        speeds = np.concatenate([self._joint_radps.ravel(), self.truth.velocity_mps])
        resting = braked and np.abs(speeds).max() < RESTING_SPEED
        self._rested_s = self._rested_s + duration_s if resting else 0.0

    def _ground_changed(self) -> None:
        self.course = self.surroundings.course
        self.wake()
        self._follow_ground(self._time_s)

    def _follow_ground(self, time_s: float) -> None:
        if self.surroundings.follow(self._position_m, time_s):
            self.engine.set_ground(self.surroundings, self._position_m, time_s)

    def _read(self, elapsed_s: float) -> None:
        time_s = self._time_s
        self.engine.read()
        self._proprioception.measure(time_s, elapsed_s)
        self._follow_ground(time_s)
        if self._window:
            self._window.show(self.truth, self.surroundings)


def _make_engine(
    physics: str, model: RobotModel, robot: Robot, conditions: Conditions, truth: Truth
) -> Engine:
    if physics == "pybullet":
        return BulletEngine(model, robot, conditions, truth)
    from visloco.sim_backend.physics.mujoco.engine import MujocoEngine  # MuJoCo is an optional extra.

    return MujocoEngine(robot, conditions, truth)
