"""Feeds each stage the inputs that it consumed in a recorded run, and compares what it answers.

The robot's motion stays as recorded, so one stage's new answers are not passed on to the other: each is
judged on what really happened.
"""

from itertools import chain, pairwise
from typing import Any, Generic, TypeVar, cast

import numpy as np

from visloco.runtime.config import Settings
from visloco.runtime.control.controller import Controller
from visloco.runtime.policy.stage import Decider, PolicyStage
from visloco.runtime.record_types import Integers, Layout, Record, Records, SomeRecord, blank, blanks
from visloco.runtime.recording.channels import (
    CONTROL_MEMORY,
    IMAGES,
    INITIAL_MEMORY,
    LAYOUTS,
    POLICY_MEMORY,
    STEPS,
    TICKS,
    Batch,
    StoredStep,
    StoredTick,
)
from visloco.runtime.recording.differences import Differences, FootholdMoves
from visloco.runtime.recording.header import FORMAT_VERSION
from visloco.runtime.recording.layouts import FieldPath, copy_by_name, field, leaves, missing
from visloco.runtime.recording.reader import Recording
from visloco.runtime.records import Action, Command, Image, Sensors, State

KEPT_STATES = 512  # A policy step may be written this many ticks after the first state that it saw.
KEPT_NUMBERS = 16
ROUNDING = 1e-4  # An action may differ by this much just because the recorded states have 32 bits.
WITH_ACTIONS = {STEPS, CONTROL_MEMORY}
INPUTS = (TICKS, "sensors"), (TICKS, "command"), (STEPS, "action"), (IMAGES["front"], "image")

HasNumber = TypeVar("HasNumber", Action, Image)


class Replay:
    """A stage starts at the run's start or at a snapshot, and again at one after a gap in the recording."""

    def __init__(self, recording: Recording, settings: Settings, network: Decider | None) -> None:
        self._recording = recording
        self.control = ControlReplay(recording, settings)
        self.policy = PolicyReplay(recording, settings, network)
        self.recorded_ticks = 0
        for topic, part in INPUTS:
            _note_missing(
                recording, f"recorded {part}", recording.migrated_layout(topic)[part], LAYOUTS[topic][part]
            )

    def run(self) -> None:
        for batch in self._recording.batches(TICKS, STEPS, *IMAGES.values(), CONTROL_MEMORY, POLICY_MEMORY):
            self.recorded_ticks += len(batch.ticks)
            for ticks, states in self.control.run(batch):
                self.policy.take_states(ticks, states)
            self.policy.run(batch, ROUNDING if self.control.differences.fields else 0.0)


class ControlReplay:
    def __init__(self, recording: Recording, settings: Settings) -> None:
        self._recording, self._settings = recording, settings
        self.differences = Differences(recording.migrated_layout(TICKS)["state"], LAYOUTS[TICKS]["state"])
        self._controller: Controller | None = None
        self._next_tick = 0
        self._actions = Numbered(Action)

    def run(self, batch: Batch) -> list[tuple[Integers, Records[State]]]:
        """The ticks that could be replayed, and their states: exact if they match, else as recorded."""
        ticks = batch.ticks
        snapshots = {int(snapshot["tick"]): snapshot for snapshot in batch.records.get(CONTROL_MEMORY, ())}
        self._actions.add(*(batch.records[each]["action"] for each in batch.records.keys() & WITH_ACTIONS))
        edges = [0, *ticks["tick"].searchsorted(sorted(snapshots)), len(ticks)]
        return [self._run_stretch(ticks[start:end], snapshots) for start, end in pairwise(edges)]

    def _run_stretch(
        self, ticks: Records[StoredTick], snapshots: dict[int, np.void]
    ) -> tuple[Integers, Records[State]]:
        sensors, commands = _aligned(ticks["sensors"], Sensors), _aligned(ticks["command"], Command)
        rows, outputs = [], []
        for row, (tick, number) in enumerate(
            zip(ticks["tick"].tolist(), ticks["action_number"].tolist(), strict=True)
        ):
            action = self._actions.get(number)
            if tick != self._next_tick or action is None:
                self._controller = None
            self._next_tick = tick + 1
            if action is not None and (tick == 0 or tick in snapshots):
                self._start(tick, snapshots.get(tick))
            if self._controller and action is not None:
                outputs.append(self._controller.step(sensors[row], action, commands[row]).tobytes())
                rows.append(row)
        done, states = ticks[rows], _joined(outputs, State)
        if self.differences.compare(done["tick"], done["state"], states):
            for path in self.differences.paths:
                field(states, path)[...] = field(done["state"], path)
        return done["tick"], states

    def _start(self, tick: int, snapshot: np.void | None) -> None:
        if tick == 0 or snapshot is None:
            self._controller = Controller(self._settings)  # So a whole run needs no snapshot of any layout.
        elif self._controller is None or self._should_restart(self._controller, snapshot["memory"].dtype):
            self._controller, initial = Controller(self._settings), self._recording.initial_memory
            unchanged = (
                None if initial is None else self._recording.migrated(INITIAL_MEMORY, initial)[0]["memory"]
            )
            _restore(self._recording, "control", self._controller.memory, snapshot["memory"], unchanged)

    def _should_restart(self, controller: Controller, saved: Layout) -> bool:
        """A controller that differs drifts from a robot that does not obey it, so it restarts if it can."""
        return bool(self.differences.fields) and not _lacking(self._recording, saved, controller.memory.dtype)


class PolicyReplay:
    def __init__(self, recording: Recording, settings: Settings, network: Decider | None) -> None:
        self._recording, self._settings, self._network = recording, settings, network
        self.differences = Differences(recording.migrated_layout(STEPS)["action"], LAYOUTS[STEPS]["action"])
        self.footholds = FootholdMoves()
        self._stage: PolicyStage | None = None
        self._next_number = 0
        self._ticks, self._states = np.zeros(0, np.int64), blanks(State, 0)
        self._images = {name: Numbered(Image) for name in recording.cameras}

    def take_states(self, ticks: Integers, states: Records[State]) -> None:
        self._ticks = np.concatenate([self._ticks, ticks])
        self._states = _joined([self._states.tobytes(), states.tobytes()], State)

    def run(self, batch: Batch, tolerance: float) -> None:
        steps = batch.steps
        snapshots = {int(snapshot["number"]): snapshot for snapshot in batch.records.get(POLICY_MEMORY, ())}
        for name, images in self._images.items():
            images.add(batch.images(name)["image"])
        rows, outputs = [], []
        for row, number in enumerate(steps["action"]["number"].tolist()):
            inputs = self._inputs(steps[row])
            if inputs is None or number != self._next_number:
                self._stage = None
            self._next_number = number + 1
            if inputs and number in snapshots:
                self._start(snapshots[number])
            if inputs and self._stage:
                outputs.append(self._stage.step(*inputs).tobytes())
                rows.append(row)
        self._ticks, self._states = self._ticks[-KEPT_STATES:], self._states[-KEPT_STATES:]
        done, actions = steps[rows], _joined(outputs, Action)
        actions["number"] = done["action"]["number"]  # The daemon numbers them across restarts.
        self.differences.compare(done["tick"], done["action"], actions, tolerance)
        self.footholds.compare(done["tick"], done["action"], actions)

    def _inputs(self, step: StoredStep) -> tuple[Records[State], Records[Image]] | None:
        """The states and images that this step consumed, or None if the recording lacks some."""
        start, end = self._ticks.searchsorted([step.last_tick + 1 - step.tick_count, step.last_tick + 1])
        if step.tick_count < 1 or end - start != step.tick_count or not self._images:
            return None
        images = blanks(Image, len(self._images))
        for camera, recent in enumerate(self._images.values()):
            if (image := recent.get(int(step.image_numbers[camera]))) is None:
                return None
            images[camera] = image
        return self._states[start:end], images

    def _start(self, snapshot: np.void) -> None:
        if self._network and (self._stage is None or snapshot["restarted"]):
            self._stage = PolicyStage(self._settings, self._network)
            if snapshot["number"] > 1:
                _restore(self._recording, "the policy", self._stage.memory, snapshot["memory"], None)


class Numbered(Generic[HasNumber]):
    """Recent actions or images. Number 0 is the blank one that a stage is given before there is any."""

    def __init__(self, kind: type[HasNumber]) -> None:
        self._kind: type[HasNumber] = kind
        self._records: dict[int, HasNumber] = {0: blank(kind)}

    def add(self, *batches: Records[Any]) -> None:
        kept = {number: self._records[number] for number in (0, *sorted(self._records)[-KEPT_NUMBERS:])}
        new = chain.from_iterable(_aligned(records, self._kind) for records in batches)
        self._records = {int(record.number): record for record in new} | kept

    def get(self, number: int) -> HasNumber | None:
        return self._records.get(number)


def _restore(
    recording: Recording, stage: str, memory: Record, saved: np.void, initial: np.void | None
) -> None:
    """Fill a fresh stage's memory from a snapshot.

    What the run has not changed since `initial` is settings and tuning. Those keep today's values.
    """
    unchanged = {
        path
        for path in (() if initial is None else leaves(saved.dtype))
        if field(saved, path).tobytes() == field(initial, path).tobytes()
    }
    unknown = missing(memory.dtype, saved.dtype)
    for path in leaves(saved.dtype).keys() - unchanged - set(unknown):
        field(memory, path[:-1])[path[-1]] = field(saved, path)
    _note_missing(recording, f"snapshot of {stage}", saved.dtype, memory.dtype)
    lost = [path for path in unknown if path not in unchanged]
    if lost and recording.header.format_version < FORMAT_VERSION:
        recording.note(f"this release has no place for {_listed(lost)} of {stage}, so the replay may differ")


def _lacking(recording: Recording, in_file: Layout, today: Layout) -> list[FieldPath]:
    """The fields that the file should have and has not. An older format rightly lacks those added since."""
    return missing(in_file, today) if recording.header.format_version == FORMAT_VERSION else []


def _note_missing(recording: Recording, what: str, in_file: Layout, today: Layout) -> None:
    if lacking := _lacking(recording, in_file, today):
        recording.note(f"the {what} lacks {_listed(lacking)}; defaults stand in, so the replay may differ")


def _listed(paths: list[FieldPath], most: int = 3) -> str:
    return ", ".join(".".join(path) for path in paths[:most]) + (", ..." if len(paths) > most else "")


def _aligned(records: Records[Any], kind: type[SomeRecord]) -> Records[SomeRecord]:
    """A copy in the very layout for which the kernels are compiled."""
    aligned = blanks(kind, len(records))
    copy_by_name(records, aligned)
    return aligned


def _joined(parts: list[bytes], kind: type[SomeRecord]) -> Records[SomeRecord]:
    return cast(Records[SomeRecord], np.frombuffer(bytearray().join(parts), kind.layout))
