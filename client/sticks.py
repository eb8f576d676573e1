"""Turns the sticks and buttons of a gamepad or a remote into commands."""

import math
from collections.abc import Callable
from typing import NamedTuple

from visloco.client.driver import BACKWARD_MPS, SIDEWAYS_MPS, TURN_RADPS
from visloco.client.velocity_follower import STILL, Velocity, VelocityFollower
from visloco.runtime.bus.wire import LEASE_S

DEAD_ZONE = 0.15  # A worn stick rests up to this far from its centre.


class Controls(NamedTuple):
    held: bool  # The button without which nothing moves.
    # The sticks, from -1 to 1. Positive is forward, to the left, and turning left.
    forward: float
    left: float
    turn: float
    pressed: tuple[str, ...] = ()  # The verbs whose buttons have gone down since the last reading.


class StickDriver:
    """A full stick asks for `speed_mps`."""

    def __init__(self, follower: VelocityFollower, speed_mps: float, tell: Callable[[str], object]) -> None:
        self._follower, self._speed_mps, self._tell = follower, speed_mps, tell
        self._centred = False  # Sticks count only once they have been seen at rest.
        self._stepped_s, self._told = math.inf, ""

    def step(self, controls: Controls | None, now_s: float) -> None:
        """`controls` is None while the device is not heard."""
        # Presses that piled up while we were kept waiting are stale.
        is_fresh, self._stepped_s = now_s - self._stepped_s < LEASE_S, now_s
        if controls is None:
            self._centred = False
            self._follower.follow(None)
            self._say("the remote is not heard")
            return
        velocity = self._velocity(controls)
        self._centred = self._centred or velocity == STILL
        if "estop" in controls.pressed:
            self._follower.command("estop")
        elif controls.pressed and controls.held and is_fresh:
            self._follower.command(controls.pressed[-1])
        self._follower.follow(velocity if controls.held and self._centred else STILL)
        self._say("ready" if self._centred else "centre both sticks first")

    def _velocity(self, controls: Controls) -> Velocity:
        forward = _beyond_dead_zone(controls.forward)
        top_mps = self._speed_mps if forward > 0 else min(self._speed_mps, BACKWARD_MPS)
        return Velocity(
            forward * top_mps,
            _beyond_dead_zone(controls.left) * SIDEWAYS_MPS,
            _beyond_dead_zone(controls.turn) * TURN_RADPS,
        )

    def _say(self, text: str) -> None:
        if text != self._told:
            self._told = text
            self._tell(text)


def _beyond_dead_zone(stick: float) -> float:
    return math.copysign(min(max(abs(stick) - DEAD_ZONE, 0.0) / (1 - DEAD_ZONE), 1.0), stick)
