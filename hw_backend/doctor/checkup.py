"""What the doctor's checks share: a finding, and the link run tick by tick."""

import json
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from visloco.hw_backend.doctor import gestures
from visloco.hw_backend.doctor.gestures import Gesture
from visloco.hw_backend.laikago.link import Link
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.errors import VislocoError
from visloco.runtime.legacy_records import SENSORS, STATE, blank
from visloco.runtime.record_types import Floats
from visloco.runtime.records import CONTROL_PERIOD_S

PATIENCE_S = 60.0  # for a person to do what is asked
MAX_TORQUE_NM = 8.0  # a fifth of what the motors can do
MAX_SPEED_RADPS = 10.0
LIMP = np.zeros((4, 3))


class Finding(NamedTuple):
    name: str
    ok: bool
    text: str  # what was found and, if it is wrong, the fix


class Person(Protocol):
    def tell(self, text: str) -> None: ...

    def agrees(self, question: str) -> bool: ...

    def is_ready(self) -> bool:
        """Whether Enter has been pressed. It does not wait."""


class Checkup:
    def __init__(self, settings: Laikago, person: Person) -> None:
        self.settings, self.person = settings, person
        self.link = Link(settings)
        self.sensors, self._state = blank(SENSORS), blank(STATE)

    def ticks(self, duration_s: float, torque: Callable[[float], Floats] | None = None) -> Iterator[float]:
        """Yield the time at each tick, with `sensors` read. `torque` maps it to torques; None brakes."""
        for tick in range(round(duration_s / CONTROL_PERIOD_S)):
            time_s = tick * CONTROL_PERIOD_S
            self.link.wait()
            self.link.read(self.sensors)
            if torque is None:
                self.link.brake()
            else:
                self._drive(torque(time_s))
            yield time_s

    def run(self, duration_s: float, torque: Callable[[float], Floats] | None = None) -> None:
        for _ in self.ticks(duration_s, torque):
            pass

    def mean(self, field: str, duration_s: float, torque: Callable[[float], Floats] | None = None) -> Floats:
        readings = [self.sensors[field].copy() for _ in self.ticks(duration_s, torque)]
        return np.asarray(np.mean(readings, axis=0))

    def ask(self, gesture: Gesture) -> None:
        if gesture.text:
            self.person.tell(gesture.text)
        self.link.light(gestures.to_lights(gesture))

    def until(self, gesture: Gesture, torque: Callable[[float], Floats] | None = None) -> Iterator[float]:
        """Ask, and tick until the caller has seen enough."""
        self.ask(gesture)
        yield from self.ticks(PATIENCE_S, torque)
        cause = self.link.problem() or "do it more boldly, or else the sensor does not answer"
        raise VislocoError(f'saw no answer to "{gesture.text}" in {PATIENCE_S:g} s; {cause}')

    def close(self) -> None:
        self.ask(gestures.NONE)
        self.link.close()

    def _drive(self, torque_nm: Floats) -> None:
        sensors = self.sensors
        if torque_nm is LIMP and sensors["brake_latched"]:
            self.link.brake()  # a gap does a limp robot no harm: begin again
            return
        if torque_nm is not LIMP and (danger := self._danger()):
            self.link.brake()
            raise VislocoError(f"braked the motors: {danger}")
        self._state["torque_nm"] = np.clip(torque_nm, -MAX_TORQUE_NM, MAX_TORQUE_NM)
        self.link.drive(self._state)

    def _danger(self) -> str | None:
        if self.sensors["estop"]:
            return "the remote's emergency button is down"
        if self.sensors["brake_latched"]:
            return "the link had a gap of 30 ms; use sudo for real-time priority, and check the cable"
        if not (np.abs(self.sensors["joint_radps"]) < MAX_SPEED_RADPS).all():
            return f"a joint moved faster than {MAX_SPEED_RADPS:g} rad/s"
        return None


def limp(_: float) -> Floats:
    return LIMP


def setting(name: str, value: object) -> str:
    return f"set {name} = {json.dumps(value)} under [laikago]"
