"""Real-time priority for the tools that keep the board's pace outside the daemon."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from visloco.runtime.daemon import linux


@contextmanager
def realtime(priority: int = linux.CONTROL_PRIORITY) -> Iterator[bool]:
    """Run under real-time priority if we may, and say whether we do."""
    before = os.sched_getscheduler(0), os.sched_getparam(0)
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))
    try:
        yield linux.has_realtime(0)
    finally:
        os.sched_setscheduler(0, *before)
