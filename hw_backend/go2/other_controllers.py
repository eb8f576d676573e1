"""Finds out whether anything else commands the motors, since two controllers would fight over them."""

import math

from visloco.hw_backend.go2 import messages, services
from visloco.hw_backend.go2.dds import Participant
from visloco.hw_backend.go2.packets import COMMAND_TOPIC, DAMPING_CDR

ASK_PERIOD_S = 0.25
LISTEN_S = 0.5  # Discovery has found any other writer this long after it found the robot.
LOST_S = 1.0  # A robot that was silent for so long may have restarted, and its controller with it.
MAX_UNANSWERED = 4  # A simulator that ignores so many requests has no built-in controller.
STARTING_S = 10.0  # A controller that has been selected may take this long to show.
STREAMING_S = 0.02  # We give way to another writer only while its commands keep coming.
REMEMBERED_S = 0.5
COMMAND_DEPTH = 4  # A stranger's command must not be pushed out by the watchdog's.


class OtherControllers:
    def __init__(self, participant: Participant, simulated: bool) -> None:
        self.built_in: str | None = None  # This is its mode's name, empty if it is off, or None if unknown.
        self.foreign_commands = 0
        self._simulated = simulated
        self._commands = participant.reader(COMMAND_TOPIC, messages.LowCmd, COMMAND_DEPTH)
        self._switcher = services.Service(participant, services.SWITCHER)
        self._overheard = services.SwitcherRequests(participant)
        self._foreign_s = self._selected_s = -math.inf
        self._ask_s, self._unanswered = math.inf, 0

    def poll(self, now_s: float, state_s: float) -> None:
        """`state_s` is when the robot was last heard."""
        for sample in self._commands.take():
            if sample.cdr != DAMPING_CDR:  # Those are the watchdog's.
                self.foreign_commands += 1
                self._foreign_s = now_s
        for api in self._overheard.apis():
            if api == services.SELECT_MODE:
                self.built_in, self._selected_s = "starting", now_s
            elif api == services.RELEASE_MODE:
                self._selected_s = -math.inf
        if now_s - state_s > LOST_S:
            self.built_in, self._ask_s, self._unanswered = None, now_s + LISTEN_S, 0
        elif now_s >= self._ask_s:
            self._ask(now_s)
        elif self._ask_s == math.inf:
            self._ask_s = now_s + LISTEN_S

    def present(self, now_s: float) -> bool:
        return bool(self.built_in) or now_s - self._foreign_s < REMEMBERED_S

    def leave_us_the_motors(self, now_s: float) -> bool:
        return self.built_in == "" and now_s - self._foreign_s > STREAMING_S

    def blocker(self, now_s: float) -> str | None:
        if self.built_in:
            return f"the robot's built-in controller runs ({self.built_in:.40}); run `visloco take-over`"
        if self.present(now_s):
            return "another program sends motor commands; stop it"
        if self.built_in is None:
            return "the robot's motion switcher has not answered yet; it needs firmware 1.0.24 or later"
        return None

    def _ask(self, now_s: float) -> None:
        """Take the answer to the last request, and send the next."""
        answer = self._switcher.answer()
        self._unanswered = 0 if answer else self._unanswered + 1
        name = services.mode_name(answer)
        if self._simulated and self.built_in is None and self._unanswered > MAX_UNANSWERED:
            name = ""
        if name or (name == "" and now_s - self._selected_s > STARTING_S):
            self.built_in = name
        self._switcher.ask(services.CHECK_MODE)
        self._ask_s = now_s + ASK_PERIOD_S
