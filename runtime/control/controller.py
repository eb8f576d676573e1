"""The control stage."""

import numpy as np

from visloco.runtime.config import Settings
from visloco.runtime.control.horizon import STEPS
from visloco.runtime.control.mpc.osqp_solver import OsqpSolver
from visloco.runtime.control.tick import MEMORY, finish_tick, tick
from visloco.runtime.control.tuning import default_tuning
from visloco.runtime.legacy_records import ACTION, COMMAND, SENSORS, AnyRecord, blank
from visloco.runtime.robot.laikago import GRAVITY_MPS2
from visloco.runtime.robot.legacy_dynamics import rigid_body


class Controller:
    def __init__(self, settings: Settings, tuning: AnyRecord | None = None) -> None:
        self._memories = np.zeros(1, MEMORY)
        self.memory = memory = self._memories[0]
        self._state, self._problem = memory["state"], memory["problem"]
        self._osqp = OsqpSolver(STEPS)

        mass_kg, com_body_m, inertia_kgm2 = rigid_body(settings.payload.mass_kg, settings.payload.position_m)
        memory["tuning"] = default_tuning() if tuning is None else tuning
        memory["body"] = com_body_m, np.linalg.inv(inertia_kgm2)
        memory["contact_threshold_n"] = settings.control.contact_threshold_n
        memory["use_active_set"] = settings.control.solver == "active-set"
        memory["watch"]["hot_motor_c"] = settings.safety.hot_motor_c
        memory["watch"]["max_power_w"] = settings.safety.max_power_w
        memory["clock"]["swing_scale"] = memory["clock"]["dwell_scale"] = 1.0
        self._problem["mass_kg"], self._problem["gravity_mps2"] = mass_kg, GRAVITY_MPS2
        for name in ("friction", "weights", "force_weight"):
            self._problem[name] = memory["tuning"][name]

    def step(self, sensors: AnyRecord, action: AnyRecord, command: AnyRecord) -> AnyRecord:
        """The new STATE, with the torques to send. The next step overwrites it."""
        if not tick(self._memories, sensors, action, command):
            finish_tick(self.memory, self._osqp.solve(self._problem))
        return self._state


def warm_up() -> None:
    controller = Controller(Settings())
    controller.step(blank(SENSORS), blank(ACTION), blank(COMMAND))
    finish_tick(controller.memory, True)
