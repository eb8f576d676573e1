"""What the simulator tells the daemon of how its run is going."""

import json
from typing import Any

from visloco.runtime.bus import wire
from visloco.runtime.bus.topics import Truth
from visloco.runtime.record_types import blanks
from visloco.sim_backend.evaluation.scenario import Scenario
from visloco.sim_backend.evaluation.scores import account
from visloco.sim_backend.evaluation.trace import rpy_rad
from visloco.sim_backend.link import Link, Touchdown
from visloco.sim_backend.world import World

PROVISIONAL = (None, "halted", "safe")  # The robot is still up, so a later outcome takes the place of these.


class Verdict:
    """When an operator drives, only harm is an outcome, and the paper's `fault` is not taken for harm."""

    def __init__(self, link: Link, world: World, scenario: Scenario) -> None:
        self._link, self._world, self._scenario = link, world, scenario
        self.outcome: str | None = None
        self.late_ticks = self.bad_torques = 0
        self.waited_s = 0.0
        self._first_met_s: dict[str, float] = {}

    def note(self, outcome: str | None) -> None:
        """Call on every tick, with the scenario's outcome."""
        judge = self._scenario.judge
        while judge.touchdowns:
            touchdown = blanks(Touchdown, 1)
            touchdown[0] = judge.touchdowns.pop(0)
            self._link.touchdowns.put(touchdown[0])
        harms = [harm.outcome for harm in judge.harms]
        news = [name for name in (outcome, *harms) if name and name not in self._first_met_s]
        for name in news:
            self._first_met_s[name] = round(float(self._world.truth.time_s), 3)
        if self._scenario.player is None:
            outcome = next((harm for harm in harms if harm != "fault"), None)
        worsens = judge.course.judge == "field" and self._scenario.player is None
        if outcome and outcome != self.outcome and (self.outcome in PROVISIONAL or worsens):
            self.outcome = outcome
            self.publish()
        elif news:
            self.publish()

    def publish(self) -> None:
        verdict = {
            "outcome": self.outcome,
            "outcomes": self._first_met_s,
            "distance_m": self._scenario.judge.distance_m,
            "upright": float(self._world.truth.rotation[2, 2]),  # It is the cosine of the trunk's tilt.
            "bad_torques": self.bad_torques,
            "simulator": {"late_ticks": self.late_ticks, "waited_s": round(self.waited_s, 3)},
        }
        self._link.verdicts.write(wire.pack(verdict))

    def truth(self) -> dict[str, Any]:
        """The fields of the message `Truth`, for a script that steps the simulation."""
        truth = self._world.truth
        return Truth(
            time_s=float(truth.time_s),
            tick=self._scenario.ticks,
            position_m=truth.position_m.tolist(),
            rpy_rad=rpy_rad(truth.rotation).tolist(),
            velocity_mps=truth.velocity_mps.tolist(),
            joint_rad=truth.joint_rad.tolist(),
            foot_m=truth.leg_points_m[:, -1].tolist(),
            foot_load_n=truth.foot_load_n.tolist(),
            harms=[harm.outcome for harm in self._scenario.judge.harms],
        )._asdict()

    def publish_account(self) -> None:
        player = self._scenario.player
        entry = account(self._scenario.judge.harms, player.played if player else [])
        self._link.accounts.write(json.dumps(entry).encode())
