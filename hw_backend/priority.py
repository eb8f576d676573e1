"""Real-time priority for the tools that keep the board's pace outside the daemon."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from visloco.runtime.daemon import linux


@contextmanager
def realtime(priority: int = linux.CONTROL_PRIORITY) -> Iterator[bool]:
    """Run under real-time priority if we may, and say whether we do."""
    before = os.sched_getscheduler(0), os.sched_getparam(0)
    _schedule(os.SCHED_FIFO, os.sched_param(priority))
    try:
        yield linux.has_realtime(0)
    finally:
        _schedule(*before)


def _schedule(policy: int, parameters: os.sched_param) -> None:
    """Every thread: one of ZeroMQ's that is kept waiting may hold a lock that we need."""
    for thread in Path("/proc/self/task").iterdir():
        with suppress(PermissionError, ProcessLookupError):
            os.sched_setscheduler(int(thread.name), policy, parameters)
