"""A Go2's own remote, whose sticks and buttons come in each state. Reading them sends the robot nothing."""

import time
from collections import Counter

import numpy as np

from visloco.client.sticks import Controls
from visloco.hw_backend.go2.dds import Participant
from visloco.hw_backend.go2.packets import BUTTONS, remote_is_heard
from visloco.hw_backend.go2.port import MAX_SILENCE_S, SECOND_ROBOT_S
from visloco.hw_backend.go2.states import States
from visloco.runtime.config.go2 import Go2
from visloco.runtime.errors import InputError

HOLD_BUTTON = "L1"
VERBS = {"start": "stand", "select": "sit", "A": "reset"}  # The daemon itself reads the emergency button.


class Remote:
    name = "the Go2's remote"

    def __init__(self, settings: Go2) -> None:
        if settings.estop_button in (HOLD_BUTTON, *VERBS):
            raise InputError(
                f"go2.estop_button is {settings.estop_button}, which driving with the remote needs; "
                "choose another, such as B"
            )
        self._participant, self._states = Participant(settings), States(Counter())
        self._states.listen(self._participant)
        self._down = set(BUTTONS)  # A button that is already down when we first hear of it is no press.

    def read(self) -> Controls | None:
        """None unless one robot is heard, and it hears its remote."""
        self._states.drain()
        state, now_s = self._states.newest.fields, time.monotonic()
        silent = now_s - self._states.newest_s > MAX_SILENCE_S
        two_robots = now_s - self._states.second_robot_s < SECOND_ROBOT_S
        if silent or two_robots or not remote_is_heard(state) or not np.isfinite(state.remote.sticks).all():
            self._down = set(BUTTONS)
            return None
        down = {name for bit, name in enumerate(BUTTONS) if state.remote.buttons >> bit & 1}
        pressed, self._down = tuple(verb for name, verb in VERBS.items() if name in down - self._down), down
        left_x, right_x, _, _, left_y = state.remote.sticks.tolist()  # Right and up are positive.
        return Controls(HOLD_BUTTON in down, left_y, -left_x, -right_x, pressed)

    def close(self) -> None:
        self._states.listen(None)
        self._participant.close()
