"""The command server answers clients, and passes on to control what it accepts."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from visloco.runtime.action_ranges import BODY_RANGES
from visloco.runtime.bus import sockets, wire
from visloco.runtime.bus.guard_notices import guard_notices
from visloco.runtime.bus.messages import condition, newest_message
from visloco.runtime.bus.rings import DROPPED, QueuedRequest, Rings, Tick
from visloco.runtime.bus.shared import Shared
from visloco.runtime.daemon.command_arbiter import relayed_estops
from visloco.runtime.daemon.requests import MAX_REQUESTS_A_SECOND, Request, RequestFilter, parse
from visloco.runtime.daemon.stepping import SteppedClock
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.faults import REFUSALS, fault_names
from visloco.runtime.plan import Plan
from visloco.runtime.record_types import blank
from visloco.runtime.records import GAIT_CHOICES, LAPSED_S, Mode, Verb

BATCH = 32  # After this many requests, the supervisor checks on its children again.
MAX_PENDING = 32
ANSWER_S = 2 * wire.MAX_REQUEST_AGE_S


class Pending(NamedTuple):
    peer: bytes
    request: Request
    asked_s: float


class Holder(NamedTuple):
    client: str
    name: str
    ticket: int


class CommandServer:
    def __init__(
        self,
        socket: sockets.Socket,
        plan: Plan,
        shared: Shared,
        run: str,
        refusal: Callable[[Verb], str | None],
    ) -> None:
        self._socket, self._plan, self._run, self._refusal = socket, plan, run, refusal
        self._rings, self._estops = Rings(shared), relayed_estops(shared)
        self._filter = RequestFilter(run)
        self._pending: dict[int, Pending] = {}  # They are kept by ticket.
        self._ticket = self._next_answer = 0
        self._holder: Holder | None = None  # Who asked for the latest walk.
        self._clock = SteppedClock(shared) if plan.stepped else None

    def serve(self, timeout_s: float) -> None:
        """Wait this long at most for requests, and answer what can be answered."""
        if self._clock:
            self._serve_stepped(self._clock, timeout_s)
            return
        if self._socket.poll(2 if self._pending else round(timeout_s * 1000)):
            requests = list(sockets.drain(self._socket, BATCH))
            for peer, *frames in requests:
                self._receive(peer, frames)
            if len(requests) == BATCH:
                time.sleep(0.005)  # A flood gets its refusals, but not a whole core.
        self._answer_pending()

    def _serve_stepped(self, clock: SteppedClock, timeout_s: float) -> None:
        """Requests are taken and answered only while time stands still, so a run repeats exactly."""
        if clock.truth() is None:
            clock.paused.wait(timeout_s)
        elif self._pending:
            self._answer_pending()
            if self._pending:
                clock.allow(1)
        elif self._socket.poll(round(timeout_s * 1000)):
            peer, *frames = self._socket.recv_multipart()
            self._receive(peer, frames)

    def holder(self) -> str | None:
        holder = self._holder
        return holder.name if holder and self._walk(holder, self._rings.ticks.newest()) == "going" else None

    def submit(self, verb: Verb, request: Request | None = None, sent_s: float = math.inf) -> int:
        """Queue a command for control, and return its ticket. With no verb it steers the holder's walk."""
        record = blank(QueuedRequest)
        if verb != Verb.NONE:
            self._ticket += 1
        record.ticket = self._holder.ticket if verb == Verb.NONE and self._holder else self._ticket
        sent_s = self._clock.time_s if self._clock else min(sent_s, time.monotonic())
        record.deadline_monotonic_s = sent_s + wire.LEASE_S
        command = record.command
        command.verb = verb
        if request:
            speed_mps = self._plan.speed_mps if request.speed_mps is None else request.speed_mps
            command.velocity_heading_mps[:] = speed_mps, request.sideways_mps
            command.yaw_rate_radps, command.height_m = request.turn_radps, request.height_m or 0.0
            command.gait = GAIT_CHOICES.index(request.gait or self._plan.gait)
            record.duration_s = request.duration_s or math.inf
        self._rings.requests.put(record)
        return self._ticket

    def _receive(self, peer: bytes, frames: list[bytes]) -> None:
        now_s, request = time.monotonic(), None
        try:
            flooding = self._filter.flooding(peer, now_s) and not self._clock
            request = parse(frames)
            if flooding and request.verb != "estop":
                raise VislocoError(f"over the limit of {MAX_REQUESTS_A_SECOND} requests a second")
            if request.verb == "latest":
                cameras = list(self._plan.settings.camera.mounted())
                self._reply(peer, request, message=newest_message(request.topic, self._rings, cameras))
            elif (ticket := self._accept(request, now_s)) is None:
                self._reply(peer, request)
            else:
                self._pending[ticket] = Pending(peer, request, now_s)
        except VislocoError as error:
            self._reply(peer, request, error)

    def _accept(self, request: Request, now_s: float) -> int | None:
        """Act on a request. Return a ticket if the reply must wait for control."""
        if request.verb == "hello":
            return None
        if request.verb == "step":
            if not self._clock:
                raise InputError("this needs a simulation that was started with --stepped")
            self._clock.allow(request.ticks)
            self._ticket += 1
            return self._ticket
        if request.verb == "estop":
            self._estops.write(b"")
            self._ticket += 1
            return self._ticket
        if request.verb == "stop":
            return self.submit(Verb.STOP)
        self._filter.check_fresh(request, request.clock_s if self._clock else now_s)
        holds = self._holder is not None and self._holder.client == request.client
        if request.verb == "steer":
            if holds:
                self.submit(Verb.NONE, request, request.clock_s)
            return None
        verb = Verb[request.verb.upper()]
        if not holds and (holder := self.holder()):
            raise VislocoError(f"{holder} holds control; anyone may `stop` or `estop`")
        if reason := self._refusal(verb):
            raise VislocoError(reason)
        if len(self._pending) >= MAX_PENDING:
            raise VislocoError("too many commands wait")
        if request.gait and verb == Verb.WALK:
            self._check_gait(request.gait)
        if request.height_m is not None:
            self._check_height(request.height_m)
        ticket = self.submit(verb, request, request.clock_s)
        if verb == Verb.WALK:
            self._holder = Holder(request.client, request.name, ticket)
        return ticket

    def _check_gait(self, gait: str) -> None:
        trained = wire.unpack(self._rings.policy_identity.read_newest() or b"")["gaits"]
        if gait not in (*trained, "auto"):
            raise VislocoError(f"the policy was not trained for that gait; choose from {', '.join(trained)}")

    def _check_height(self, height_m: float) -> None:
        scale = float(self._plan.settings.robot.record().length_scale)
        low_m, high_m = (round(limit_m * scale, 3) for limit_m in BODY_RANGES["height_m"])
        if not low_m <= height_m <= high_m:
            raise InputError(f"the height must be from {low_m} to {high_m} m for this robot, not {height_m}")

    def _answer_pending(self) -> None:
        answers, self._next_answer = self._rings.answers.since(self._next_answer)
        for ticket, refusal in answers.tolist():
            if pending := self._pending.pop(ticket, None):
                self._reply(pending.peer, pending.request, _error_of(refusal))
        tick = self._rings.ticks.newest() if self._pending else None
        braked_s = -math.inf
        if tick is not None and tick.state.mode == Mode.FAULT and tick.state.brake:
            braked_s = tick.timing.monotonic_s
        for ticket, (peer, request, asked_s) in list(self._pending.items()):
            if request.verb == "estop" and braked_s > asked_s:
                del self._pending[ticket]
                self._reply(peer, request)
            elif request.verb == "step" and self._clock:
                del self._pending[ticket]
                self._reply(peer, request, message=self._clock.truth())
            elif time.monotonic() > asked_s + ANSWER_S and not self._clock:
                del self._pending[ticket]
                self._reply(peer, request, VislocoError("the control process does not answer"))

    def _reply(
        self,
        peer: bytes,
        request: Request | None,
        error: VislocoError | None = None,
        message: dict[str, Any] | None = None,
    ) -> None:
        reply: dict[str, Any] = {"id": request and request.id, "run": self._run, "clock_s": time.monotonic()}
        reply |= {"error": error and str(error), "exit_status": error.exit_status if error else 0}
        reply |= {"refusal": error.faults if error else [], "stepped": self._plan.stepped, "message": message}
        tick = self._rings.ticks.newest()
        reply |= condition(tick) | {"obeying": "none", "refused": None, "walk": None, "height_m": 0.0}
        reply["guard"] = guard_notices(self._rings, tick)
        if request and tick is not None:
            reply["obeying"] = Verb(tick.command.verb).name.lower()
            if refused := _error_of(int(tick.state.refusal)):
                reply["refused"] = {"error": str(refused), "refusal": refused.faults}
            reply["height_m"] = float(tick.command.height_m)
            if self._holder and self._holder.client == request.client:
                reply["walk"] = self._walk(self._holder, tick)
        self._socket.send_multipart([peer, wire.pack(reply)])

    def _walk(self, holder: Holder, tick: Tick | None) -> str:
        """How the holder's walk is going, or why it is over."""
        if holder.ticket in self._pending:
            return "going"
        return "stopped" if tick is None or tick.ticket != holder.ticket else walk_progress(tick)


def _error_of(refusal: int) -> VislocoError | None:
    if refusal == DROPPED:
        return VislocoError("the command was dropped: it came too late, or an estop overtook it")
    return VislocoError(REFUSALS[refusal], faults=fault_names(refusal)) if refusal else None


def walk_progress(tick: Tick) -> str:
    """How the walk of this tick's command stands: going, done, lapsed, halted or stopped."""
    command = tick.command
    if command.verb != Verb.WALK:
        return "stopped"
    if command.expires_s == LAPSED_S:
        return "lapsed"
    if tick.sensors.time_s >= command.expires_s:
        return "done"
    return "going" if tick.state.mode == Mode.WALKING else "halted"
