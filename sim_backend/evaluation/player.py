"""Gives a simulated robot its commands. `Episode` and the daemon's simulator both play a course with it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from visloco.runtime.errors import check_name
from visloco.runtime.faults import Response, bits_with, fault_names
from visloco.runtime.record_types import blank
from visloco.runtime.records import GAIT_CHOICES, LAPSED_S, Command, Mode, State, Verb
from visloco.runtime.waypoint import Pose, Velocity, steer_to
from visloco.sim_backend.terrain import script

START_LIMIT_S = 15.0  # A robot that has not set off by then never will.
RUN_OUT_S = 2.0  # The run goes on for this long after the last command.
ROUNDING_S = 1e-6
ENDS_A_WALK = bits_with(Response.BRAKE, Response.SIT, Response.HOLD, Response.HALT)
VERBS = {"walk": Verb.WALK, "goto": Verb.WALK, "stop": Verb.STOP, "sit": Verb.SIT, "stand": Verb.STAND}
STILL = Velocity(0.0, 0.0, 0.0)


@dataclass
class PlayedCommand:
    """A command as it was given, and what came of it."""

    verb: str
    began_s: float
    ended_s: float
    velocity: Velocity | None = None  # A walk has one.
    goal_m: tuple[float, float] | None = None  # A goto has one.
    gait: str | None = None
    refusal: str | None = None  # The fault for which it was refused.
    halted_s: float | None = None
    halted_by: list[str] = field(default_factory=list)
    arrived: bool = False
    # Distance and turn are filled in from the truth, which the player itself never sees.
    asked_m: float = 0.0
    covered_m: float = 0.0
    asked_rad: float = 0.0
    turned_rad: float = 0.0


class Player:
    """Stands the robot up, and then gives it the course's commands, or one walk ahead if there are none.

    It sees only the controller's state, as an operator's program would. The speed and the gait serve every
    command that names none. `duration_s` cuts the commands short. If `walk` is false, the robot only stands.
    """

    def __init__(
        self,
        commands: Sequence[script.Command],
        speed_mps: float,
        gait: str,
        *,
        duration_s: float = math.inf,
        walk: bool = True,
    ) -> None:
        self._speed_mps, self._gait = speed_mps, check_name("gait", gait, GAIT_CHOICES)
        self._duration_s, self._has_script = duration_s, bool(commands) and walk
        self._waiting = iter(commands)
        self.command = blank(Command)
        self.command.gait, self.command.expires_s = GAIT_CHOICES.index(self._gait), math.inf
        if not self._has_script:
            self._steer(Velocity(speed_mps, 0.0, 0.0))
        self.played: list[PlayedCommand] = []
        self.current: PlayedCommand | None = None
        self.due_s = math.inf  # When the next command is to be given.
        self.end_s = math.inf  # When the run is to end, once the commands have run out.
        self.dismissed = False
        self._start_mode: Mode | None = Mode.WALKING if walk and not commands else Mode.STANDING
        self._number = 0  # This is the number under which the current command was sent.

    def has_failed_to_start(self, time_s: float) -> bool:
        return self._start_mode is not None and time_s > START_LIMIT_S

    def step(self, time_s: float, state: State) -> None:
        """Call after each policy step, and after the first tick from `due_s` on."""
        if self._start_mode is not None:
            self._start(time_s, state)
            return
        if self.current is not None:
            self._follow(self.current, time_s, state)
        if time_s >= self.due_s:
            self._give_next(time_s, state)

    def send(self, verb: Verb) -> None:
        """Give the controller a new command, with the gait and velocity that `command` holds."""
        self.command.number += 1
        self.command.verb = verb

    def dismiss(self, time_s: float) -> None:
        """Give no more commands, since somebody else has taken over."""
        self.dismissed = True
        self._finish(time_s)

    def _finish(self, time_s: float) -> None:
        self._start_mode, self.current, self.due_s = None, None, math.inf
        if self._has_script:
            self.end_s = min(self.end_s, time_s + RUN_OUT_S)

    def _start(self, time_s: float, state: State) -> None:
        """Ask for the next mode, and ask again if that was refused."""
        if state.mode == self._start_mode:
            self._start_mode = None
            if self._has_script:
                self.due_s = time_s - ROUNDING_S
                self._give_next(time_s, state)
        elif state.mode == Mode.PASSIVE:
            self.send(Verb.STAND)
        elif state.mode == Mode.STANDING:
            self.send(Verb.WALK)
            self.command.expires_s = time_s + self._duration_s
            velocity = Velocity(self._speed_mps, 0.0, 0.0)
            self._note(PlayedCommand("walk", time_s, time_s, velocity, gait=self._gait))
            del self.played[:-1]

    def _give_next(self, time_s: float, state: State) -> None:
        cut_s = (self.played[0].began_s if self.played else time_s) + self._duration_s - ROUNDING_S
        self._end_walk()
        if time_s >= cut_s or (scripted := next(self._waiting, None)) is None:
            self._finish(time_s - ROUNDING_S)
            return
        self.due_s = min(self.due_s + scripted.seconds, cut_s)
        self.send(VERBS[scripted.verb])
        self._note(played := PlayedCommand(scripted.verb, time_s, time_s))
        if self.command.verb != Verb.WALK:
            return
        played.gait = scripted.gait or self._gait
        self.command.gait, self.command.expires_s = GAIT_CHOICES.index(played.gait), math.inf
        if scripted.verb == "goto":
            played.goal_m = scripted.x, scripted.y
            self._approach(played, played.goal_m, time_s, state)
        else:
            speed_mps = self._speed_mps if scripted.speed is None else scripted.speed
            played.velocity = Velocity(speed_mps, scripted.sideways, scripted.turn)
            self._steer(played.velocity)

    def _note(self, played: PlayedCommand) -> None:
        self.played.append(played)
        self.current, self._number = played, int(self.command.number)

    def _follow(self, played: PlayedCommand, time_s: float, state: State) -> None:
        """Note a refusal or a halt. Neither is answered by asking again."""
        played.ended_s = time_s
        if LAPSED_S < self.command.expires_s <= time_s:
            self.current = None  # The one walk ahead has lasted its duration.
            return
        if state.command_number != self._number or played.refusal or played.halted_s is not None:
            return
        if state.refusal:
            played.refusal = ", ".join(fault_names(int(state.refusal)))
            self._end_walk()  # As in the daemon, a refused walk also ends the one before it.
        elif self.command.verb == Verb.WALK:
            if state.mode != Mode.WALKING or state.faults & ENDS_A_WALK:
                played.halted_s, played.halted_by = time_s, fault_names(int(state.faults))
            elif played.goal_m is not None:
                self._approach(played, played.goal_m, time_s, state)

    def _approach(
        self, played: PlayedCommand, goal_m: tuple[float, float], time_s: float, state: State
    ) -> None:
        """The odometry starts at the course's origin, so the goal serves as it is, but for their drift."""
        x_m, y_m, _ = state.position_odom_m.tolist()
        velocity = steer_to(goal_m, Pose(x_m, y_m, float(state.rpy_rad[2])), self._speed_mps)
        if velocity is None:
            played.arrived, self.due_s = True, time_s - ROUNDING_S
        self._steer(velocity or STILL)

    def _steer(self, velocity: Velocity) -> None:
        self.command.velocity_heading_mps[:] = velocity.forward_mps, velocity.sideways_mps
        self.command.yaw_rate_radps = velocity.turn_radps

    def _end_walk(self) -> None:
        self._steer(STILL)
        self.command.expires_s = LAPSED_S
