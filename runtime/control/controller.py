"""The control stage."""

from typing import cast

import numpy as np

from visloco.runtime.config import Settings
from visloco.runtime.control.acting import act
from visloco.runtime.control.gait import set_tempo
from visloco.runtime.control.horizon import STEPS
from visloco.runtime.control.memory import Memory
from visloco.runtime.control.mpc.osqp_solver import OsqpSolver
from visloco.runtime.control.tick import tick
from visloco.runtime.control.tuning import Tuning, default_tuning
from visloco.runtime.record_types import Records, blank, layout_of
from visloco.runtime.records import Action, Command, Sensors, State
from visloco.runtime.robot.dynamics import rigid_body
from visloco.runtime.robot.model import GRAVITY_MPS2

MEMORY_LAYOUT = layout_of(Memory, steps=STEPS)


class Controller:
    def __init__(self, settings: Settings, tuning: Tuning | None = None) -> None:
        self._memories = cast(Records[Memory], np.zeros(1, MEMORY_LAYOUT))
        self.memory = self._memories[0]
        self._state, self._problem = self.memory.state, self.memory.problem
        self._osqp = OsqpSolver(STEPS)
        _configure(self.memory, settings, tuning)

    def step(self, sensors: Sensors, action: Action, command: Command) -> State:
        """Returns the new state, with the torques to send. The next step overwrites it."""
        if not tick(self._memories, sensors, action, command):
            act(self.memory, self._osqp.solve(self._problem))
        return self._state


def _configure(memory: Memory, settings: Settings, tuning: Tuning | None) -> None:
    memory.robot = robot = settings.robot.record()
    memory.tuning = tuning = default_tuning(robot) if tuning is None else tuning
    memory.contact_threshold_n[:] = settings.control.contact_threshold_n
    memory.use_active_set = settings.control.solver == "active-set"
    memory.monitor.hot_motor_c = settings.safety.hot_motor_c
    memory.monitor.low_battery_percent = settings.safety.low_battery_percent
    memory.monitor.max_power_w = settings.safety.max_power_w
    set_tempo(memory.clock, 1.0, 1.0, robot)

    body, problem, payload = memory.body, memory.problem, settings.payload
    body.mass_kg, body.com_body_m, inertia_kgm2 = rigid_body(robot, payload.mass_kg, payload.position_m)
    axes = np.sqrt([tuning.roll_inertia_share, 1.0, 1.0])
    body.inverse_inertia_body[:] = np.linalg.inv(np.outer(axes, axes) * inertia_kgm2)
    problem.mass_kg, problem.gravity_mps2, problem.friction = body.mass_kg, GRAVITY_MPS2, tuning.friction
    problem.weights, problem.force_weight = tuning.weights, tuning.force_weight


def warm_up() -> None:
    """Compile or load the kernels, so that the first real tick is on time."""
    controller = Controller(Settings())
    controller.step(blank(Sensors), blank(Action), blank(Command))
    act(controller.memory, True)
