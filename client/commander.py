"""One request and its reply. Each carries what lets the daemon refuse it if it is late or doubled."""

import os
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import zmq

from visloco.client.endpoint import LocalEndpoint, NoDaemonError, TcpEndpoint
from visloco.runtime import addresses
from visloco.runtime.bus import wire
from visloco.runtime.errors import InputError, VislocoError

ESTOP_ANSWER_S = 0.3


class Commander:
    def __init__(
        self, context: "zmq.Context[Any]", endpoint: LocalEndpoint | TcpEndpoint, timeout_s: float
    ) -> None:
        self._context, self._endpoint, self._timeout_s = context, endpoint, timeout_s
        self._socket: zmq.Socket[bytes] | None = None
        name = f"{Path(sys.argv[0]).name[:20]} (pid {os.getpid()} on {socket.gethostname()[:30]})"
        self._identity = {"client": os.urandom(16).hex(), "name": ascii(name)[1:-1][:80]}
        self._id = 0
        self._run = ""
        self.stepped: bool | None = None  # Whether the daemon is a stepped simulation, once that is known.
        self._clock_offset_s = 0.0  # The daemon's clock minus ours. It errs on the low side.

    def ask(self, verb: str, **fields: Any) -> dict[str, Any]:
        """The reply, or an error with the daemon's reason. It is never sent twice."""
        self._id += 1
        stamp = {"id": self._id, "run": self._run, "clock_s": time.monotonic() + self._clock_offset_s}
        deadline_s = time.monotonic() + self._timeout_s
        try:
            link = self._connected()
            link.send(wire.pack({"verb": verb, **self._identity, **stamp, **fields}))
            while link.poll(round(max(deadline_s - time.monotonic(), 0) * 1000)):
                reply = wire.unpack(link.recv())
                if reply["id"] in (self._id, None):
                    return self._accept(reply)
        except zmq.Again:
            pass
        self.close()  # This also drops whatever is still queued.
        self._endpoint.probe(addresses.COMMAND)
        raise NoDaemonError(self._endpoint.silence())

    def greet(self) -> dict[str, Any]:
        """Learn the daemon's run and clock, as a new motion must."""
        self._endpoint.probe(addresses.COMMAND)
        reply = self.ask("hello")
        self._run = reply["run"]
        return reply

    def estop(self) -> None:
        """Tell the control process directly if it is on this computer, and otherwise the supervisor."""
        if isinstance(self._endpoint, LocalEndpoint):
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as direct, suppress(OSError):
                direct.settimeout(ESTOP_ANSWER_S)
                direct.bind("")  # This gives the socket an address for the answer.
                direct.connect(str(self._endpoint.run_dir / addresses.ESTOP))
                direct.send(wire.ESTOP_DATAGRAM)
                if direct.recv(16) == wire.BRAKED_DATAGRAM:
                    return
        self.ask("estop")

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    def _connected(self) -> "zmq.Socket[bytes]":
        if self._socket is None:
            self._endpoint.probe(addresses.COMMAND)
            self._socket = link = self._context.socket(zmq.DEALER)
            link.linger, link.immediate, link.sndtimeo = 0, True, round(self._timeout_s * 1000)
            self._endpoint.connect(link, addresses.COMMAND)
        return self._socket

    def _accept(self, reply: dict[str, Any]) -> dict[str, Any]:
        self._clock_offset_s = reply["clock_s"] - time.monotonic()
        self.stepped = reply.get("stepped", False)
        if reply["error"]:
            kind = InputError if reply["exit_status"] == InputError.exit_status else VislocoError
            faults = reply.get("refusal", [])
            if "latched" in faults:  # That alone would not tell a script which fault it is.
                faults += reply["faults"]
            raise kind(reply["error"], faults=faults)
        return reply
