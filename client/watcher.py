"""Watch a running daemon."""

import math
import time
from collections.abc import Generator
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
SomeWatcher = TypeVar("SomeWatcher", bound="Watcher")

QUIET_S = 0.25  # After this much silence, the client checks that the daemon is still there.
STEP_TICKS = 25  # A long step is asked for in parts, so that each reply comes soon.
TICK_S = 1 / TOPICS["state"].rate_hz
_NAMES = {topic.message: name for name, topic in TOPICS.items()}


class Watcher:
    """The part of `Client` that moves nothing: the connection, the telemetry and the passing of time."""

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

    def __enter__(self: SomeWatcher) -> SomeWatcher:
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

    def _is_stepped(self) -> bool:
        if self._commander.stepped is None:
            self._commander.stepped = self.status().stepped  # A client that may only watch can ask this too.
        return self._commander.stepped

    def _newest(self, topic: str) -> Any:
        return _message(TOPICS[topic].message, self._commander.ask("latest", topic=topic)["message"])


def _topic_name(topic: Any) -> str:
    return _NAMES.get(topic) or check_name("topic", str(topic), TOPICS)


def _message(kind: Any, fields: dict[str, Any]) -> Any:
    """A daemon of another release may send other fields."""
    return kind(**{name: fields[name] for name in kind._fields if name in fields})
