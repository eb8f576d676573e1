"""Reads the daemon's rings into batches. Together they hold all that the steps consumed."""

from collections.abc import Iterable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from visloco.runtime.bus import wire
from visloco.runtime.bus.ring import ByteRing
from visloco.runtime.bus.rings import SNAPSHOT_PERIOD_S, CameraStep, PolicyStep, Rings, Tick, unpack_snapshot
from visloco.runtime.policy.stage import HISTORY_TICKS, PolicyMemory
from visloco.runtime.record_types import Integers, Record, Records, blanks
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

    def take(self, indices: Integers) -> list[tuple[int, bytes]]:
        """The snapshots from just before these steps, each with its place in `indices`."""
        entries, self._cursor = self._ring.read_since(self._cursor)
        self._waiting.update(map(unpack_snapshot, entries))
        due = [index for index in self._waiting if len(indices) and index <= indices[-1]]
        taken = {index: self._waiting.pop(index) for index in due}
        return [(place, taken[index]) for place, index in enumerate(indices.tolist()) if index in taken]


class Collector:
    def __init__(self, rings: Rings, initial_memory: Record, cameras: Iterable[str]) -> None:
        """`initial_memory` is that of a fresh controller, and `cameras` are the mounted ones' names."""
        self.next_tick = 0
        self._rings, self._control_layout, self._cameras = rings, initial_memory.dtype, list(cameras)
        self.layouts = channels.run_layouts(self._cameras, initial_memory.dtype, PolicyMemory.layout)
        self.initial_memory = cast(Records[Any], np.zeros(1, self.layouts[channels.INITIAL_MEMORY]))
        self.initial_memory["memory"] = initial_memory
        self._control_snapshots = _Snapshots(rings.control_snapshots)
        self._policy_snapshots = _Snapshots(rings.policy_snapshots)
        self._early_steps = blanks(PolicyStep, 0)
        self._next_step = self._next_scores = self._next_ground = self._next_grid = 0
        self._image_numbers = dict.fromkeys(self._cameras, 0)
        self._policy_snapshot_slot = -1
        self._status_due_tick = 0
        self._last_health: list[Any] = []

    def collect(self) -> Batch:
        """All that is new. The order matters: whatever a tick or step consumed was written before it."""
        rings = self._rings
        ticks, self.next_tick = rings.ticks.since(self.next_tick)
        steps = self._steps()
        scores, self._next_scores = rings.scores.since(self._next_scores)
        ground, self._next_ground = rings.ground.since(self._next_ground)
        grids, self._next_grid = rings.traversability.since(self._next_grid)
        policy_memory = self._policy_memory(steps)
        records = {
            channels.CONTROL_MEMORY: self._control_memory(ticks),
            channels.TICKS: _stored(channels.TICKS, ticks, ticks["index"]),
            channels.POLICY_MEMORY: policy_memory,
            **{channels.IMAGES[name]: self._images(name, steps, policy_memory) for name in self._cameras},
            channels.STEPS: _stored(channels.STEPS, steps, steps["last_tick"]),
            channels.SCORE_MAPS: convert(scores, LAYOUTS[channels.SCORE_MAPS]),
            channels.GROUND_MAPS: convert(ground, LAYOUTS[channels.GROUND_MAPS]),
            channels.TRAVERSABILITY: convert(grids, LAYOUTS[channels.TRAVERSABILITY]),
        }
        return Batch(records, self._statuses())

    def _steps(self) -> Records[PolicyStep]:
        """The new policy steps. One that answers a tick that is not yet collected waits for that tick."""
        new, self._next_step = self._rings.policy_steps.since(self._next_step)
        steps = cast(Records[PolicyStep], np.concatenate([self._early_steps, new], dtype=PolicyStep.layout))
        ready: NDArray[np.bool_] = steps["last_tick"] < self.next_tick
        self._early_steps = steps[~ready]
        return steps[ready]

    def _control_memory(self, ticks: Records[Tick]) -> Records[Any]:
        snapshots = self._control_snapshots.take(ticks["index"])
        records = cast(Records[Any], np.zeros(len(snapshots), self.layouts[channels.CONTROL_MEMORY]))
        for record, (place, memory) in zip(records, snapshots, strict=True):
            record["tick"] = ticks[place].index
            record["memory"] = np.frombuffer(memory, self._control_layout)[0]
            if (step := self._rings.policy_steps.get(int(ticks[place].action_number) - 1)) is not None:
                record["action"] = step.action
        return records

    def _policy_memory(self, steps: Records[PolicyStep]) -> Records[Any]:
        kept = []
        for place, snapshot in self._policy_snapshots.take(steps["action"]["number"] - 1):
            memory, tick = np.frombuffer(snapshot, PolicyMemory.layout)[0], int(steps["last_tick"][place])
            slot, restarted = (tick - POLICY_SNAPSHOT_OFFSET) // POLICY_SNAPSHOT_TICKS, memory.step == 0
            if restarted or slot > self._policy_snapshot_slot:
                self._policy_snapshot_slot = slot
                kept.append((tick, steps["action"]["number"][place], restarted, memory))
        return cast(Records[Any], np.array(kept, self.layouts[channels.POLICY_MEMORY]))

    def _images(self, camera: str, steps: Records[PolicyStep], policy_memory: Records[Any]) -> Records[Any]:
        """The images that the policy took, or the newest one if the policy is down.

        An image is stored again with each snapshot of the policy, so that a replay can start there.
        """
        ring, found, found_ticks = self._rings.camera_steps[camera], [], []
        numbers = steps["image_numbers"][:, self._cameras.index(camera)]
        wanted = list(zip(numbers.tolist(), steps["last_tick"].tolist(), strict=True))
        for number, tick in wanted or [(ring.count, max(self.next_tick - 1, 0))]:
            is_due = number != self._image_numbers[camera] or tick in policy_memory["tick"]
            if is_due and (image := ring.get(number - 1)) is not None:
                self._image_numbers[camera] = number
                found.append(image)
                found_ticks.append(tick)
        return _stored(
            channels.IMAGES[camera], cast(Records[CameraStep], np.array(found, ring.dtype)), found_ticks
        )

    def _statuses(self) -> list[dict[str, Any]]:
        """The status is kept once a second, and whenever the processes or their problems change."""
        if (packed := self._rings.status.read_newest()) is None:
            return []
        status = wire.unpack(packed)
        health = [status["processes"], status["problems"]]
        if health == self._last_health and self.next_tick < self._status_due_tick:
            return []
        self._last_health, self._status_due_tick = health, self.next_tick + STATUS_TICKS
        return [{"tick": max(self.next_tick - 1, 0), **status}]


def _stored(topic: str, records: Records[Any], ticks: Any) -> Records[Any]:
    stored = convert(records, LAYOUTS[topic])
    stored["tick"] = ticks
    return stored
