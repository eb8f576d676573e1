"""The connection to a Go2. It sends nothing while another controller has the motors."""

import time

from visloco.hw_backend.go2 import messages
from visloco.hw_backend.go2.dds import Participant
from visloco.hw_backend.go2.other_controllers import OtherControllers
from visloco.hw_backend.go2.packets import COMMAND_TOPIC, SPARE_SLOT
from visloco.hw_backend.go2.states import DROPS, States
from visloco.hw_backend.link.datagram import EMULATOR_MARK
from visloco.hw_backend.link.report import LATCHES
from visloco.hw_backend.network import interface_address
from visloco.runtime.config.go2 import Go2
from visloco.runtime.errors import VislocoError

COUNTERS = ("commands", "send_errors", "states", *DROPS, *LATCHES, "watchdog_trips", "foreign_commands")
SILENT = "is silent; check its power, the cable, go2.interface and go2.domain, and that it is an EDU model"
MAX_SILENCE_S = 0.1
DISCOVERY_S = 2.0  # A robot that has not been heard so soon after DDS started is no problem yet.
SECOND_ROBOT_S = 1.0  # It is remembered for this long.


class Session:
    """All that lasts only while the network interface keeps its address."""

    def __init__(self, settings: Go2, priority: int | None) -> None:
        self.participant = Participant(settings, priority)
        self.commands = self.participant.writer(COMMAND_TOPIC, messages.LowCmd)
        self.others = OtherControllers(self.participant, settings.simulated)


class Port:
    def __init__(self, settings: Go2, priority: int | None) -> None:
        self.counters = dict.fromkeys(COUNTERS, 0)
        self.states = States(self.counters)
        self.state_s = self.states.newest_s
        self.session: Session | None = None
        self._settings, self._priority = settings, priority
        self._why_closed, self._opened_at_s = "", 0.0
        self.reopen()

    def may_send(self, now_s: float) -> bool:
        return self.session is not None and self.session.others.leave_us_the_motors(now_s)

    def send(self, cdr: bytes) -> bool:
        sent = self.session is not None and self.session.commands.write(cdr)
        self.counters["commands" if sent else "send_errors"] += 1
        return sent

    def drain(self) -> bool:
        fresh = self.states.drain()
        self.state_s = self.states.newest_s
        if self.session:
            self.session.others.poll(time.monotonic(), self.state_s)
            self.counters["foreign_commands"] = self.session.others.foreign_commands
        return fresh

    def problem(self) -> str | None:
        if self.session is None:
            return self._why_closed
        now_s, drop = time.monotonic(), self.states.last_drop
        discovering = not self.counters["states"] and now_s - self._opened_at_s < DISCOVERY_S
        if now_s - self.states.second_robot_s < SECOND_ROBOT_S:
            drop = "second_robot"
        elif now_s - self.state_s < MAX_SILENCE_S or discovering:
            return None
        return f"the robot on {self._settings.interface} {DROPS.get(drop or '', SILENT)}"

    def emulated(self) -> bool:
        marked = self.states.newest.fields.motors[SPARE_SLOT].lost == EMULATOR_MARK
        return bool(marked) and self._settings.simulated

    def reopen(self) -> None:
        """DDS finds a robot again by itself, but keeps the address that it started with."""
        self.states.last_drop = None
        if self.session and self.session.participant.address == interface_address(self._settings.interface):
            return
        self.close()
        try:
            self.session = Session(self._settings, self._priority)
            self.states.listen(self.session.participant)
            self._opened_at_s = time.monotonic()
        except VislocoError as error:
            self._why_closed = str(error)

    def close(self) -> None:
        self.states.listen(None)
        if self.session:
            self.session.participant.close()
        self.session = None
