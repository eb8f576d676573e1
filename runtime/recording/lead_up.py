"""What the robot was told, and what its feet and trunk did, in the last seconds before a fault."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np

from visloco.runtime.bus.rings import GroundMap
from visloco.runtime.record_types import Records
from visloco.runtime.recording.channels import GROUND_MAPS, TICKS, StoredTick
from visloco.runtime.recording.header import Names
from visloco.runtime.recording.missteps import Misstep, describe_ground, first_misstep
from visloco.runtime.recording.reader import Recording
from visloco.runtime.records import CONTROL_PERIOD_S, LEGS, Command, Verb

LEAD_UP_S = 4.0
ATTITUDE_BEFORE_S = (2.0, 1.0, 0.5, 0.0)
MAP_BEFORE_S = 0.1  # The map is read as it was before the foot went wrong, since a stumble spoils it.


@dataclass
class LeadUp:
    ticks: Records[StoredTick]  # The last is the fault's.
    misstep: Misstep | None
    ground: GroundMap | None  # The last map before the misstep.
    names: Names

    def rows(self) -> list[tuple[str, str]]:
        """Each row has a label and a sentence."""
        last, misstep = self.ticks[-1], self.misstep
        told = self._at(misstep.tick) if misstep else last
        rows = [("command", describe_command(told.command, self.names))]
        if misstep is None:
            rows.append(("first foot", f"none went wrong in the {LEAD_UP_S:g} s before"))
        else:
            before_s, (x_m, y_m, _) = (last.tick - misstep.tick) * CONTROL_PERIOD_S, misstep.sole_odom_m
            place = f"{before_s:.2f} s before, at x = {x_m:.2f}, y = {y_m:.2f}"
            rows.append(("first foot", f"{LEGS[misstep.leg]} {misstep.what}, {place}"))
        if misstep and self.ground is not None:
            rows.append(("map there", describe_ground(self.ground, misstep.sole_odom_m)))
        return [*rows, ("roll, pitch", "; ".join(map(self._attitude, self._attitude_ticks())))]

    def _at(self, tick: int) -> StoredTick:
        return self.ticks[int(np.searchsorted(self.ticks["tick"], tick))]

    def _attitude_ticks(self) -> list[int]:
        first, last = self.ticks["tick"][[0, -1]].tolist()
        ticks = [last - round(before_s / CONTROL_PERIOD_S) for before_s in ATTITUDE_BEFORE_S]
        return [tick for tick in ticks if tick >= first]

    def _attitude(self, tick: int) -> str:
        roll_deg, pitch_deg, _ = np.degrees(self._at(tick).state.rpy_rad).round() + 0.0  # This avoids -0.
        before_s = (self.ticks[-1].tick - tick) * CONTROL_PERIOD_S
        return f"{roll_deg:+.0f}°, {pitch_deg:+.0f}° " + (
            f"({before_s:g} s before)" if before_s else "(at the fault)"
        )


def describe_command(command: Command, names: Names) -> str:
    text = str(names.verbs.get(command.verb))
    if command.verb == Verb.WALK:
        velocity = np.append(command.velocity_heading_mps, command.yaw_rate_radps)
        forward_mps, left_mps, turn_radps = velocity.round(2) + 0.0  # Adding zero turns -0.00 into 0.00.
        gait = names.gaits.get(command.gait, "unknown gait")
        speeds = f"{forward_mps:.2f} m/s ahead, {left_mps:.2f} m/s left, {turn_radps:.2f} rad/s"
        text += f" ({speeds}, {gait})"
    return text + (f" at a height of {command.height_m:.3g} m" if command.height_m else "")


def read_lead_up(paths: Sequence[Path], tick: int) -> LeadUp:
    """`paths` are the recordings of one run, in order, and one of them holds that tick."""
    end_s = (tick + 1) * CONTROL_PERIOD_S
    recordings = [Recording(path, max(end_s - LEAD_UP_S, 0.0), end_s) for path in paths]
    batches = [batch for recording in recordings for batch in recording.batches(TICKS, GROUND_MAPS)]
    ticks = cast(
        Records[StoredTick], np.concatenate([batch.ticks for batch in batches], dtype=batches[0].ticks.dtype)
    )
    ticks, ground = ticks[ticks["tick"] <= tick], None
    with np.errstate(all="ignore"):  # A fault may have left NaN.
        misstep = first_misstep(ticks, recordings[0].load_robot().record())
    if misstep:
        seen_tick = misstep.tick - MAP_BEFORE_S / CONTROL_PERIOD_S
        maps = [each for batch in batches for each in batch.ground_maps if each.tick <= seen_tick]
        ground = maps[-1] if maps else None
    return LeadUp(ticks, misstep, ground, recordings[0].header.names)
