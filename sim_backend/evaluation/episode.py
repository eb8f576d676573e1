"""The daemon's stages in one process, on simulated time: what evaluation scores and training learns from."""

from collections.abc import Collection
from typing import Protocol, TypeVar

from visloco.runtime.config import Settings
from visloco.runtime.control.controller import Controller
from visloco.runtime.jit import kernel
from visloco.runtime.policy.stage import HISTORY_TICKS
from visloco.runtime.record_types import Records, blank, blanks
from visloco.runtime.records import CONTROL_PERIOD_S, Action, Image, State, Verb
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.evaluation.judge import BENCHMARK_SPEED_MPS
from visloco.sim_backend.evaluation.player import Player
from visloco.sim_backend.evaluation.scenario import Scenario
from visloco.sim_backend.sensors.camera_rig import CameraRig
from visloco.sim_backend.simulation import Simulation
from visloco.sim_backend.terrain.course import Course

__all__ = ["BENCHMARK_SPEED_MPS", "Episode", "Pilot"]

SomeEpisode = TypeVar("SomeEpisode", bound="Episode")


class Pilot(Protocol):
    def step(self, states: Records[State], images: Records[Image]) -> Action:
        """Answer the last states, oldest first, and the newest image of each camera."""


class Episode:
    """Stands the robot up, plays the course's commands or walks it forward, and judges it.

    If `walk` is false, the robot only stands. Between calls, a caller may steer through `command`, push
    `world`, or replace `pilot`. A pilot that needs the world can be given as None and set afterwards.
    `conditions` takes the place of the seed's draw. Outcomes in `ignore` do not end the episode.
    """

    def __init__(
        self,
        course: Course,
        seed: int,
        settings: Settings,
        pilot: Pilot | None,
        *,
        speed_mps: float = BENCHMARK_SPEED_MPS,
        gait: str = "trot",
        simulation: Simulation = Simulation(),  # noqa: B008
        conditions: Conditions | None = None,
        vision: bool = True,
        native: tuple[int, int] | None = None,
        gui: bool = False,
        ignore: Collection[str] = (),
        walk: bool = True,
    ) -> None:
        self.pilot, self.ignore = pilot, ignore
        self.player = Player(course.commands, speed_mps, gait, walk=walk)
        self.command, self.action, self.state = self.player.command, blank(Action), blank(State)
        self.controller = Controller(settings)
        self.world = world = simulation.world(course, seed, settings, conditions=conditions, gui=gui)
        self.scenario = Scenario(world, seed, self.player, speed_mps)
        self.judge = self.scenario.judge
        distort = self.scenario.events.distort
        self.camera_rig = CameraRig(settings, seed, world.conditions, native, distort) if vision else None
        self.images = blanks(Image, len(settings.camera.mounted()))
        self.ticks = self.policy_steps = 0
        self._history = blanks(State, 2 * HISTORY_TICKS)

    @property
    def time_s(self) -> float:
        return self.ticks * CONTROL_PERIOD_S

    @property
    def states(self) -> Records[State]:
        """The last states, oldest first. The next tick overwrites them."""
        end = (self.ticks - 1) % HISTORY_TICKS + HISTORY_TICKS + 1
        return self._history[end - min(self.ticks, HISTORY_TICKS) : end]

    def send(self, verb: Verb) -> None:
        """Give the controller a new command, with the gait and velocity that `command` holds."""
        self.player.send(verb)

    def tick(self) -> str | None:
        """Run one control period, and a policy step if one is due. The next tick uses that step's action."""
        world, time_s = self.world, self.time_s
        if self.camera_rig:
            self.camera_rig.expose(time_s, world.truth, world.terrain)
        self.state = state = self._step_controller()
        mode, brake = _remember(self._history, self.ticks, state)
        self.ticks += 1
        if self.scenario.policy_due:
            self._step_policy(time_s)
        outcome = self.scenario.step(mode, state, self.command)
        world.step(None if brake else state.torque_nm)
        return None if outcome in self.ignore else outcome

    def advance(self) -> str | None:
        """Run up to and including the next policy step, or to the outcome if that comes first."""
        policy_steps, outcome = self.policy_steps, None
        while outcome is None and self.policy_steps == policy_steps:
            outcome = self.tick()
        return outcome

    def run(self) -> str:
        while (outcome := self.advance()) is None:
            pass
        return outcome

    def close(self) -> None:
        self.world.close()

    def __enter__(self: SomeEpisode) -> SomeEpisode:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _step_controller(self) -> State:
        return self.controller.step(self.world.sensors, self.action, self.command)

    def _step_policy(self, time_s: float) -> None:
        self.policy_steps += 1
        if self.camera_rig:
            self.images = self.camera_rig.images(time_s)
        if self.pilot is not None:
            self.action = self.pilot.step(self.states, self.images)


@kernel
def _remember(history: Records[State], tick: int, state: State) -> tuple[int, bool]:
    """Each state is kept twice, so that the last ones always lie in a row."""
    history[tick % HISTORY_TICKS] = state
    history[tick % HISTORY_TICKS + HISTORY_TICKS] = state
    return state.mode, state.brake
