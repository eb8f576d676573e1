"""Control's heartbeat to the watchdog, and the watchdog's answer.

They meet on an abstract Unix socket. Like the robot's interface, it belongs to a network namespace, and it
vanishes with its process.
"""

import socket
import struct
import time
from enum import IntEnum

from visloco.runtime.config.go2 import Go2

SILENCE_S = 0.024  # With no beat for so long, the watchdog damps the motors.
ANSWER_S = 0.1  # With no answer for so long, control takes the watchdog for absent.
CONNECT_PERIOD_S = 0.2
MOST_ANSWERS_A_TICK = 8

BEAT = struct.Struct("<BI")  # It holds a Duty, and the number of trips that the operator has reset.
ANSWER = struct.Struct("<II?")  # It holds the trips, those that are reset, and whether we run in real time.


class Duty(IntEnum):
    """What the watchdog is to do if this beat is the last."""

    NOTHING = 0  # The motors are not ours.
    DAMP = 1  # They are damped already, but may not have heard.
    DAMP_AND_LATCH = 2  # They are being driven.


def socket_name(settings: Go2) -> str:
    return f"\0visloco-watchdog-1-{settings.interface}-{settings.domain}"  # The 1 is this protocol's version.


def new_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)


class Heartbeat:
    """Control's end. Nothing here waits."""

    def __init__(self, settings: Go2) -> None:
        self.realtime = False  # The watchdog has real-time priority.
        self._name = socket_name(settings)
        self._socket: socket.socket | None = None
        self._connect_s = 0.0
        self._answered, self._unanswered_since_s = False, 0.0
        self._trips = self._reset_trips = 0

    @property
    def tripped(self) -> bool:
        return self._trips > self._reset_trips

    def alive(self, now_s: float) -> bool:
        waiting_s = now_s - self._unanswered_since_s if self._unanswered_since_s else 0.0
        return self._answered and waiting_s < ANSWER_S

    def beat(self, duty: Duty) -> None:
        now_s = time.monotonic()
        self._unanswered_since_s = self._unanswered_since_s or now_s
        if self._socket is None and now_s >= self._connect_s:
            self._connect(now_s)
        try:
            if self._socket:
                self._socket.send(BEAT.pack(duty, self._reset_trips), socket.MSG_NOSIGNAL)
        except BlockingIOError:  # It hangs, which the missing answers show.
            pass
        except OSError:
            self.close()

    def take_answers(self) -> None:
        try:
            for _ in range(MOST_ANSWERS_A_TICK if self._socket else 0):
                assert self._socket
                self._trips, reset_trips, self.realtime = ANSWER.unpack(self._socket.recv(ANSWER.size))
                self._reset_trips = max(self._reset_trips, reset_trips)
                self._answered, self._unanswered_since_s = True, 0.0
        except BlockingIOError:
            pass
        except (OSError, struct.error):
            self.close()

    def reset(self) -> None:
        self._reset_trips = self._trips

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket, self._answered = None, False

    def _connect(self, now_s: float) -> None:
        self._connect_s, self._socket = now_s + CONNECT_PERIOD_S, new_socket()
        if self._socket.connect_ex(self._name) == 0:
            self._trips = self._reset_trips = 0  # A new watchdog counts from zero.
        else:
            self.close()
