"""Finds the ticks on which the mode, the faults or the command change."""

from typing import NamedTuple

import numpy as np

from visloco.runtime.record_types import Records
from visloco.runtime.recording.channels import StoredTick
from visloco.runtime.records import Mode


class Change(NamedTuple):
    tick: int
    mode: int
    faults: int
    command_number: int
    verb: int
    refusal: int

    def raised(self, before: "Change") -> int:
        """The bits of the faults that are new."""
        return self.faults & ~before.faults

    def is_incident(self, before: "Change") -> bool:
        """Whether a fault latched, or struck a robot under power. A camera that is starting is neither."""
        latched = self.mode == Mode.FAULT and before.mode != Mode.FAULT
        return latched or bool(self.raised(before) and before.mode not in (Mode.PASSIVE, Mode.FAULT))


class Changes:
    def __init__(self) -> None:
        self._last: Change | None = None

    def find(self, ticks: Records[StoredTick]) -> list[tuple[Change, Change]]:
        """Each change with the one before. The first tick ever given is its own predecessor."""
        state = ticks["state"]
        columns = (state["mode"], state["faults"], state["command_number"], ticks["command"]["verb"])
        rows = np.column_stack([ticks["tick"], *columns, state["refusal"]])
        changed = np.ones(len(rows), bool)
        changed[1:] = (rows[1:, 1:] != rows[:-1, 1:]).any(axis=1)
        found = []
        for change in map(Change._make, rows[changed].tolist()):
            if self._last is None or change[1:] != self._last[1:]:
                found.append((self._last or change, change))
                self._last = change
        return found
