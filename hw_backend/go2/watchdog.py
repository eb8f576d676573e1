"""The watchdog, which damps a Go2's motors when control falls silent.

Nobody knows what a Go2 does when commands stop, so we assume that it keeps the last torque. This process
shares nothing with the daemon but a socket. It cannot help if the cable or the whole computer is lost.
"""

import gc
import logging
import math
import os
import select
import socket
import struct
import time
from collections.abc import Callable
from contextlib import closing, suppress

from visloco.hw_backend.go2 import messages, services
from visloco.hw_backend.go2.dds import Participant
from visloco.hw_backend.go2.heartbeat import ANSWER, BEAT, SILENCE_S, Duty, new_socket, socket_name
from visloco.hw_backend.go2.packets import COMMAND_TOPIC, DAMPING_CDR
from visloco.hw_backend.link.supervision import SEND_PERIOD_S
from visloco.hw_backend.network import interface_address
from visloco.runtime.config.go2 import Go2
from visloco.runtime.daemon import linux
from visloco.runtime.errors import VislocoError

PRIORITY = 60  # This is above control's, so that a control loop that spins cannot keep us waiting.
DAMPING_S = 3.0  # The robot lies by then, and its last command is the damping.
IDLE_S = 0.2
_CREDENTIALS = struct.Struct("iII")  # These are a process, its user and its group.

log = logging.getLogger(__name__)


class Watchdog:
    def __init__(self, settings: Go2, priority: int | None) -> None:
        self._settings, self._priority = settings, priority
        self._trips = self._reset_trips = 0
        self._control: socket.socket | None = None
        self._duty, self._beat_s = Duty.NOTHING, 0.0
        self._damp_until_s = self._damped_s = -math.inf
        self._listener = new_socket()
        try:
            self._listener.bind(socket_name(settings))
        except OSError:
            self._listener.close()
            raise VislocoError(f"a watchdog already runs for the robot on {settings.interface}") from None
        self._listener.listen()

    def run(self, running: Callable[[], bool]) -> None:
        """Control gets answers only while we could reach the robot, so it never stands unguarded."""
        told = ""
        while running():
            try:
                participant = Participant(self._settings, self._priority)
            except VislocoError as error:
                if str(error) != told:
                    log.warning("%s", told := str(error))
                linux.notify("WATCHDOG=1")
                time.sleep(IDLE_S)
                continue
            with closing(participant):
                self._guard(participant, running)

    def attach(self, participant: Participant) -> None:
        self._commands = participant.writer(COMMAND_TOPIC, messages.LowCmd)
        self._requests = services.SwitcherRequests(participant)

    def step(self, timeout_s: float) -> None:
        """Wait this long at most for a beat or a new connection, and then do what is due."""
        sockets = [self._listener, self._control] if self._control else [self._listener]
        ready, _, _ = select.select(sockets, [], [], timeout_s)
        if self._control in ready:
            self._take_beat()
        elif ready:
            self._accept()
        now_s = time.monotonic()
        if self._duty != Duty.NOTHING and now_s >= self._beat_s + SILENCE_S:
            self._trip()
        if services.SELECT_MODE in self._requests.apis():  # The built-in controller is to have the motors.
            self._damp_until_s = -math.inf
        if self._damped_s + SEND_PERIOD_S <= now_s < self._damp_until_s:
            self._commands.write(DAMPING_CDR)
            self._damped_s = now_s

    def close(self) -> None:
        self._hang_up()
        self._listener.close()

    def _guard(self, participant: Participant, running: Callable[[], bool]) -> None:
        """Return when we are to end or the interface has changed, but never while the robot sinks."""
        self.attach(participant)
        gc.freeze()  # A collection now walks only what the loop itself has made.
        log.info("guarding the robot on %s", self._settings.interface)
        logged_trips, check_s = self._trips, 0.0
        while True:
            self.step(self._until_due_s())
            if (now_s := time.monotonic()) < check_s:
                continue
            check_s = now_s + IDLE_S
            linux.notify("WATCHDOG=1")
            if now_s < self._damp_until_s:
                continue
            if logged_trips < self._trips:  # A log can block, so it waits until the robot lies.
                logged_trips = self._trips
                log.warning("control fell silent while it drove the motors, so they were damped")
            idle = self._duty == Duty.NOTHING
            if not running() or (idle and participant.address != interface_address(self._settings.interface)):
                return

    def _until_due_s(self) -> float:
        now_s = time.monotonic()
        due_s = now_s + IDLE_S if self._duty == Duty.NOTHING else self._beat_s + SILENCE_S
        if now_s < self._damp_until_s:
            due_s = min(due_s, self._damped_s + SEND_PERIOD_S)
        return max(due_s - now_s, 0.0)

    def _accept(self) -> None:
        """We serve one program at a time, which must be root's or our own user's."""
        with suppress(OSError):
            peer, _ = self._listener.accept()
            credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
            if self._control is None and _CREDENTIALS.unpack(credentials)[1] in (0, os.geteuid()):
                peer.setblocking(False)
                self._control = peer
            else:
                peer.close()

    def _take_beat(self) -> None:
        assert self._control
        try:
            duty, reset_trips = BEAT.unpack(self._control.recv(BEAT.size))
            self._duty, self._beat_s = Duty(duty), time.monotonic()
            self._reset_trips = max(self._reset_trips, min(reset_trips, self._trips))
            if self._reset_trips == self._trips:
                self._damp_until_s = -math.inf
            self._control.send(ANSWER.pack(self._trips, self._reset_trips, linux.has_realtime(0)))
        except BlockingIOError:  # Control has yet to read our earlier answers.
            pass
        except (OSError, ValueError, struct.error):  # Control has gone, so there is no need to wait.
            self._hang_up()
            if self._duty != Duty.NOTHING:
                self._trip()

    def _trip(self) -> None:
        if self._duty == Duty.DAMP_AND_LATCH:
            self._trips += 1
        self._duty, self._damp_until_s = Duty.NOTHING, time.monotonic() + DAMPING_S

    def _hang_up(self) -> None:
        if self._control:
            self._control.close()
        self._control = None
