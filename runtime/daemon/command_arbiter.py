"""Decides what control is told to do: by the estop socket, by the supervisor's requests, or by a script."""

import math
import socket
from contextlib import suppress

from visloco.runtime.bus.ring import ByteRing, Ring
from visloco.runtime.bus.rings import DROPPED, Answer, QueuedRequest, Rings
from visloco.runtime.bus.shared import Shared
from visloco.runtime.bus.wire import BRAKED_DATAGRAM, ESTOP_DATAGRAM, LEASE_S
from visloco.runtime.record_types import blank
from visloco.runtime.records import LAPSED_S, Command, State, Verb

MAX_DATAGRAMS_A_TICK = 16
MAX_DATAGRAM_BYTES = 16


def relayed_estops(shared: Shared) -> ByteRing:
    """The supervisor writes it. Only its count matters, so unlike a socket it cannot fill up or get lost."""
    return shared.byte_ring("estops", 0, 1)


def scripted_commands(shared: Shared) -> Ring[Command]:
    """The simulator writes it, just before the reading that each command goes with. A robot never does."""
    return shared.ring("scripted-commands", Command, 4)


class CommandArbiter:
    """Keeps the one command that the controller sees. Nothing here waits.

    A script is obeyed until the first command or emergency stop from anybody else.
    """

    def __init__(self, shared: Shared, rings: Rings, estop_socket: socket.socket) -> None:
        self.command = blank(Command)
        self.ticket = 0
        self._rings, self._estop_socket = rings, estop_socket
        self._relayed, self._relays_seen = relayed_estops(shared), 0
        self._script: Ring[Command] | None = scripted_commands(shared)
        self._scripted_seen = self._next_request = 0
        self._estop_monotonic_s = -math.inf
        self._lease_monotonic_s = math.inf
        self._unanswered = False
        self._estop_senders: list[bytes] = []
        self._answer = blank(Answer)

    def before_tick(self, time_s: float, monotonic_s: float) -> None:
        if monotonic_s > self._lease_monotonic_s:
            self._end_walk()
        if self._estop_called():
            self._issue(Verb.ESTOP)
            self._estop_monotonic_s = monotonic_s
        elif self._rings.requests.count > self._next_request:
            self._take_requests(time_s, monotonic_s)
        if self._script is not None and self._script.count > self._scripted_seen:
            self._scripted_seen = self._script.count
            if (command := self._script.newest()) is not None:
                self.command = command

    def after_tick(self, state: State) -> None:
        """Acknowledge what the controller has now carried out or refused."""
        if self._unanswered and state.command_number == self.command.number:
            self._unanswered = False
            if state.refusal:
                self._end_walk()
            if self.ticket:
                self._reply(self.ticket, state.refusal)
        while self._estop_senders and state.brake:
            with suppress(OSError, TypeError):  # The sender has gone, or has no address.
                self._estop_socket.sendto(BRAKED_DATAGRAM, self._estop_senders.pop())

    def _estop_called(self) -> bool:
        relays = self._relayed.count
        called, self._relays_seen = relays > self._relays_seen, relays
        try:
            for _ in range(MAX_DATAGRAMS_A_TICK):
                datagram, sender = self._estop_socket.recvfrom(MAX_DATAGRAM_BYTES)
                if datagram == ESTOP_DATAGRAM:
                    called = True
                    self._estop_senders.append(sender)
        except BlockingIOError:
            pass
        return called

    def _take_requests(self, time_s: float, monotonic_s: float) -> None:
        """Take any number of steering requests, but only one command, so that each gets its own answer."""
        requests = self._rings.requests
        self._next_request = max(self._next_request, requests.count - requests.capacity // 2)
        while (request := requests.get(self._next_request)) is not None:
            self._next_request += 1
            verb, deadline_s = request.command.verb, request.deadline_monotonic_s
            sent_before_estop = deadline_s <= self._estop_monotonic_s + LEASE_S
            if sent_before_estop or monotonic_s > deadline_s:
                self._reply(request.ticket, DROPPED)
            elif verb != Verb.NONE:
                self._issue(verb, request.ticket)
                if verb == Verb.STAND:
                    self.command.height_m = request.command.height_m
                if verb == Verb.WALK:
                    self.command.gait = request.command.gait
                    self.command.expires_s = time_s + request.duration_s
                    self._steer(request)
                return
            elif request.ticket == self.ticket and self.command.expires_s != LAPSED_S:
                self._steer(request)

    def _steer(self, request: QueuedRequest) -> None:
        self.command.velocity_heading_mps = request.command.velocity_heading_mps
        self.command.yaw_rate_radps = request.command.yaw_rate_radps
        self._lease_monotonic_s = request.deadline_monotonic_s

    def _issue(self, verb: int, ticket: int = 0) -> None:
        self._end_walk()
        self.command.number += 1
        self.command.verb = verb
        self.ticket, self._unanswered, self._script = ticket, True, None

    def _end_walk(self) -> None:
        self.command.velocity_heading_mps[:] = self.command.yaw_rate_radps = 0.0
        self.command.expires_s = LAPSED_S
        self._lease_monotonic_s = math.inf

    def _reply(self, ticket: int, refusal: int) -> None:
        self._answer.ticket, self._answer.refusal = ticket, refusal
        self._rings.answers.put(self._answer)
