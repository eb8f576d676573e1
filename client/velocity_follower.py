"""Turns a stream of velocities, as from a gamepad or a planner, into walks."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import zmq

from visloco.client import Client, VislocoError
from visloco.client.commander import Commander

ANSWER_S = 1.0


class Velocity(NamedTuple):
    speed_mps: float
    sideways_mps: float
    turn_radps: float


STILL = Velocity(0.0, 0.0, 0.0)


class VelocityFollower:
    """It never waits for a motion to end. `tell` is given each refusal and halt, as a sentence.

    Once a walk has been halted, refused or stopped by anybody else, no other begins until STILL has come.
    Otherwise the robot would set off again by itself as soon as the cause had gone.
    """

    def __init__(self, client: Client, gait: str | None, tell: Callable[[str], object]) -> None:
        self.walking = False
        self.blocked_by: str | None = None
        self._gait, self._tell = gait, tell
        self._context = zmq.Context()
        self._commander = Commander(self._context, client.endpoint, ANSWER_S)

    def follow(self, velocity: Velocity | None) -> None:
        """Call this at least every 0.5 s. None is silence, which stops a walk but unblocks nothing."""
        try:
            if velocity is None or velocity == STILL:
                self._end_walk()
            elif self.walking:
                self._check_going(self._commander.ask("steer", **velocity._asdict()))
            elif not self.blocked_by:
                self._commander.greet()
                self._commander.ask("walk", **velocity._asdict(), gait=self._gait)
                self.walking = True
        except VislocoError as error:
            self._block(str(error))
        if velocity == STILL:
            self.blocked_by = None

    def command(self, verb: str) -> None:
        """Send `stand`, `sit`, `stop`, `estop` or `reset`."""
        try:
            if verb == "estop":
                self._commander.estop()
            else:
                if verb != "stop":
                    self._commander.greet()
                self._commander.ask(verb)
        except VislocoError as error:
            self._tell(f"{verb} failed: {error}")
        # A walk that is no longer renewed ends by itself, so it stops even if the command failed.
        if verb in ("stop", "estop") or (self.walking and verb != "reset"):
            self._block(f"{verb} was asked for")

    def close(self) -> None:
        with suppress(VislocoError):
            self._end_walk()
        self._context.destroy(linger=0)

    def _end_walk(self) -> None:
        """Ask first how it is going, so as to notice a halt, and to stop nobody else's walk."""
        if self.walking:
            self.walking = False
            self._check_going(self._commander.ask("hello"))
            self._commander.ask("stop")

    def _check_going(self, reply: dict[str, Any]) -> None:
        """A robot that halts is still `going` until it has ended its step, but its fault shows at once."""
        if reply["faults"]:
            causes = ". ".join(reply["explanations"])
            raise VislocoError(f"the robot halted ({', '.join(reply['faults'])}): {causes}")
        if reply["walk"] != "going":
            raise VislocoError(f"the walk was {reply['walk'] or 'stopped'}")

    def _block(self, cause: str) -> None:
        self.walking = False
        if cause != self.blocked_by:
            self.blocked_by = cause
            self._tell(f"{cause}; the next walk needs a zero command first")
