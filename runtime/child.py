"""A child process's view of the run, and its heartbeat."""

import os
import signal
import time
from typing import Annotated

import numpy as np

from visloco.runtime.bus.ring import Ring
from visloco.runtime.bus.shared import Shared
from visloco.runtime.plan import Plan
from visloco.runtime.record_types import Record, blank

BEAT_PERIOD_S = 0.05


class Heartbeat(Record):
    pid: int
    monotonic_s: float
    grace_s: float  # How late the next heartbeat may be.
    ready: bool
    problem: Annotated[bytes, np.dtype("S600")]


def heartbeats(shared: Shared, name: str) -> Ring[Heartbeat]:
    return shared.ring(f"heartbeats-{name}", Heartbeat, 4)


class Child:
    """A process prepares itself, then loops `while child.running():`, which also reports that it is ready."""

    def __init__(self, name: str, plan: Plan, shared: Shared) -> None:
        self.name, self.plan, self.shared = name, plan, shared
        self.problem: str | None = None  # `visloco status` shows it, and each change is logged.
        self._supervisor = os.getppid()
        self._heartbeats = heartbeats(shared, name)
        self._heartbeat = blank(Heartbeat)
        self._heartbeat.pid = os.getpid()
        self._next_beat_s = 0.0
        self._terminated = False

    def running(self, grace_s: float = 0.0) -> bool:
        """Whether to go on. A process that stops asking is taken for hung."""
        if time.monotonic() >= self._next_beat_s:
            if not self._heartbeat.ready:
                self._heartbeat.ready = True
                signal.signal(signal.SIGTERM, self._on_terminate)
            self.beat(grace_s)
        return not (self._terminated or self.orphaned())

    def beat(self, grace_s: float = 0.0) -> None:
        """Tell the supervisor that this process is alive, and that the next beat may be `grace_s` late."""
        heartbeat, now_s = self._heartbeat, time.monotonic()
        heartbeat.monotonic_s, heartbeat.grace_s = now_s, grace_s
        heartbeat.problem = (self.problem or "").encode()
        self._heartbeats.put(heartbeat)
        self._next_beat_s = now_s + (0.0 if grace_s else BEAT_PERIOD_S)

    def orphaned(self) -> bool:
        return os.getppid() != self._supervisor

    def _on_terminate(self, *_: object) -> None:
        self._terminated = True
