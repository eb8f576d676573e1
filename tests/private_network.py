"""DDS announces itself to every network that it can reach, so it is opened only where there is none."""

import ctypes
import os
import socket
import subprocess
from contextlib import contextmanager

CLONE_NEWNET = 0x40000000
LIBC = ctypes.CDLL(None, use_errno=True)


class NoNamespaceError(Exception):
    pass


@contextmanager
def private_network():
    """Put this thread, and whatever it starts, in a network namespace that has only loopback."""
    home = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
    try:
        if LIBC.unshare(CLONE_NEWNET) != 0:
            raise NoNamespaceError(f"no network namespace can be made: {os.strerror(ctypes.get_errno())}")
        try:
            _raise_loopback()
            yield
        finally:
            assert LIBC.setns(home, CLONE_NEWNET) == 0
    finally:
        os.close(home)


def _raise_loopback():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise NoNamespaceError("a new network namespace has more than loopback here")
    try:
        subprocess.run(["ip", "link", "set", "lo", "up", "multicast", "off"], check=True)
    except FileNotFoundError:
        raise NoNamespaceError("`ip` is not installed") from None
