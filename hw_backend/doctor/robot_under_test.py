"""The robot as the doctor's checks use it: its link, run tick by tick within gentle limits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from visloco.hw_backend.doctor import prompts
from visloco.hw_backend.doctor.findings import Finding
from visloco.hw_backend.doctor.prompts import Prompt
from visloco.hw_backend.link.confirmation import LinkSettings
from visloco.hw_backend.link.supervision import SupervisedLink
from visloco.runtime.errors import VislocoError
from visloco.runtime.record_types import Floats, Integers, blank
from visloco.runtime.records import CONTROL_PERIOD_S, Sensors, State
from visloco.runtime.robot.model import GRAVITY_MPS2, Robot

PROMPT_TIMEOUT_S = 60.0
MAX_TORQUE_SHARE = 0.2  # This is of the strongest motor's limit.
MAX_SPEED_RADPS = 10.0
MIN_UPRIGHT_COSINE = 0.85
LIMP = np.zeros((4, 3))
UP = np.array([0.0, 0.0, 1.0])

# This gives the twelve torques for a time. Where it is None, the motors are braked.
TorqueLaw = Callable[[float], Floats] | None


class Operator(Protocol):
    """The person beside the robot."""

    def tell(self, text: str) -> None: ...

    def agrees(self, question: str) -> bool: ...

    def is_ready(self) -> bool:
        """Say whether Enter has been pressed, without waiting."""


class RobotUnderTest(ABC):
    """Each robot adds the checks and the advice that depend on its protocol."""

    settings: LinkSettings

    def __init__(self, link: SupervisedLink, model: Robot, operator: Operator) -> None:
        self.link, self.model, self.operator = link, model, operator
        self.sensors, self._state = blank(Sensors), blank(State)
        self._max_torque_nm = MAX_TORQUE_SHARE * float(model.torque_limit_nm.max())

    @abstractmethod
    def identity(self) -> str: ...

    @abstractmethod
    def check_link(self) -> Iterator[Finding]:
        """This sends the brake at most. The first finding says whether the robot is heard at all."""

    @abstractmethod
    def check_imu(self) -> Finding: ...

    @abstractmethod
    def check_remote(self) -> Finding: ...

    @abstractmethod
    def check_silence(self) -> Iterator[Finding]:
        """Find out what happens to the motors when our commands stop."""

    @abstractmethod
    def check_feet(self) -> Iterator[Finding]: ...

    @abstractmethod
    def joint_sign_advice(self, signs: Integers) -> str: ...

    @abstractmethod
    def joint_zero_advice(self, error_rad: Floats) -> str: ...

    def exchange(self, torque: TorqueLaw, time_s: float = 0.0) -> None:
        """Read `sensors`, and answer them."""
        self.link.read(self.sensors)
        if torque is None:
            self.link.brake()
        else:
            self._drive(torque(time_s))

    def ticks(self, duration_s: float, torque: TorqueLaw = None) -> Iterator[float]:
        """Yield the time since the start at each control tick, with `sensors` freshly read."""
        for tick in range(round(duration_s / CONTROL_PERIOD_S)):
            self.link.wait()
            self.exchange(torque, tick * CONTROL_PERIOD_S)
            yield tick * CONTROL_PERIOD_S

    def run(self, duration_s: float, torque: TorqueLaw = None) -> None:
        for _ in self.ticks(duration_s, torque):
            pass

    def mean(self, reading: Floats, duration_s: float, torque: TorqueLaw = None) -> Floats:
        """Average a field of `sensors`. A field is a view, so it always holds the newest reading."""
        return np.asarray(np.mean([reading.copy() for _ in self.ticks(duration_s, torque)], axis=0))

    def up_body(self, torque: TorqueLaw = None) -> Floats:
        """Return the vertical by the accelerometer, or the body's z axis if that cannot be believed."""
        accel_mps2 = self.mean(self.sensors.accel_body_mps2, 0.2, torque)
        upright = accel_mps2[2] > MIN_UPRIGHT_COSINE * GRAVITY_MPS2
        return accel_mps2 / float(np.linalg.norm(accel_mps2)) if upright else UP

    def ask(self, prompt: Prompt) -> None:
        if prompt.text:
            self.operator.tell(prompt.text)
        self.link.light(prompts.to_lights(prompt))

    def until(self, prompt: Prompt, torque: TorqueLaw = None) -> Iterator[float]:
        """Ask, and then tick until the caller has seen enough and leaves the loop."""
        self.ask(prompt)
        yield from self.ticks(PROMPT_TIMEOUT_S, torque)
        cause = self.link.problem() or "do it more boldly, or else the sensor does not answer"
        raise VislocoError(f'saw no answer to "{prompt.text}" in {PROMPT_TIMEOUT_S:g} s; {cause}')

    def close(self) -> None:
        self.ask(prompts.NONE)
        self.link.close()

    def _drive(self, torque_nm: Floats) -> None:
        if torque_nm is LIMP and self.sensors.brake_latched:
            self.link.brake()  # A gap does a limp robot no harm, so this clears the latch.
            return
        if torque_nm is not LIMP and (danger := self._danger()):
            self.link.brake()
            raise VislocoError(f"braked the motors: {danger}")
        self._state.torque_nm = np.clip(torque_nm, -self._max_torque_nm, self._max_torque_nm)
        self.link.drive(self._state)

    def _danger(self) -> str | None:
        if self.sensors.estop:
            return "the remote's emergency button is down"
        if self.sensors.other_controller or self.sensors.unguarded:
            return self.link.blocker()
        if self.sensors.brake_latched:
            return "the link had a gap; use sudo for real-time priority, and check the cable"
        if not (np.abs(self.sensors.joint_radps) < MAX_SPEED_RADPS).all():
            return f"a joint moved faster than {MAX_SPEED_RADPS:g} rad/s"
        return None


def limp(_: float) -> Floats:
    return LIMP
