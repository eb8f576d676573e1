"""The daemon's stages in one process, on simulated time: what evaluation scores and training learns from."""

import math
from collections.abc import Collection
from typing import Protocol

import numpy as np

from visloco.runtime.config import Settings
from visloco.runtime.control.controller import Controller
from visloco.runtime.errors import check_name
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import (
    ACTION,
    CAMERAS,
    COMMAND,
    IMAGE,
    STATE,
    AnyRecord,
    AnyRecords,
    blank,
)
from visloco.runtime.policy.stage import HISTORY_TICKS
from visloco.runtime.records import CONTROL_PERIOD_S, GAITS, POLICY_PERIOD_S, Mode, Verb
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.evaluation.paper_judge import Judge
from visloco.sim_backend.sensors.camera_rig import Eyes
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.world import World

BENCHMARK_SPEED_MPS = 0.375
START_LIMIT_S = 15.0  # a robot that is not walking by now has timed out
NO_IMAGES = np.zeros(len(CAMERAS), IMAGE)


class Pilot(Protocol):
    def step(self, states: AnyRecords, images: AnyRecords) -> AnyRecord:
        """The ACTION that answers the last states, oldest first, and the newest image of each camera."""


class Episode:
    """Stands the robot up, walks it forward (unless `walk` is false) and judges it.

    Between calls, a caller may steer through `command`, push `world`, or replace `pilot`. A pilot that
    needs the world can be given as None and set afterwards. Outcomes in `ignore` do not end the episode.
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
        robot: str = "unitree",
        conditions: Conditions | None = None,
        vision: bool = True,
        native: tuple[int, int] | None = None,
        gui: bool = False,
        ignore: Collection[str] = (),
        walk: bool = True,
    ) -> None:
        self.pilot, self.ignore = pilot, ignore
        self.command, self.action, self.state = blank(COMMAND), blank(ACTION), blank(STATE)
        self.command["gait"] = GAITS.index(check_name("gait", gait, GAITS))
        self.command["velocity_heading_mps"], self.command["expires_s"] = (speed_mps, 0.0), math.inf
        self.controller = Controller(settings)
        self.judge = Judge(course, speed_mps)
        self.eyes = Eyes(settings, seed, native) if vision else None
        self.world = World(course, seed, settings, mesh=robot == "mesh", gui=gui, conditions=conditions)
        self.images = NO_IMAGES
        self.ticks = self.policy_steps = 0
        self._history = np.zeros(2 * HISTORY_TICKS, STATE)
        self._goal: Mode | None = Mode.WALKING if walk else Mode.STANDING  # until it is reached

    @property
    def time_s(self) -> float:
        return self.ticks * CONTROL_PERIOD_S

    @property
    def states(self) -> AnyRecords:
        """The last states, oldest first. The next tick overwrites them."""
        end = (self.ticks - 1) % HISTORY_TICKS + HISTORY_TICKS + 1
        return self._history[end - min(self.ticks, HISTORY_TICKS) : end]

    def send(self, verb: Verb) -> None:
        """Give the controller a new command, with the gait and velocity that `command` holds."""
        self.command["number"] += 1
        self.command["verb"] = verb

    def tick(self) -> str | None:
        """One control period, and a policy step if one is due. The next tick uses that step's action."""
        world, time_s = self.world, self.time_s
        if self.eyes:
            self.eyes.expose(time_s, world.truth, world.terrain)
        self.state = state = self.controller.step(world.sensors, self.action, self.command)
        mode, brake = _remember(self._history, self.ticks, state)
        self.ticks += 1
        outcome = self.judge.update(world.truth, world.terrain, mode)
        if time_s >= (self.policy_steps - 1e-6) * POLICY_PERIOD_S:
            self._step_policy(time_s)
            if self._goal is not None:
                outcome = outcome or self._start(mode)
        world.step(None if brake else state["torque_nm"])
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

    def __enter__(self) -> "Episode":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _step_policy(self, time_s: float) -> None:
        self.policy_steps += 1
        if self.eyes:
            self.images = self.eyes.images(time_s)
        if self.pilot is not None:
            self.action = self.pilot.step(self.states, self.images)

    def _start(self, mode: int) -> str | None:
        """Ask for the next mode, again if it was refused."""
        if mode == self._goal:
            self._goal = None
        elif mode == Mode.PASSIVE:
            self.send(Verb.STAND)
        elif mode == Mode.STANDING:
            self.send(Verb.WALK)
        return "timeout" if self.time_s > START_LIMIT_S else None


@kernel
def _remember(history: AnyRecords, tick: int, state: AnyRecord) -> tuple[int, bool]:
    """Each state is kept twice, so that the last ones always lie in a row."""
    history[tick % HISTORY_TICKS] = state
    history[tick % HISTORY_TICKS + HISTORY_TICKS] = state
    return state.mode, state.brake
