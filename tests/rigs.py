"""An episode that a test drives by hand, and whose every torque is checked."""

import numpy as np
from constant_policy import Constant

from visloco.policies.teacher.scripted import Teacher
from visloco.runtime.config import Settings
from visloco.runtime.faults import fault_names
from visloco.runtime.policy.stage import PolicyStage
from visloco.runtime.records import CONTROL_PERIOD_S, Mode, Verb
from visloco.sim_backend.evaluation.episode import Episode
from visloco.sim_backend.terrain.generators import make_course


class Rig(Episode):
    """It obeys only the commands that the test gives. On `flat` it is blind but for the guard."""

    def __init__(self, ground="flat", seed=0, settings=None, network=None, **options):
        settings = settings or Settings()
        course = make_course(ground, seed) if isinstance(ground, str) else ground
        super().__init__(course, seed, settings, None, **options)
        self.pilot = PolicyStage(
            settings, network or (Constant() if ground == "flat" else Teacher(self.world))
        )
        self.outcomes, self.seen_faults = set(), set()
        self.tamper = lambda sensors: None
        self.player.dismiss(0.0)
        self.tick()

    def tick(self):
        self.tamper(self.world.sensors)
        self.outcomes.add(super().tick())
        assert (np.abs(self.state["torque_nm"]) <= self.world.robot.torque_limit_nm).all()
        if self.state["faults"]:
            self.seen_faults.update(self.faults)

    @property
    def mode(self):
        return Mode(self.state["mode"])

    @property
    def faults(self):
        return fault_names(int(self.state["faults"]))

    @property
    def unharmed(self):
        return not self.outcomes & {"edge", "fell", "joint_limit", "fault"}

    @property
    def position_m(self):
        return self.world.truth["position_m"].copy()

    def wait(self, duration_s):
        for _ in range(round(duration_s / CONTROL_PERIOD_S)):
            self.tick()
        return self

    def reach(self, mode, within_s=6.0):
        deadline_s = self.time_s + within_s
        while self.mode != mode:
            assert self.time_s < deadline_s, (self.mode, self.faults)
            self.tick()
        return self

    def order(self, verb):
        """Give a command, and return the fault for which it is refused, if it is."""
        self.send(verb)
        self.tick()
        return "".join(fault_names(int(self.state["refusal"])))

    def stand(self):
        assert not self.order(Verb.STAND)
        return self.reach(Mode.STANDING)

    def walk(self, forward_mps=0.375, sideways_mps=0.0, turn_radps=0.0):
        self.command["velocity_heading_mps"] = forward_mps, sideways_mps
        self.command["yaw_rate_radps"] = turn_radps
        assert not self.order(Verb.WALK)
        return self.reach(Mode.WALKING)
