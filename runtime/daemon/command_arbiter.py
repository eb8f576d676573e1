"""What control is told to do: by the estop socket, by the supervisor's requests, or by a script."""

import math
import socket
from contextlib import suppress

from visloco.runtime.bus.ring import ByteRing
from visloco.runtime.bus.rings import DROPPED, Answer, Rings
from visloco.runtime.bus.shared import Shared
from visloco.runtime.bus.wire import BRAKED_DATAGRAM, ESTOP_DATAGRAM, LEASE_S
from visloco.runtime.errors import VislocoError
from visloco.runtime.faults import REFUSALS
from visloco.runtime.legacy_records import COMMAND, AnyRecord, blank
from visloco.runtime.plan import Plan
from visloco.runtime.records import CONTROL_PERIOD_S, GAIT_CHOICES, Mode, Verb

MAX_DATAGRAMS_A_TICK = 16
LAPSED_S = -1.0  # the `expires_s` of a walk whose sender fell silent, and of every other command
RETRY_TICKS = round(0.1 / CONTROL_PERIOD_S)
PATIENCE_TICKS = round(20 / CONTROL_PERIOD_S)


def relayed_estops(shared: Shared) -> ByteRing:
    """From the supervisor. Only its count matters, so unlike a socket it cannot fill up or go missing."""
    return shared.byte_ring("estops", 0, 1)


class Orders:
    """Keeps the one COMMAND that the controller sees. Nothing here waits."""

    def __init__(self, plan: Plan, rings: Rings, estop_socket: socket.socket, relayed: ByteRing) -> None:
        self.command = blank(COMMAND)
        self.ticket = 0
        self._plan, self._rings, self._estop_socket = plan, rings, estop_socket
        self._relayed, self._relays_seen = relayed, 0
        self._next_request = 0
        self._estop_monotonic_s = -math.inf
        self._lease_monotonic_s = math.inf
        self._unanswered = False
        self._estop_senders: list[bytes] = []
        self._answer = blank(Answer.layout)
        self._scripted = plan.unattended
        self._ticks = 0

    def before_tick(self, time_s: float, monotonic_s: float, state: AnyRecord) -> None:
        if monotonic_s > self._lease_monotonic_s:
            self._end_walk()
        if self._estop_called():
            self._issue(Verb.ESTOP)
            self._scripted, self._estop_monotonic_s = False, monotonic_s
        elif self._rings.requests.count > self._next_request:
            self._take_requests(time_s, monotonic_s)
        elif self._scripted:
            self._follow_script(time_s, state)

    def after_tick(self, state: AnyRecord) -> None:
        """Acknowledge what the controller has now carried out or refused."""
        if self._unanswered and state["command_number"] == self.command["number"]:
            self._unanswered = False
            if state["refusal"]:
                self._end_walk()
            if self.ticket:
                self._reply(self.ticket, state["refusal"])
        while self._estop_senders and state["brake"]:
            with suppress(OSError, TypeError):  # the sender has gone, or has no address
                self._estop_socket.sendto(BRAKED_DATAGRAM, self._estop_senders.pop())

    def _estop_called(self) -> bool:
        relays = self._relayed.count
        called, self._relays_seen = relays > self._relays_seen, relays
        try:
            for _ in range(MAX_DATAGRAMS_A_TICK):
                datagram, sender = self._estop_socket.recvfrom(16)
                if datagram == ESTOP_DATAGRAM:
                    called = True
                    self._estop_senders.append(sender)
        except BlockingIOError:
            pass
        return called

    def _take_requests(self, time_s: float, monotonic_s: float) -> None:
        """Any number of steering requests, but one command, so that each gets its own answer."""
        requests = self._rings.requests
        self._next_request = max(self._next_request, requests.count - requests.capacity // 2)
        while (request := requests.get(self._next_request)) is not None:
            self._next_request += 1
            verb, deadline_s = request["command"]["verb"], request["deadline_monotonic_s"]
            overtaken = deadline_s <= self._estop_monotonic_s + LEASE_S  # sent before the last estop
            if overtaken or monotonic_s > deadline_s:
                self._reply(request["ticket"], DROPPED)
            elif verb != Verb.NONE:
                self._scripted = False
                self._issue(verb, request["ticket"])
                if verb == Verb.WALK:
                    self.command["gait"] = request["command"]["gait"]
                    self.command["expires_s"] = time_s + request["duration_s"]
                    self._steer(request)
                return
            elif request["ticket"] == self.ticket and self.command["expires_s"] != LAPSED_S:
                self._steer(request)

    def _steer(self, request: AnyRecord) -> None:
        for name in ("velocity_heading_mps", "yaw_rate_radps"):
            self.command[name] = request["command"][name]
        self._lease_monotonic_s = request["deadline_monotonic_s"]

    def _follow_script(self, time_s: float, state: AnyRecord) -> None:
        """Stand, then walk, once. It runs here so that in lockstep each lands on the same tick."""
        self._ticks += 1
        if state["mode"] in (Mode.WALKING, Mode.FAULT):
            self._scripted = False
        elif self._ticks > PATIENCE_TICKS:
            raise VislocoError(f"the robot would not set off: {REFUSALS[state['refusal']]}")
        elif self._ticks % RETRY_TICKS == 0 and state["mode"] == Mode.PASSIVE:
            self._issue(Verb.STAND)
        elif self._ticks % RETRY_TICKS == 0 and state["mode"] == Mode.STANDING:
            self._issue(Verb.WALK)
            self.command["gait"] = GAIT_CHOICES.index(self._plan.gait)
            self.command["velocity_heading_mps"] = self._plan.speed_mps, 0.0
            self.command["expires_s"] = time_s + (self._plan.duration_s or math.inf)

    def _issue(self, verb: int, ticket: int = 0) -> None:
        self._end_walk()
        self.command["number"] += 1
        self.command["verb"] = verb
        self.ticket, self._unanswered = ticket, True

    def _end_walk(self) -> None:
        self.command["velocity_heading_mps"] = self.command["yaw_rate_radps"] = 0.0
        self.command["expires_s"] = LAPSED_S
        self._lease_monotonic_s = math.inf

    def _reply(self, ticket: int, refusal: int) -> None:
        self._answer["ticket"], self._answer["refusal"] = ticket, refusal
        self._rings.answers.put(self._answer)
