"""Real-time priority for the tools that keep the robot's pace, and the cure when it is refused."""

import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from visloco.runtime.daemon import linux

# A kernel with CONFIG_RT_GROUP_SCHED refuses real-time priority in a control group that has no real-time
# budget, and systemd gives its groups none. Without the global budget, the kernel makes no such check.
GROUP_SCHEDULING_CURE = (
    "on a kernel with CONFIG_RT_GROUP_SCHED, run `sudo sysctl kernel.sched_rt_runtime_us=-1`, "
    "keep that setting in /etc/sysctl.d, and start again"
)


@contextmanager
def realtime(priority: int = linux.CONTROL_PRIORITY) -> Iterator[bool]:
    """Run under real-time priority if we may, and say whether we do."""
    before = os.sched_getscheduler(0), os.sched_getparam(0)
    # Every thread is set, since one of ZeroMQ's that is kept waiting may hold a lock that we need.
    _schedule(os.SCHED_FIFO, os.sched_param(priority), _threads())
    try:
        yield linux.has_realtime(0)
    finally:
        _schedule(*before, _threads())


@contextmanager
def new_threads_in_realtime(priority: int | None) -> Iterator[None]:
    """Give the threads that a library starts meanwhile this priority, if there is one and we may."""
    before = _threads()
    yield
    if priority is not None:
        _schedule(os.SCHED_FIFO, os.sched_param(priority), _threads() - before)


def realtime_cure() -> str:
    """Say how a process like this one can get the real-time priority that it was refused."""
    limit, _ = resource.getrlimit(resource.RLIMIT_RTPRIO)
    if limit == resource.RLIM_INFINITY or limit >= linux.CONTROL_PRIORITY:
        return GROUP_SCHEDULING_CURE
    if os.geteuid() == 0:
        return f"in a container, add the capability SYS_NICE; otherwise {GROUP_SCHEDULING_CURE}"
    return "use the service or sudo, or allow this user rtprio 60 in /etc/security/limits.conf"


def _threads() -> set[int]:
    return {int(thread.name) for thread in Path("/proc/self/task").iterdir()}


def _schedule(policy: int, parameters: os.sched_param, threads: set[int]) -> None:
    for thread in threads:
        with suppress(PermissionError, ProcessLookupError):
            os.sched_setscheduler(thread, policy, parameters)
