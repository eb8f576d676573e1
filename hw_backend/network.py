"""This computer's network addresses, which may come only after the service has started."""

import errno
import fcntl
import logging
import os
import socket
import struct
import time
from ipaddress import IPv4Address

from visloco.runtime.daemon import linux

POLL_S = 0.5
START_TIMEOUT_US = 600_000_000  # This is the unit's TimeoutStartSec, which begins anew after the wait.
_SIOCGIFFLAGS, _SIOCGIFADDR, _IFF_UP = 0x8913, 0x8915, 0x1  # Python has no names for these of Linux's.
_INTERFACE_REQUEST = struct.Struct("16sH2x4s16x")  # It holds a name, then flags or an address.

log = logging.getLogger(__name__)


def interface_address(name: str) -> IPv4Address | None:
    """Return None if the interface is absent, is down or has no IPv4 address."""
    request = _INTERFACE_REQUEST.pack(name.encode(), 0, b"")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            _, flags, _ = _INTERFACE_REQUEST.unpack(fcntl.ioctl(probe, _SIOCGIFFLAGS, request))
            _, _, address = _INTERFACE_REQUEST.unpack(fcntl.ioctl(probe, _SIOCGIFADDR, request))
        except OSError:
            return None
    return IPv4Address(address) if flags & _IFF_UP else None


def has_address(address: IPv4Address) -> bool:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.bind((str(address), 0))
        except OSError as error:
            return error.errno != errno.EADDRNOTAVAIL
    return True


def await_address(address: IPv4Address) -> None:
    """Wait only under systemd, where failing would use up the restarts. A person wants the error at once."""
    if "NOTIFY_SOCKET" not in os.environ or has_address(address):
        return
    status = f"waiting for this computer to get the address {address}, which daemon.tcp.address names"
    log.warning(status)
    while not has_address(address):
        linux.notify(f"STATUS={status}\nEXTEND_TIMEOUT_USEC={START_TIMEOUT_US}")
        time.sleep(POLL_S)
    linux.notify("STATUS=")
