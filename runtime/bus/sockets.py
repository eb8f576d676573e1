"""The daemon's ZeroMQ sockets: on inherited Unix listeners, and on TCP for those who ask."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import zmq

from visloco.runtime import addresses
from visloco.runtime.bus.keys import load_key_pair
from visloco.runtime.bus.shared import Shared
from visloco.runtime.bus.wire import MAX_REQUEST_BYTES
from visloco.runtime.config.daemon import Tcp
from visloco.runtime.errors import VislocoError

Socket: TypeAlias = "zmq.Socket[bytes]"

# Control announces these. The data itself is in the rings.
TICKED, POLICY_DUE = b"ticked", b"policy-due"
# Each client may fall three seconds behind on every topic. Past that, that client alone loses messages.
BACKLOG_MESSAGES = 4000
_KINDS = {addresses.TELEMETRY: zmq.XPUB, addresses.COMMAND: zmq.ROUTER, addresses.ANNOUNCE: zmq.PUB}


@contextmanager
def serve(name: str, run_dir: Path, shared: Shared, tcp: Tcp | None = None) -> Iterator[Socket]:
    with zmq.Context() as context, context.socket(_KINDS[name]) as socket:
        socket.linger = 0
        socket.maxmsgsize = MAX_REQUEST_BYTES  # ZeroMQ hangs up on a peer that sends more.
        socket.rcvhwm = 64
        socket.sndhwm = BACKLOG_MESSAGES if name == addresses.TELEMETRY else 64
        socket.use_fd = os.dup(shared.descriptors[name])
        socket.bind(f"ipc://{run_dir / name}")
        socket.use_fd = -1
        if tcp is None:
            yield socket
            return
        # Options bind with each endpoint, so the Unix socket stays free of CURVE.
        keys = tcp.command_keys + (tcp.watch_keys if name == addresses.TELEMETRY else ())
        with _authenticating(socket, tcp.secret_key_file, keys):
            port = tcp.port + 1 if name == addresses.COMMAND else tcp.port
            endpoint = f"tcp://{tcp.address}:{port}"
            try:
                socket.bind(endpoint)
            except zmq.ZMQError as error:
                raise VislocoError(f"cannot listen on {endpoint}: {os.strerror(error.errno or 0)}") from None
            yield socket


@contextmanager
def announcements(run_dir: Path) -> Iterator[Socket]:
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.linger = 0
        socket.connect(f"ipc://{run_dir / addresses.ANNOUNCE}")
        yield socket


def drain(socket: Socket, limit: int = 256) -> Iterator[list[bytes]]:
    """The messages that wait, but no more than `limit`, so that a flood cannot hold a loop up."""
    for _ in range(limit):
        if not socket.poll(0):
            return
        yield socket.recv_multipart()


class _AllowList:
    def __init__(self, keys: tuple[str, ...]) -> None:
        self._keys = {key.encode() for key in keys}

    def callback(self, domain: Any, key: bytes) -> bool:
        return key in self._keys


@contextmanager
def _authenticating(socket: Socket, secret_key_file: Path | None, keys: tuple[str, ...]) -> Iterator[None]:
    if secret_key_file is None:
        yield
        return
    from zmq.auth.thread import ThreadAuthenticator  # It imports asyncio, which few runs need.

    socket.curve_publickey, socket.curve_secretkey = load_key_pair(secret_key_file)
    socket.curve_server = True
    # With a domain enforced, a peer is refused if the authenticator is gone; by default it is let in.
    socket.zap_domain, socket.zap_enforce_domain = b"visloco", True
    authenticator = ThreadAuthenticator(socket.context)
    authenticator.start()
    authenticator.configure_curve_callback("visloco", _AllowList(keys))
    try:
        yield
    finally:
        authenticator.stop()
