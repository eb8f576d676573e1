"""Takes the motors over from the Go2's built-in controller, and hands them back. Neither sends a torque."""

import math
import time
from collections import Counter
from collections.abc import Callable

import numpy as np

from visloco.hw_backend.go2 import messages, services
from visloco.hw_backend.go2.dds import Participant
from visloco.hw_backend.go2.packets import COMMAND_TOPIC, DAMPING_CDR, JOINT_SLOTS
from visloco.hw_backend.go2.port import SILENT
from visloco.hw_backend.go2.states import States
from visloco.runtime.errors import VislocoError

MODES = ("normal", "mcf")  # The everyday controller has the first name, or the second on newer firmware.
FOLDED_KNEE_RAD = -2.3  # The built-in controller lies with its knees at -2.65.
STILL_RADPS, STILL_S = 1.0, 0.5
UPRIGHT_COSINE = 0.85
CHECK_S, CHECKS = 0.5, 8  # A request that is sent before discovery is lost, so it is repeated.
CALL_S, LIE_DOWN_S, SWITCH_S = 5.0, 10.0, 20.0
QUIET_S = 1.0


class Handover:
    def __init__(self, participant: Participant, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._states = States(Counter())
        self._states.listen(participant)
        self._commands = participant.reader(COMMAND_TOPIC, messages.LowCmd, services.QUEUE_DEPTH)
        self._switcher = services.Service(participant, services.SWITCHER)
        self._sport = services.Service(participant, services.SPORT)

    def take_over(self) -> None:
        if name := self._mode():
            self._tell(f"the built-in controller runs ({name}); laying the robot down")
            self._lay_down()
            self._tell("it lies; releasing that controller")
            deadline_s = time.monotonic() + SWITCH_S
            while self._mode():
                answer = self._switcher.call(services.RELEASE_MODE, CALL_S)
                if time.monotonic() > deadline_s:
                    raise VislocoError(f"the built-in controller does not let go: {_outcome(answer)}")
                time.sleep(CHECK_S)
        if self._motors_are_driven():
            raise VislocoError("the built-in controller is off, but some program drives the motors")
        self._tell("the built-in controller is off")

    def hand_back(self, mode: str | None = None) -> None:
        modes = (mode,) if mode else MODES
        if name := self._mode():
            self._tell(f"the built-in controller already runs ({name})")
            return
        if self._motors_are_driven() or not self._comes_to_lie(2 * STILL_S):
            raise VislocoError(
                "the robot must lie still and upright, with its legs folded; run `visloco sit`"
            )
        self._tell("starting the built-in controller, which may stand the robot up")
        for name in modes:
            answer = self._switcher.call(services.SELECT_MODE, CALL_S, name=name)
            if answer is None or answer.code == 0:  # A controller may start more slowly than we wait.
                break
        else:
            self._switcher.call(services.RELEASE_MODE, CALL_S)  # This tells the daemon that none is coming.
            raise VislocoError(f"the robot has no mode {' or '.join(modes)}: {_outcome(answer)}; give --mode")
        deadline_s = time.monotonic() + SWITCH_S
        while not (name := self._mode()):
            if time.monotonic() > deadline_s:
                raise VislocoError("the built-in controller did not start; switch the robot off and on again")
            time.sleep(CHECK_S)
        self._tell(f"the built-in controller runs ({name})")

    def _mode(self) -> str:
        for _ in range(CHECKS):
            answer = self._switcher.call(services.CHECK_MODE, CHECK_S)
            if (name := services.mode_name(answer)) is not None:
                return name
        if not self._states.drain():
            raise VislocoError(f"the robot {SILENT}")
        raise VislocoError(
            f"the robot's motion switcher is unusable: {_outcome(answer)}. It came with firmware 1.0.24, "
            "and Unitree's simulator has none and needs none"
        )

    def _lay_down(self) -> None:
        """A standing robot that was released would fall, so we go by its joints and not by the answer."""
        deadline_s, answer = time.monotonic() + LIE_DOWN_S, None
        while time.monotonic() < deadline_s:
            answer = self._sport.call(services.STAND_DOWN, CHECK_S) or answer
            if self._comes_to_lie(LIE_DOWN_S / 4):
                return
        raise VislocoError(
            f"the robot did not lie down ({_outcome(answer)}), so its controller was left running; "
            "lay it down with the remote, and try again"
        )

    def _comes_to_lie(self, within_s: float) -> bool:
        moved_s = time.monotonic()
        deadline_s = moved_s + within_s
        while time.monotonic() < deadline_s:
            time.sleep(services.POLL_S)
            if self._states.drain() and not self._lies_still():
                moved_s = self._states.newest_s
            if self._states.newest_s - moved_s >= STILL_S and self._lies_still():
                return True
        return False

    def _lies_still(self) -> bool:
        state = self._states.newest.fields
        motors, (_, x, y, _) = state.motors[JOINT_SLOTS], state.imu.quaternion.tolist()
        folded = (motors["q"][2::3] < FOLDED_KNEE_RAD).all()
        upright = 1 - 2 * math.hypot(x, y) ** 2 > UPRIGHT_COSINE
        return bool(folded and upright and (np.abs(motors["dq"]) < STILL_RADPS).all())

    def _motors_are_driven(self) -> bool:
        self._commands.take()
        time.sleep(QUIET_S)
        return any(sample.cdr != DAMPING_CDR for sample in self._commands.take())


def _outcome(answer: services.Answer | None) -> str:
    return f"it answered with code {answer.code}" if answer else "it gave no answer"
