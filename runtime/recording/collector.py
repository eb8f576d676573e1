"""Reads the daemon's rings into batches. Each holds all that its steps consumed and no earlier batch has."""

from typing import Any

import numpy as np

from visloco.runtime.bus import wire
from visloco.runtime.bus.ring import ByteRing
from visloco.runtime.bus.rings import POLICY_STEP, SNAPSHOT_PERIOD_S, Rings, unpack_snapshot
from visloco.runtime.legacy_records import AnyRecord, AnyRecords
from visloco.runtime.policy.stage import HISTORY_TICKS, PolicyMemory
from visloco.runtime.recording import channels
from visloco.runtime.recording.channels import LAYOUTS, Batch
from visloco.runtime.recording.layouts import convert
from visloco.runtime.records import CONTROL_PERIOD_S

STATUS_TICKS = round(1.0 / CONTROL_PERIOD_S)
# The policy's memory is large, so few of its snapshots are kept: those that come late enough after a
# round ten seconds for control to have been replayed since its own snapshot, with a history of states.
POLICY_SNAPSHOT_TICKS = round(10.0 / CONTROL_PERIOD_S)
POLICY_SNAPSHOT_OFFSET = round(SNAPSHOT_PERIOD_S / CONTROL_PERIOD_S) + HISTORY_TICKS


class _Snapshots:
    def __init__(self, ring: ByteRing) -> None:
        self._ring, self._cursor = ring, 0
        self._waiting: dict[int, bytes] = {}

    def take(self, indices: AnyRecords) -> list[tuple[int, bytes]]:
        """The snapshots from just before these steps, each with its place in `indices`."""
        entries, self._cursor = self._ring.read_since(self._cursor)
        self._waiting.update(map(unpack_snapshot, entries))
        due = [index for index in self._waiting if len(indices) and index <= indices[-1]]
        taken = {index: self._waiting.pop(index) for index in due}
        return [(place, taken[index]) for place, index in enumerate(indices.tolist()) if index in taken]


class Collector:
    def __init__(self, rings: Rings, initial_memory: AnyRecord) -> None:
        self.next_tick = 0
        self._rings, self._control_layout = rings, initial_memory.dtype
        self._memories = channels.memory_layouts(initial_memory.dtype, PolicyMemory.layout)
        self.layouts = self._memories | LAYOUTS
        self.initial_memory = np.zeros(1, self._memories[channels.INITIAL_MEMORY])
        self.initial_memory["memory"] = initial_memory
        self._control_snapshots = _Snapshots(rings.control_snapshots)
        self._policy_snapshots = _Snapshots(rings.policy_snapshots)
        self._early_steps = np.zeros(0, POLICY_STEP)
        self._next_step = self._next_scores = self._next_ground = 0
        self._image_numbers = [0] * len(rings.camera_steps)
        self._policy_snapshot_slot = -1
        self._status_due_tick = 0
        self._status_news: list[Any] = []

    def collect(self) -> Batch:
        """All that is new. The order matters: whatever a tick or step consumed was written before it."""
        rings = self._rings
        ticks, self.next_tick = rings.ticks.since(self.next_tick)
        steps = self._steps()
        scores, self._next_scores = rings.scores.since(self._next_scores)
        ground, self._next_ground = rings.ground.since(self._next_ground)
        policy_memory = self._policy_memory(steps)
        records = {
            channels.CONTROL_MEMORY: self._control_memory(ticks),
            channels.TICKS: _stored(channels.TICKS, ticks, ticks["index"]),
            channels.POLICY_MEMORY: policy_memory,
            **{topic: self._images(i, steps, policy_memory) for i, topic in enumerate(channels.IMAGES)},
            channels.STEPS: _stored(channels.STEPS, steps, steps["last_tick"]),
            channels.SCORE_MAPS: convert(scores["scores"], LAYOUTS[channels.SCORE_MAPS]),
            channels.GROUND_MAPS: convert(ground["ground"], LAYOUTS[channels.GROUND_MAPS]),
        }
        return Batch(records, self._statuses())

    def _steps(self) -> AnyRecords:
        """Those that answer a tick that is not yet collected wait for it."""
        new, self._next_step = self._rings.policy_steps.since(self._next_step)
        steps = np.concatenate([self._early_steps, new], dtype=POLICY_STEP)
        ready = steps["last_tick"] < self.next_tick
        self._early_steps = steps[~ready]
        return np.asarray(steps[ready])

    def _control_memory(self, ticks: AnyRecords) -> AnyRecords:
        snapshots = self._control_snapshots.take(ticks["index"])
        records = np.zeros(len(snapshots), self._memories[channels.CONTROL_MEMORY])
        for record, (place, memory) in zip(records, snapshots, strict=True):
            record["tick"], record["memory"] = (
                ticks["index"][place],
                np.frombuffer(memory, self._control_layout)[0],
            )
            if (step := self._rings.policy_steps.get(int(ticks["action_number"][place]) - 1)) is not None:
                record["action"] = step["action"]
        return records

    def _policy_memory(self, steps: AnyRecords) -> AnyRecords:
        kept = []
        for place, snapshot in self._policy_snapshots.take(steps["action"]["number"] - 1):
            memory, tick = np.frombuffer(snapshot, PolicyMemory.layout)[0], int(steps["last_tick"][place])
            slot, restarted = (tick - POLICY_SNAPSHOT_OFFSET) // POLICY_SNAPSHOT_TICKS, memory["step"] == 0
            if restarted or slot > self._policy_snapshot_slot:
                self._policy_snapshot_slot = slot
                kept.append((tick, steps["action"]["number"][place], restarted, memory))
        return np.array(kept, self._memories[channels.POLICY_MEMORY])

    def _images(self, camera: int, steps: AnyRecords, policy_memory: AnyRecords) -> AnyRecords:
        """Those that the policy took, again with its snapshot; or the newest, if the policy is down."""
        ring, found, found_ticks = self._rings.camera_steps[camera], [], []
        wanted = list(
            zip(steps["image_numbers"][:, camera].tolist(), steps["last_tick"].tolist(), strict=True)
        )
        for number, tick in wanted or [(ring.count, max(self.next_tick - 1, 0))]:
            is_due = number != self._image_numbers[camera] or tick in policy_memory["tick"]
            if is_due and (image := ring.get(number - 1)) is not None:
                self._image_numbers[camera] = number
                found.append(image)
                found_ticks.append(tick)
        return _stored(channels.IMAGES[camera], np.array(found, ring.dtype), found_ticks)

    def _statuses(self) -> list[dict[str, Any]]:
        """Once a second, and whenever the processes or their problems change."""
        if (packed := self._rings.status.read_newest()) is None:
            return []
        status = wire.unpack(packed)
        news = [status["processes"], status["problems"]]
        if news == self._status_news and self.next_tick < self._status_due_tick:
            return []
        self._status_news, self._status_due_tick = news, self.next_tick + STATUS_TICKS
        return [{"tick": max(self.next_tick - 1, 0), **status}]


def _stored(topic: str, records: AnyRecords, ticks: Any) -> AnyRecords:
    stored = convert(records, LAYOUTS[topic])
    stored["tick"] = ticks
    return stored
