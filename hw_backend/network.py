"""Waits for an address that this computer gets only after the service has started."""

import errno
import logging
import os
import socket
import time
from ipaddress import IPv4Address

from visloco.runtime.daemon import linux

POLL_S = 0.5
START_TIMEOUT_US = 600_000_000  # This is the unit's TimeoutStartSec, which begins anew after the wait.

log = logging.getLogger(__name__)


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
