"""Feeds each stage the inputs that it consumed in a recorded run, and compares what it answers.

The robot's motion stays as recorded, so one stage's new answers are not passed on to the other: each is
judged on what really happened.
"""

from itertools import chain

import numpy as np

from visloco.runtime.config import Settings
from visloco.runtime.control.controller import Controller
from visloco.runtime.legacy_records import (
    ACTION,
    COMMAND,
    IMAGE,
    SENSORS,
    STATE,
    AnyRecord,
    AnyRecords,
    blank,
)
from visloco.runtime.policy.stage import Decider, PolicyStage
from visloco.runtime.recording.channels import (
    CONTROL_MEMORY,
    IMAGES,
    LAYOUTS,
    POLICY_MEMORY,
    STEPS,
    TICKS,
    Batch,
)
from visloco.runtime.recording.differences import Differences, FootholdMoves
from visloco.runtime.recording.layouts import FieldPath, Layout, copy_by_name, field, leaves, missing
from visloco.runtime.recording.reader import Recording

KEPT_STATES = 512  # a policy step may be written this many ticks after the first state that it saw
KEPT_NUMBERS = 16
ROUNDING = 1e-4  # what an action may differ by, for no other reason than states of 32 bits
WITH_ACTIONS = {STEPS, CONTROL_MEMORY}
INPUTS = (TICKS, "sensors"), (TICKS, "command"), (STEPS, "action"), (IMAGES[0], "image")


class Replay:
    """A stage starts at the run's start or at a snapshot, and again at one after a gap in the recording."""

    def __init__(self, recording: Recording, settings: Settings, network: Decider | None) -> None:
        self._recording = recording
        self.control, self.policy = (
            ControlReplay(recording, settings),
            PolicyReplay(recording, settings, network),
        )
        self.recorded_ticks = 0
        for topic, part in INPUTS:
            _note_missing(
                recording, f"recorded {part}", _in_file(recording, topic, part), LAYOUTS[topic][part]
            )

    def run(self) -> None:
        for batch in self._recording.batches(TICKS, STEPS, *IMAGES, CONTROL_MEMORY, POLICY_MEMORY):
            self.recorded_ticks += len(batch.records[TICKS])
            for ticks, states in self.control.run(batch):
                self.policy.take_states(ticks, states)
            self.policy.run(batch, ROUNDING if self.control.differences.fields else 0.0)


class ControlReplay:
    def __init__(self, recording: Recording, settings: Settings) -> None:
        self._recording, self._settings = recording, settings
        self.differences = Differences(_in_file(recording, TICKS, "state"), LAYOUTS[TICKS]["state"])
        self._controller: Controller | None = None
        self._next_tick = 0
        self._actions = Numbered(ACTION)

    def run(self, batch: Batch) -> list[tuple[AnyRecords, AnyRecords]]:
        """The ticks that could be replayed, and their states: exact if they match, else as recorded."""
        ticks = batch.records[TICKS]
        snapshots = {int(snapshot["tick"]): snapshot for snapshot in batch.records.get(CONTROL_MEMORY, ())}
        self._actions.add(*(batch.records[each]["action"] for each in batch.records.keys() & WITH_ACTIONS))
        stretches = np.split(ticks, ticks["tick"].searchsorted(sorted(snapshots)))
        return [self._run_stretch(stretch, snapshots) for stretch in stretches]

    def _run_stretch(
        self, ticks: AnyRecords, snapshots: dict[int, AnyRecord]
    ) -> tuple[AnyRecords, AnyRecords]:
        sensors, commands = _aligned(ticks["sensors"], SENSORS), _aligned(ticks["command"], COMMAND)
        rows, outputs = [], []
        for row, (tick, number) in enumerate(ticks[["tick", "action_number"]].tolist()):
            action = self._actions.get(number)
            if tick != self._next_tick or action is None:
                self._controller = None
            self._next_tick = tick + 1
            if action is not None and (tick == 0 or tick in snapshots):
                self._start(tick, snapshots.get(tick))
            if self._controller:
                outputs.append(self._controller.step(sensors[row], action, commands[row]).tobytes())
                rows.append(row)
        done, states = ticks[rows], np.frombuffer(bytearray().join(outputs), STATE)
        if self.differences.compare(done["tick"], done["state"], states):
            for path in self.differences.paths:
                field(states, path)[...] = field(done["state"], path)
        return done["tick"], states

    def _start(self, tick: int, snapshot: AnyRecord) -> None:
        """A controller that differs drifts from a robot that does not obey it, so it too starts afresh."""
        if tick == 0:
            self._controller = Controller(self._settings)  # so a whole run needs no snapshot, of any layout
        elif self._controller is None or (
            self.differences.fields and not missing(snapshot["memory"].dtype, self._controller.memory.dtype)
        ):
            self._controller, initial = Controller(self._settings), self._recording.initial_memory
            unchanged = None if initial is None else initial[0]["memory"]
            _restore(self._recording, "control", self._controller.memory, snapshot["memory"], unchanged)


class PolicyReplay:
    def __init__(self, recording: Recording, settings: Settings, network: Decider | None) -> None:
        self._recording, self._settings, self._network = recording, settings, network
        self.differences = Differences(_in_file(recording, STEPS, "action"), LAYOUTS[STEPS]["action"])
        self.footholds = FootholdMoves()
        self._stage: PolicyStage | None = None
        self._next_number = 0
        self._ticks, self._states = np.zeros(0, np.int64), np.zeros(0, STATE)
        self._images = [Numbered(IMAGE) for _ in IMAGES]

    def take_states(self, ticks: AnyRecords, states: AnyRecords) -> None:
        self._ticks = np.concatenate([self._ticks, ticks])
        self._states = np.concatenate([self._states.view(np.uint8), states.view(np.uint8)]).view(STATE)

    def run(self, batch: Batch, tolerance: float) -> None:
        steps = batch.records[STEPS]
        snapshots = {int(snapshot["number"]): snapshot for snapshot in batch.records.get(POLICY_MEMORY, ())}
        for images, topic in zip(self._images, IMAGES, strict=True):
            images.add(batch.records[topic]["image"])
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
        done, actions = steps[rows], np.frombuffer(bytearray().join(outputs), ACTION)
        actions["number"] = done["action"]["number"]  # the daemon numbers them across restarts
        self.differences.compare(done["tick"], done["action"], actions, tolerance)
        self.footholds.compare(done["tick"], done["action"], actions)

    def _inputs(self, step: AnyRecord) -> tuple[AnyRecords, AnyRecords] | None:
        last_tick, count = int(step["last_tick"]), int(step["tick_count"])
        start, end = self._ticks.searchsorted([last_tick + 1 - count, last_tick + 1])
        images = [
            own.get(number) for own, number in zip(self._images, step["image_numbers"].tolist(), strict=True)
        ]
        if end - start != count or count < 1 or any(image is None for image in images):
            return None
        return self._states[start:end], np.array(images, IMAGE)

    def _start(self, snapshot: AnyRecord) -> None:
        if self._network and (self._stage is None or snapshot["restarted"]):
            self._stage = PolicyStage(self._settings, self._network)
            if snapshot["number"] > 1:
                _restore(self._recording, "the policy", self._stage.memory, snapshot["memory"], None)


class Numbered:
    """Recent actions or images. Number 0 is the blank one that a stage is given before there is any."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._records = layout, {0: blank(layout)}

    def add(self, *batches: AnyRecords) -> None:
        kept = {number: self._records[number] for number in (0, *sorted(self._records)[-KEPT_NUMBERS:])}
        new = chain.from_iterable(_aligned(records, self._layout) for records in batches)
        self._records = {int(record["number"]): record for record in new} | kept

    def get(self, number: int) -> AnyRecord | None:
        return self._records.get(number)


def _restore(
    recording: Recording, stage: str, memory: AnyRecord, saved: AnyRecord, initial: AnyRecord | None
) -> None:
    """What the run has not changed since `initial` is settings and tuning, and those are to be today's."""
    absent = _note_missing(recording, f"snapshot of {stage}", saved.dtype, memory.dtype)
    for path in leaves(memory.dtype).keys() - absent:
        if initial is None or field(saved, path).tobytes() != field(initial, path).tobytes():
            field(memory, path[:-1])[path[-1]] = field(saved, path)


def _note_missing(recording: Recording, what: str, in_file: Layout, today: Layout) -> list[FieldPath]:
    if absent := missing(in_file, today):
        names = ", ".join(".".join(path) for path in absent[:3]) + ", ..." * (len(absent) > 3)
        recording.note(f"the {what} lacks {names}; defaults stand in, so the replay may differ")
    return absent


def _in_file(recording: Recording, topic: str, part: str) -> Layout:
    return recording.layouts.get(topic, LAYOUTS[topic])[part]


def _aligned(records: AnyRecords, layout: Layout) -> AnyRecords:
    """Always a copy, since the kernels are compiled for this very layout."""
    aligned = np.zeros(len(records), layout)
    copy_by_name(records, aligned)
    return aligned
