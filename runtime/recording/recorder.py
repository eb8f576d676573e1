"""The recorder process. It only reads the rings, so no trouble with it or its disk reaches control."""

import hashlib
import logging
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from visloco.runtime.bus import wire
from visloco.runtime.bus.rings import Recorded, Rings, unpack_frame
from visloco.runtime.child import Child
from visloco.runtime.control.controller import Controller
from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.plan import Plan
from visloco.runtime.record_types import Records, blank
from visloco.runtime.recording.channels import TICK_NS, Batch, StoredTick
from visloco.runtime.recording.collector import Collector
from visloco.runtime.recording.events import Changes
from visloco.runtime.recording.flight import MINUTE_TICKS
from visloco.runtime.recording.header import Header, new_header
from visloco.runtime.recording.outputs import FileOutput, FlightOutput, Preamble
from visloco.runtime.recording.writer_thread import WriterThread
from visloco.runtime.records import CONTROL_PERIOD_S, Mode

log = logging.getLogger(__name__)

POLL_PERIOD_S = 0.05
BATCH_S = 0.4  # A power cut can lose this much, and what is being written.
QUEUED_BATCHES = 75  # The disk may stall for 30 s without leaving a gap.
MAX_ATTACHED_POLICY_BYTES = 1 << 20


def run(child: Child) -> None:
    rings = Rings(child.shared)
    collector = Collector(rings, Controller(child.plan.settings).memory, child.plan.settings.camera.mounted())
    while (going := child.running()) and not (rings.ticks.count and rings.status.count):
        time.sleep(POLL_PERIOD_S / 5)
    if not rings.ticks.count:
        return
    recorder = Recorder(child.plan, rings, collector)
    while going and child.running():
        time.sleep(POLL_PERIOD_S)
        if recorder.due():
            recorder.step()
        child.problem = recorder.problem
    recorder.finish()


class Recorder:
    def __init__(self, plan: Plan, rings: Rings, collector: Collector) -> None:
        self._plan, self._rings, self._collector = plan, rings, collector
        self._identity = wire.unpack(rings.policy_identity.read_newest() or b"")
        preamble = Preamble(
            self._header, collector.layouts, collector.initial_memory, read_small_policy(self._identity)
        )
        self._outputs: list[tuple[WriterThread, FileOutput | FlightOutput]] = []
        self._faults: tuple[WriterThread, FlightOutput] | None = None
        if plan.record:
            self._outputs.append(
                (WriterThread(plan.record, QUEUED_BATCHES), FileOutput(plan.record, preamble))
            )
        if folder := plan.flight_directory:
            first_tick = max(rings.ticks.count - rings.ticks.capacity, 0)
            flight = FlightOutput(folder, plan.settings.recorder, preamble, first_tick)
            self._outputs.append((WriterThread(folder, QUEUED_BATCHES), flight))
            self._faults = WriterThread(folder, max_jobs=2), flight
        self._changes = Changes()
        self._kept_faults = (-1, 0)  # A minute of the run, and the bits of the faults saved in it.
        self._last_tick: Records[StoredTick] | None = None
        self._due_s = 0.0

    @property
    def problem(self) -> str | None:
        return "; ".join(filter(None, (thread.problem for thread, _ in self._outputs))) or None

    def due(self) -> bool:
        if self._plan.lockstep and any(thread.full for thread, _ in self._outputs):
            return False  # Simulated time can wait.
        waiting_s = (self._rings.ticks.count - self._collector.next_tick) * CONTROL_PERIOD_S
        return waiting_s >= BATCH_S or time.monotonic() >= self._due_s

    def step(self) -> None:
        self._due_s = time.monotonic() + BATCH_S
        if self._rings.ticks.count == self._collector.next_tick:
            return
        batch = self._collector.collect()
        recorded = blank(Recorded)
        recorded.next_tick = self._collector.next_tick
        self._rings.recorded.put(recorded)
        if len(ticks := batch.ticks):
            self._last_tick = ticks[-1:]
            for thread, output in self._outputs:
                thread.submit(partial(output.write, batch))
            self._watch_for_faults(batch)

    def finish(self) -> None:
        self.step()
        last = self._last_tick
        if last is not None and not (last[0].state.brake or self._plan.unattended):
            self._keep_fault(last)  # Control ended before it could sit the robot down.
        for thread, output in self._outputs:
            if failure := thread.finish(output.close):
                log.warning("the recording is incomplete: %s", failure)
        if self._faults:
            self._faults[0].finish()

    def _watch_for_faults(self, batch: Batch) -> None:
        """If a fault keeps returning, it is saved at most once a minute, so that others find room too."""
        ticks = batch.ticks
        for before, change in self._changes.find(ticks):
            minute = change.tick // MINUTE_TICKS
            kept = self._kept_faults[1] if self._kept_faults[0] == minute else 0
            if change.is_incident(before) and (change.raised(before) & ~kept or change.mode == Mode.FAULT):
                self._kept_faults = minute, kept | change.raised(before)
                self._keep_fault(ticks[ticks["tick"] == change.tick])

    def _keep_fault(self, tick: Records[StoredTick]) -> None:
        if self._faults:
            thread, flight = self._faults
            frames = {
                camera: list(map(unpack_frame, ring.read_since(0)[0]))
                for camera, ring in self._rings.raw_frames.items()
            }
            thread.submit(partial(_save_fault, flight, tick, frames))

    def _header(self) -> Header:
        status = wire.unpack(self._rings.status.read_newest() or b"") | {"policy": self._identity}
        return new_header(self._plan, status, max(time.time_ns() - self._rings.ticks.count * TICK_NS, 0))


def _save_fault(flight: FlightOutput, tick: Records[StoredTick], frames: dict[str, list[DepthFrame]]) -> None:
    try:
        flight.keep_fault(tick, frames)
    except OSError as error:
        log.warning("the fault's raw depth was not kept: %s", error.strerror)


def read_small_policy(identity: dict[str, Any]) -> bytes | None:
    """A small policy travels with each recording, so that any computer and any release can replay it."""
    with suppress(OSError), Path(identity["path"]).open("rb") as file:
        policy = file.read(MAX_ATTACHED_POLICY_BYTES)
        if hashlib.sha256(policy).hexdigest() == identity["sha256"]:
            return policy
    return None
