"""The recorder process. It only reads the rings, so nothing that befalls it or its disk reaches control."""

import hashlib
import logging
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from visloco.runtime.bus import wire
from visloco.runtime.bus.rings import RECORDED, Rings, unpack_frame
from visloco.runtime.child import Child
from visloco.runtime.control.controller import Controller
from visloco.runtime.legacy_records import AnyRecords
from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.plan import Plan
from visloco.runtime.recording.channels import TICK_NS, TICKS, Batch
from visloco.runtime.recording.collector import Collector
from visloco.runtime.recording.disk import Disk
from visloco.runtime.recording.events import Changes
from visloco.runtime.recording.flight import MINUTE_TICKS
from visloco.runtime.recording.header import Header, new_header
from visloco.runtime.recording.outputs import FileOutput, FlightOutput, Preface
from visloco.runtime.records import CONTROL_PERIOD_S, Mode

log = logging.getLogger(__name__)

LOOK_PERIOD_S = 0.05
BATCH_S = 0.4  # with the time to write it, all that a power cut can lose
QUEUED_BATCHES = 75  # a disk may stall for 30 s without a gap
MAX_ATTACHED_POLICY_BYTES = 1 << 20


def run(child: Child) -> None:
    rings = Rings(child.shared)
    collector = Collector(rings, Controller(child.plan.settings).memory)
    while (going := child.running()) and not (rings.ticks.count and rings.status.count):
        time.sleep(LOOK_PERIOD_S / 5)
    if not rings.ticks.count:
        return
    recorder = Recorder(child.plan, rings, collector)
    while going and child.running():
        time.sleep(LOOK_PERIOD_S)
        if recorder.due():
            recorder.step()
        child.problem = recorder.problem
    recorder.finish()


class Recorder:
    def __init__(self, plan: Plan, rings: Rings, collector: Collector) -> None:
        self._plan, self._rings, self._collector = plan, rings, collector
        self._identity = wire.unpack(rings.policy_identity.read_newest() or b"")
        preface = Preface(
            self._header, collector.layouts, collector.initial_memory, _read_policy(self._identity)
        )
        self._outputs: list[tuple[Disk, FileOutput | FlightOutput]] = []
        self._faults: tuple[Disk, FlightOutput] | None = None
        if plan.record:
            self._outputs.append((Disk(plan.record, QUEUED_BATCHES), FileOutput(plan.record, preface)))
        if folder := plan.flight_directory:
            first_tick = max(rings.ticks.count - rings.ticks.capacity, 0)
            flight = FlightOutput(folder, plan.settings.recorder, preface, first_tick)
            self._outputs.append((Disk(folder, QUEUED_BATCHES), flight))
            self._faults = Disk(folder, max_jobs=2), flight
        self._changes = Changes()
        self._kept_faults = (-1, 0)  # a minute, and the faults kept in it
        self._last_tick: AnyRecords | None = None
        self._due_s = 0.0

    @property
    def problem(self) -> str | None:
        return "; ".join(filter(None, (disk.problem for disk, _ in self._outputs))) or None

    def due(self) -> bool:
        if self._plan.lockstep and any(disk.full for disk, _ in self._outputs):
            return False  # simulated time can wait
        waiting_s = (self._rings.ticks.count - self._collector.next_tick) * CONTROL_PERIOD_S
        return waiting_s >= BATCH_S or time.monotonic() >= self._due_s

    def step(self) -> None:
        self._due_s = time.monotonic() + BATCH_S
        if self._rings.ticks.count == self._collector.next_tick:
            return
        batch = self._collector.collect()
        self._rings.recorded.put(np.array(self._collector.next_tick, RECORDED))
        if len(ticks := batch.records[TICKS]):
            self._last_tick = ticks[-1:]
            for disk, output in self._outputs:
                disk.submit(partial(output.write, batch))
            self._watch_for_faults(batch)

    def finish(self) -> None:
        self.step()
        last = self._last_tick
        if last is not None and not (last["state"]["brake"][0] or self._plan.unattended):
            self._keep_fault(last)  # control did not live to sit the robot down
        for disk, output in self._outputs:
            if failure := disk.finish(output.close):
                log.warning("the recording is incomplete: %s", failure)
        if self._faults:
            self._faults[0].finish()

    def _watch_for_faults(self, batch: Batch) -> None:
        """A fault that comes and goes is kept once a minute, so that it cannot crowd out the others."""
        ticks = batch.records[TICKS]
        for before, change in self._changes.find(ticks):
            minute = change.tick // MINUTE_TICKS
            kept = self._kept_faults[1] if self._kept_faults[0] == minute else 0
            if change.is_incident(before) and (change.raised(before) & ~kept or change.mode == Mode.FAULT):
                self._kept_faults = minute, kept | change.raised(before)
                self._keep_fault(ticks[ticks["tick"] == change.tick])

    def _keep_fault(self, tick: AnyRecords) -> None:
        if self._faults:
            disk, flight = self._faults
            frames = [list(map(unpack_frame, ring.read_since(0)[0])) for ring in self._rings.raw_frames]
            disk.submit(partial(_save_fault, flight, tick, frames))

    def _header(self) -> Header:
        status = wire.unpack(self._rings.status.read_newest() or b"") | {"policy": self._identity}
        return new_header(self._plan, status, max(time.time_ns() - self._rings.ticks.count * TICK_NS, 0))


def _save_fault(flight: FlightOutput, tick: AnyRecords, frames: list[list[DepthFrame]]) -> None:
    try:
        flight.keep_fault(tick, frames)
    except OSError as error:
        log.warning("the fault's raw depth was not kept: %s", error.strerror)


def _read_policy(identity: dict[str, Any]) -> bytes | None:
    """A small policy travels with each recording, so that any computer and any release can replay it."""
    with suppress(OSError), Path(identity["path"]).open("rb") as file:
        policy = file.read(MAX_ATTACHED_POLICY_BYTES)
        if hashlib.sha256(policy).hexdigest() == identity["sha256"]:
            return policy
    return None
