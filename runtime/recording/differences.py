"""How a replay differs from its recording."""

import heapq
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from visloco.runtime.record_types import Floats, Integers, Layout, Records
from visloco.runtime.recording.layouts import FieldPath, convert, field, leaves, missing
from visloco.runtime.records import Action

LARGEST_MOVES = 5
NOTABLE_MOVE_M = 0.01


class Difference(NamedTuple):
    tick: int
    name: str
    place: tuple[int, ...]
    recorded: float
    replayed: float


@dataclass
class Spread:
    """How one field differs, over all the steps on which it does."""

    first: Difference
    largest: Difference
    size: float = -1.0  # The size of the largest difference.
    steps: int = 0


class Differences:
    """Compares one stage's outputs, in the fields that the file has and at the precision that it has them."""

    def __init__(self, in_file: Layout, today: Layout) -> None:
        absent = missing(in_file, today)
        self.paths = [path for path in leaves(today) if path not in absent]
        self.steps = 0
        self.first_tick = self.last_tick = -1
        self.fields: dict[str, Spread] = {}

    def compare(
        self, ticks: Integers, recorded: Records[Any], replayed: Records[Any], tolerance: float = 0.0
    ) -> bool:
        """Whether these differ. With no tolerance, one bit is enough."""
        if not len(ticks):
            return False
        self.first_tick, self.last_tick = self.first_tick if self.steps else int(ticks[0]), int(ticks[-1])
        self.steps += len(ticks)
        replayed, found = convert(replayed, recorded.dtype), False
        for path in self.paths if recorded.tobytes() != replayed.tobytes() else ():
            old, new = field(recorded, path), field(replayed, path)
            differs = old.view(f"u{old.itemsize}") != new.view(f"u{old.itemsize}")
            if differs.any():
                with np.errstate(all="ignore"):
                    sizes = np.nan_to_num(np.abs(new.astype(float) - old), nan=np.inf)
                differs &= (sizes >= tolerance) & ~(np.isnan(old) & np.isnan(new))
                if differs.any():
                    self._note(ticks, path, old, new, np.where(differs, sizes, -1.0))
                    found = True
        return found

    def _note(
        self, ticks: Integers, path: FieldPath, old: NDArray[Any], new: NDArray[Any], sizes: Floats
    ) -> None:
        differs = sizes >= 0

        def difference(measure: NDArray[Any]) -> Difference:
            place = tuple(map(int, np.unravel_index(measure.argmax(), measure.shape)))
            return Difference(
                int(ticks[place[0]]), ".".join(path), place[1:], old[place].item(), new[place].item()
            )

        first = difference(differs)
        spread = self.fields.setdefault(first.name, Spread(first, first))
        spread.steps += int(differs.reshape(len(ticks), -1).any(axis=1).sum())
        if sizes.max() > spread.size:
            spread.largest, spread.size = difference(sizes), float(sizes.max())


class Move(NamedTuple):
    distance_m: float
    tick: int
    leg: int
    shift_odom_m: tuple[float, ...]


class FootholdMoves:
    """Compares the policy's last choice for each touchdown, since that is where the foot goes."""

    def __init__(self) -> None:
        self.touchdowns = self.moved = 0
        self.largest: list[Move] = []
        self._before: tuple[NDArray[Any], ...] = ()

    def compare(self, ticks: Integers, recorded: Records[Action], replayed: Records[Action]) -> None:
        now = ticks, recorded["step_number"], replayed["foothold_odom_m"] - recorded["foothold_odom_m"]
        ticks, numbers, shifts_m = map(np.concatenate, zip(*filter(None, (self._before, now)), strict=True))
        self._before = ticks[-1:], numbers[-1:], shifts_m[-1:]
        for step, leg in np.argwhere(numbers[1:] != numbers[:-1]).tolist():
            shift_m = shifts_m[step, leg]
            self.touchdowns += 1
            if (distance_m := float(np.linalg.norm(shift_m))) > NOTABLE_MOVE_M:
                self.moved += 1
                move = Move(distance_m, int(ticks[step]), leg, tuple(shift_m.tolist()))
                self.largest = heapq.nlargest(LARGEST_MOVES, [*self.largest, move])
