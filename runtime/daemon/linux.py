"""What the daemon asks of Linux and systemd."""

import ctypes
import gc
import os
import resource
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

from visloco.runtime.plan import Plan

CONTROL_PRIORITY, POLICY_PRIORITY = 50, 40

_LIBC = ctypes.CDLL(None)
_PR_SET_PDEATHSIG, _PR_SET_NAME = 1, 15
_MCL_CURRENT, _MCL_FUTURE, _MCL_ONFAULT = 1, 2, 4


def on_parent_death(signal_number: signal.Signals) -> None:
    _LIBC.prctl(_PR_SET_PDEATHSIG, int(signal_number), 0, 0, 0)


def name_process(name: str) -> None:
    _LIBC.prctl(_PR_SET_NAME, name.encode(), 0, 0, 0)


def process_age_s() -> float:
    """The time since this process began, which includes Python's own start and the imports."""
    start_ticks = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[19])
    return time.clock_gettime(time.CLOCK_BOOTTIME) - start_ticks / os.sysconf("SC_CLK_TCK")


def enter_realtime(plan: Plan, priority: int) -> None:
    """Take real-time priority and lock our memory, as far as we are allowed. Later threads inherit it."""
    gc.freeze()  # A collection now walks only what the loop itself has made.
    if plan.settings.daemon.realtime and not plan.lockstep:
        take_realtime(priority)


def take_realtime(priority: int) -> None:
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))
    # Under a finite limit, locking would make some later allocation fail.
    if os.geteuid() == 0 or resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] == resource.RLIM_INFINITY:
        _LIBC.mlockall(_MCL_CURRENT | _MCL_FUTURE | _MCL_ONFAULT)  # Unused pages stay on disk.


def has_realtime(pid: int) -> bool:
    with suppress(OSError):
        return os.sched_getscheduler(pid) == os.SCHED_FIFO
    return False


def notify(message: str) -> None:
    """Send a message as sd_notify(3) does. It does nothing outside systemd."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
            abstract = "\0" + address[1:] if address.startswith("@") else address
            sender.sendto(message.encode(), socket.MSG_DONTWAIT, abstract)
