"""The policy stage, paused where it would call its network, so that a learner can answer instead."""

from visloco.runtime.config import Settings
from visloco.runtime.policy.contract import Decision, Observation
from visloco.runtime.policy.stage import PolicyStage, _conclude, _perceive
from visloco.runtime.record_types import Floats32, Records
from visloco.runtime.records import Action, Image, State


class _Learner:
    """It tells the stage what kind of answers will come. They come through `PausedStage.answer`."""

    scored, can_trot = False, True

    def decide(self, observation: Observation, decision: Decision) -> None:
        raise AssertionError("a paused stage calls no network")


class PausedStage(PolicyStage):
    """The controller first reads an action on the tick after `step`, so `answer` may come until then."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, _Learner(), guard=False)

    def step(self, states: Records[State], images: Records[Image]) -> Action:
        _perceive(self._workspaces, self._mounts, states, images)
        self._states = states
        return self._action

    def answer(self, foothold: Floats32, body: Floats32) -> None:
        self.decision.foothold[:], self.decision.body[:] = foothold, body
        _conclude(self._workspaces, False, self._mounts, self._states)
