"""Watch and drive a running daemon."""

import math
import time
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar, overload

import zmq

from visloco.client.commander import Commander
from visloco.client.endpoint import LocalEndpoint, NoDaemonError, TcpEndpoint, find_daemons
from visloco.runtime import addresses
from visloco.runtime.bus import wire
from visloco.runtime.bus.topics import TOPICS, Status, Truth
from visloco.runtime.errors import InputError, VislocoError, check_name

Message = TypeVar("Message")

POLL_S = 0.05  # This is well inside a walk's lease.
QUIET_S = 0.25  # After this much silence, the client checks that the daemon is still there.
MOTION_S = 30.0  # Rising, stopping or sitting may take this long.
HEIGHT_CHANGE_S = 1.0
STEP_TICKS = 25  # A long step is asked for in parts, so that each reply comes soon.
TICK_S = 1 / TOPICS["state"].rate_hz
_NAMES = {topic.message: name for name, topic in TOPICS.items()}
_WALK_ENDINGS = {
    "stopped": "another command ended the walk",
    "lapsed": f"the walk ended because the daemon heard nothing from us for {wire.LEASE_S} s",
    "halted": "the robot halted",
}


class Client:
    """Use each client from one thread only. It outlives restarts of the daemon, but a walk does not.

    With no arguments it finds the user's own daemon, or else the service. `timeout_s` bounds the wait
    for each message and each reply. Every failure is a VislocoError that gives the reason.
    """

    def __init__(
        self,
        run_dir: Path | str | None = None,
        *,
        host: str | None = None,
        key_file: Path | str | None = None,
        robot_key: str | None = None,
        timeout_s: float = 3.0,
    ) -> None:
        self.endpoint: LocalEndpoint | TcpEndpoint
        if host and run_dir:
            raise InputError("give a run directory or a host, not both")
        if host:
            self.endpoint = TcpEndpoint(host, Path(key_file) if key_file else None, robot_key)
        else:
            self.endpoint = LocalEndpoint(Path(run_dir)) if run_dir else find_daemons()[0]
        self.timeout_s = timeout_s
        self._context = zmq.Context()
        self._commander = Commander(self._context, self.endpoint, timeout_s)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Disconnect. Leaving a `with` block does this too."""
        self._context.destroy(linger=0)

    # Telemetry. A topic is given by its name, or by its message type for the sake of type checkers.

    def status(self) -> Status:
        """The mode, the faults, what to do next, and how each process is doing."""
        return self.latest(Status)

    @overload
    def latest(self, topic: type[Message]) -> Message: ...
    @overload
    def latest(self, topic: str) -> Any: ...
    def latest(self, topic: Any) -> Any:
        """The topic's present value, never one from before this call."""
        name = _topic_name(topic)
        if TOPICS[name].source != "slow" and self._is_stepped():
            return self._newest(name)
        with closing(self.stream(topic)) as messages:
            return next(messages)

    @overload
    def stream(self, topic: type[Message], /, *, wait: bool = False) -> Generator[Message, None, None]: ...
    @overload
    def stream(self, *topics: str | type, wait: bool = False) -> Generator[Any, None, None]: ...
    def stream(self, *topics: Any, wait: bool = False) -> Generator[Any, None, None]:
        """Every message of these topics, in order. With `wait` it rides out silence and restarts."""
        names = [_topic_name(topic) for topic in topics]
        self.endpoint.probe(addresses.TELEMETRY)
        with self._context.socket(zmq.SUB) as socket:
            socket.linger, socket.rcvtimeo = 0, round(QUIET_S * 1000)
            for name in names:
                socket.subscribe(name)
            self.endpoint.connect(socket, addresses.TELEMETRY)
            quiet_s = 0.0
            while wait or quiet_s < self.timeout_s:
                try:
                    topic, fields = TOPICS.get(socket.recv().decode()), wire.unpack(socket.recv())
                except zmq.Again:
                    quiet_s += QUIET_S
                    if not wait:
                        self.endpoint.probe(addresses.TELEMETRY)
                    continue
                quiet_s = 0.0
                if topic:  # A daemon of another release may have other topics.
                    yield _message(topic.message, fields)
        if "status" in names:
            raise NoDaemonError(self.endpoint.silence())
        raise VislocoError(f"no {' or '.join(names)} for {self.timeout_s:g} s; see `visloco status`")

    # Time

    def sleep(self, seconds: float) -> None:
        """Let the robot's time pass. A stepped simulation runs for that long, to the nearest tick."""
        if not 0 <= seconds < math.inf:
            raise InputError(f"cannot sleep for {seconds} s")
        if not self._is_stepped():
            time.sleep(seconds)
            return
        for left in range(round(seconds / TICK_S), 0, -STEP_TICKS):
            self._commander.ask("step", ticks=min(left, STEP_TICKS))

    def truth(self) -> Truth:
        """Where the robot really is, and what harm it has come to. Only a stepped simulation tells."""
        truth: Truth = _message(Truth, self._commander.ask("step")["message"])
        return truth

    # Commands. Each returns when it has been carried out.

    def stand(self, height_m: float | None = None) -> None:
        """Rise, or stop walking, and stand. A height holds on level ground until the next `stand`."""
        before = self._commander.greet()
        reply = self._commander.ask("stand", **({} if height_m is None else {"height_m": float(height_m)}))
        self._await_mode("stand", reply, ("standing",), ("rising", "walking", "sitting", "passive"))
        if height_m != (before.get("height_m") or None):
            self.sleep(HEIGHT_CHANGE_S)

    def stop(self) -> None:
        """End the step and stand, whoever is driving."""
        self._command("stop", ("standing", "passive", "fault", "rising", "sitting"), on_the_way=("walking",))

    def sit(self) -> None:
        """Lie down and release the motors."""
        self._command("sit", done=("passive",), on_the_way=("walking", "standing", "rising", "sitting"))

    def reset(self) -> None:
        """Clear a latched fault. It moves nothing."""
        self._command("reset", done=("passive", "rising", "standing", "walking", "sitting"), on_the_way=())

    def estop(self) -> None:
        """Brake every motor now. A standing robot sinks to the ground."""
        self._commander.estop()

    def walk(
        self,
        speed_mps: float | None = None,
        duration_s: float | None = None,
        *,
        sideways_mps: float = 0.0,
        turn_radps: float = 0.0,
        gait: str | None = None,
        on_guard: Callable[[str], object] | None = None,
    ) -> None:
        """Walk for `duration_s`, or until stopped or interrupted, and return when the robot stands again.

        `on_guard` is given a sentence when the guard first changes the speed, the gait or the height.
        """
        told: set[str] = set()
        try:
            self.start_walk(
                speed_mps, duration_s, sideways_mps=sideways_mps, turn_radps=turn_radps, gait=gait
            )
            while (reply := self._steer(speed_mps, sideways_mps, turn_radps))["walk"] == "going":
                for kind, sentence in reply.get("guard", {}).items():
                    if on_guard and kind not in told:
                        told.add(kind)
                        on_guard(sentence)
                self.sleep(POLL_S)
        except KeyboardInterrupt:
            self.stop()
            raise
        ending, first = reply["walk"] or "stopped", reply
        if ending != "stopped":
            reply = self._await_mode(
                "walk", reply, ("standing", "sitting", "passive"), on_the_way=("walking",)
            )
        if ending != "done" and (duration_s or ending != "stopped" or reply["mode"] == "fault"):
            raise _error(_WALK_ENDINGS[ending], first if first["faults"] else reply)

    def start_walk(
        self,
        speed_mps: float | None = None,
        duration_s: float | None = None,
        *,
        sideways_mps: float = 0.0,
        turn_radps: float = 0.0,
        gait: str | None = None,
    ) -> None:
        """Set off and return at once. The robot stops unless `steer` is called every 0.5 s or sooner."""
        self._commander.greet()
        velocity = _velocity(speed_mps, sideways_mps, turn_radps)
        self._commander.ask("walk", **velocity, gait=gait, duration_s=duration_s and float(duration_s))

    def steer(
        self, speed_mps: float | None = None, *, sideways_mps: float = 0.0, turn_radps: float = 0.0
    ) -> bool:
        """Set the velocity of our walk and keep it alive. False once it is over: this never starts one."""
        return bool(self._steer(speed_mps, sideways_mps, turn_radps)["walk"] == "going")

    def _is_stepped(self) -> bool:
        if self._commander.stepped is None:
            self._commander.stepped = self.status().stepped  # A client that may only watch can ask this too.
        return self._commander.stepped

    def _newest(self, topic: str) -> Any:
        return _message(TOPICS[topic].message, self._commander.ask("latest", topic=topic)["message"])

    def _steer(self, speed_mps: float | None, sideways_mps: float, turn_radps: float) -> dict[str, Any]:
        return self._commander.ask("steer", **_velocity(speed_mps, sideways_mps, turn_radps))

    def _command(self, verb: str, done: tuple[str, ...], on_the_way: tuple[str, ...]) -> None:
        if verb != "stop":
            self._commander.greet()
        self._await_mode(verb, self._commander.ask(verb), done, on_the_way)

    def _await_mode(
        self, verb: str, reply: dict[str, Any], done: tuple[str, ...], on_the_way: tuple[str, ...]
    ) -> dict[str, Any]:
        polls_left = round(MOTION_S / POLL_S)
        while reply["mode"] not in done:
            if verb in ("stand", "sit") and reply["obeying"] not in (verb, "stop", "estop"):
                raise VislocoError(f"{verb} was cut short by {reply['obeying']}")
            if reply["mode"] not in on_the_way or (polls_left := polls_left - 1) < 0:
                raise _error(f"{verb} ended in mode {reply['mode']}", reply)
            self.sleep(POLL_S)
            reply = self._commander.ask("hello")
        return reply


def _velocity(speed_mps: float | None, sideways_mps: float, turn_radps: float) -> dict[str, float | None]:
    forward_mps = None if speed_mps is None else float(speed_mps)
    return {"speed_mps": forward_mps, "sideways_mps": float(sideways_mps), "turn_radps": float(turn_radps)}


def _topic_name(topic: Any) -> str:
    return _NAMES.get(topic) or check_name("topic", str(topic), TOPICS)


def _message(kind: Any, fields: dict[str, Any]) -> Any:
    """A daemon of another release may send other fields."""
    return kind(**{name: fields[name] for name in kind._fields if name in fields})


def _error(text: str, reply: dict[str, Any]) -> VislocoError:
    faults, explanations = ", ".join(reply["faults"]), ". ".join(reply["explanations"])
    return VislocoError(f"{text} ({faults}): {explanations}" if faults else text, faults=reply["faults"])
