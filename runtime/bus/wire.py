"""The wire format of telemetry and commands: one msgpack map that holds its version."""

from typing import Any

import msgpack

from visloco.runtime.errors import VislocoError

VERSION = 1
MAX_REQUEST_BYTES = 1024
MAX_REQUEST_AGE_S = 0.5  # An older motion command is refused.
LEASE_S = 0.5  # A walk stops this long after its sender's last request.
ESTOP_DATAGRAM, BRAKED_DATAGRAM = b"estop", b"braked"


def pack(message: dict[str, Any]) -> bytes:
    packed: bytes = msgpack.packb({"version": VERSION, **message})
    return packed


def unpack(packed: bytes) -> dict[str, Any]:
    try:
        message = msgpack.unpackb(packed)
    except (ValueError, TypeError):
        raise VislocoError("the message is not msgpack") from None
    if not isinstance(message, dict):
        raise VislocoError("the message is not a map")
    if (version := message.pop("version", None)) != VERSION:
        raise VislocoError(f"the message has wire version {version!r:.20}; this visloco speaks {VERSION}")
    return message
