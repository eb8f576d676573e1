"""Feeds a recording's inputs through the stages again, in the order in which the daemon consumed them.

The sensors stay as recorded, so a change shows in what the stages would have answered, not in how the
robot would then have moved.
"""

from collections import deque
from typing import Any

import numpy as np

from visloco.runtime.config import Settings
from visloco.runtime.control.controller import Controller
from visloco.runtime.policy.stage import Decider, PolicyStage
from visloco.runtime.recording import channels
from visloco.runtime.recording.channels import LAYOUTS, STEPS, TICKS, Batch
from visloco.runtime.recording.differences import Differences, FootholdMoves
from visloco.runtime.recording.layouts import Layout, copy_by_name, field, leaves, missing
from visloco.runtime.recording.reader import Recording
from visloco.runtime.records import ACTION, COMMAND, IMAGE, SENSORS, STATE, Record, Records, blank

KEPT_STATES = 512  # a policy step may be written this many ticks after the first state that it saw
KEPT_NUMBERS = 64
TOPICS = (TICKS, STEPS, *channels.IMAGES, channels.CONTROL_MEMORY, channels.POLICY_MEMORY)


class Replay:
    """A stage starts at the run's start or at a snapshot, and starts again at one after a gap.

    Until the policy has started, and always if `network` is None, control gets the recorded actions.
    """

    def __init__(self, recording: Recording, settings: Settings, network: Decider | None) -> None:
        self._recording, self._settings, self._network = recording, settings, network
        self.notes: list[str] = []
        self.recorded_ticks = 0
        self.control = self._differences(TICKS, "state")
        self.policy = self._differences(STEPS, "action")
        self.footholds = FootholdMoves()
        self._controller: Controller | None = None
        self._stage: PolicyStage | None = None
        self._states = np.zeros(0, STATE)
        self._next_tick = self._known_from_tick = self._next_number = 0
        self._actions: dict[int, Record] = {}
        self._images: list[dict[int, Record]] = [{} for _ in channels.IMAGES]
        for topic, part in ((TICKS, "sensors"), (TICKS, "command"), (channels.IMAGES[0], "image")):
            if topic in recording.layouts:
                self._note_missing(part, recording.layouts[topic][part], LAYOUTS[topic][part])

    def run(self) -> None:
        for batch in self._recording.batches(*TOPICS):
            self._take_inputs(batch)
            ticks = batch.records[TICKS]
            self.recorded_ticks += len(ticks)
            for stretch in np.split(ticks, np.flatnonzero(np.diff(ticks["tick"]) != 1) + 1):
                if len(stretch):
                    self._run_ticks(stretch)
            self._conclude_steps()

    def _take_inputs(self, batch: Batch) -> None:
        records = batch.records
        self._control_snapshots = {int(s["tick"]): s for s in records.get(channels.CONTROL_MEMORY, ())}
        self._policy_snapshots = {int(s["number"]): s for s in records.get(channels.POLICY_MEMORY, ())}
        self._steps = steps = records[STEPS]
        self._waiting = deque(enumerate(steps["last_tick"].tolist()))
        self._answers, self._answered = _fresh(steps["action"], ACTION), np.zeros(len(steps), bool)
        self._actions = _newest(self._actions) | _by_number(self._answers)
        for camera, topic in enumerate(channels.IMAGES):
            self._images[camera] = _newest(self._images[camera]) | _by_number(
                _fresh(records[topic]["image"], IMAGE)
            )

    def _run_ticks(self, ticks: Records) -> None:
        """Of consecutive ticks. `_states` ends with their states."""
        first = int(ticks["tick"][0])
        if first != self._next_tick:
            self._controller = None
        self._next_tick = first + len(ticks)
        self._states = np.concatenate([self._states[-KEPT_STATES:], np.zeros(len(ticks), STATE)], dtype=STATE)
        states, done = self._states[-len(ticks) :], np.zeros(len(ticks), bool)
        state_bytes = memoryview(states.view(np.uint8))
        inputs = (
            _fresh(ticks["sensors"], SENSORS),
            _fresh(ticks["command"], COMMAND),
            ticks["action_number"].tolist(),
        )
        for row, (sensors, command, number) in enumerate(zip(*inputs, strict=True)):
            self._run_steps(before_tick=first + row)
            if self._controller is None or number not in self._actions:
                self._controller = self._start_control(first + row, number)
            if self._controller:
                state = self._controller.step(sensors, self._actions[number], command)
                state_bytes[row * STATE.itemsize : (row + 1) * STATE.itemsize] = state.tobytes()
                done[row] = True
        self._run_steps(before_tick=self._next_tick)
        self.control.compare(ticks["tick"][done], ticks["state"][done], states[done])

    def _start_control(self, tick: int, action_number: int) -> Controller | None:
        self._known_from_tick = tick
        if tick == 0:
            return Controller(self._settings)  # so the start of a run needs no snapshot, of any layout
        snapshot = self._control_snapshots.get(tick)
        if snapshot is None or snapshot["action"]["number"] != action_number:
            return None
        controller, initial = Controller(self._settings), self._recording.initial_memory
        self._restore("control", controller.memory, snapshot, None if initial is None else initial[0])
        self._actions |= _by_number(_fresh(np.array([snapshot["action"]]), ACTION))
        return controller

    def _run_steps(self, before_tick: int) -> None:
        while self._waiting and self._waiting[0][1] < before_tick:
            row, last_tick = self._waiting.popleft()
            step, number = self._steps[row], int(self._answers["number"][row])
            snapshot, count = self._policy_snapshots.get(number), int(step["tick_count"])
            end = len(self._states) - (self._next_tick - 1 - last_tick)
            images = [own.get(n) for own, n in zip(self._images, step["image_numbers"].tolist(), strict=True)]
            has_states = self._controller and last_tick + 1 - count >= self._known_from_tick and end >= count
            if not has_states or any(image is None for image in images):
                self._stage = None
            elif (
                self._stage is None
                or number != self._next_number
                or (snapshot is not None and snapshot["restarted"])
            ):
                self._stage = self._start_policy(snapshot)
            self._next_number = number + 1
            if self._stage:
                self._answers[row] = self._stage.step(
                    self._states[end - count : end], np.array(images, IMAGE)
                )
                self._answers["number"][row], self._answered[row] = number, True

    def _start_policy(self, snapshot: Record | None) -> PolicyStage | None:
        if snapshot is None or self._network is None:
            return None
        stage = PolicyStage(self._settings, self._network)
        if not snapshot["restarted"]:
            self._restore("the policy", stage.memory, snapshot, None)
        return stage

    def _conclude_steps(self) -> None:
        steps, answers = self._steps[self._answered], self._answers[self._answered]
        self.policy.compare(steps["tick"], steps["action"], answers)
        self.footholds.compare(steps["tick"], steps["action"], answers)

    def _restore(self, stage: str, memory: Record, snapshot: Record, initial: Record | None) -> None:
        """What the run never changed is its settings and tuning, and those are to be today's."""
        saved = snapshot["memory"]
        absent = self._note_missing(f"snapshot of {stage}", saved.dtype, memory.dtype)
        for path in leaves(memory.dtype).keys() - absent:
            value = field(saved, path)
            if initial is None or value.tobytes() != field(initial["memory"], path).tobytes():
                field(memory, path[:-1])[path[-1]] = value

    def _note_missing(self, what: str, in_file: Layout, today: Layout) -> list[Any]:
        if absent := missing(in_file, today):
            names = ", ".join(".".join(path) for path in absent[:3]) + ", ..." * (len(absent) > 3)
            note = f"the recorded {what} lacks {names}; defaults stand in, so the replay may differ"
            self.notes += [] if note in self.notes else [note]
        return absent

    def _differences(self, topic: str, part: str) -> Differences:
        return Differences(self._recording.layouts.get(topic, LAYOUTS[topic])[part], LAYOUTS[topic][part])


def _fresh(records: Records, layout: Layout) -> Records:
    """Always a copy: the kernels are compiled for aligned records."""
    fresh = np.zeros(len(records), layout)
    copy_by_name(records, fresh)
    return fresh


def _by_number(records: Records) -> dict[int, Record]:
    """Number 0 is the blank record that a stage is given before there is any."""
    return {0: blank(records.dtype)} | dict(zip(records["number"].tolist(), records, strict=True))


def _newest(numbered: dict[int, Record]) -> dict[int, Record]:
    return {number: numbered[number] for number in sorted(numbered)[-KEPT_NUMBERS:]}
