"""Brings the records of a version 1 recording into today's layouts.

A field that was added since then needs no entry here. In a tick or an action it is read as zero, and in a
stage's memory it keeps the value with which the stage starts.
"""

from typing import Any

import numpy as np

from visloco.runtime.record_types import Layout, Records
from visloco.runtime.recording.channels import CONTROL_MEMORY, INITIAL_MEMORY, POLICY_MEMORY
from visloco.runtime.recording.layouts import FieldPath, field, from_leaves, leaves
from visloco.runtime.records import MAX_CAMERAS

# Each key is a field's path in a stage's memory in version 1, and its value is its whole path today. An
# entry for a group covers all its members, but for those with a longer entry of their own. None drops a
# field that is gone, or whose meaning has changed.
CONTROL_MEMORY_RENAMES: dict[str, str | None] = {
    "tuning": None,
    "sound_estimate": "last_finite_estimate",
    "sound_estimate.unrest_mps": "last_finite_estimate.ground_speed_mps",
    "estimate.unrest_mps": "estimate.ground_speed_mps",
    "watch": "monitor",
    "watch.unrest": "monitor.movement",
    "leg_watch": "leg_monitor",
    "leg_watch.disobeyed_ticks": "leg_monitor.mismatch_ticks",
    "leg_watch.groping_s": "leg_monitor.contact_search_s",
    "leg_watch.astray_m": "leg_monitor.path_error_m",
    "modes.kept": "modes.latched",
    "motion.unborne_n": None,
    "motion.share_odom_n": None,
    "motion.slope_rad": None,
    "motion.borne_odom_n": "motion.held_load_odom_n",
    "clock.haste": "clock.push_recovery",
    "clock.hasty_swing_s": "clock.recovery_swing_s",
    "steering.excess_odom_mps": "steering.push_odom_mps",
    "feet": "footholds",
    "feet.neutral_then_odom_m": "footholds.neutral_at_action_odom_m",
    "horizon": "schedule",
    "horizon.rotation": "heading_from_body",
    "workspace.feet.wish": "workspace.feet.unconstrained_force",
    "workspace.feet.new_wish": "workspace.feet.new_unconstrained_force",
    "workspace.stages.price": "workspace.stages.costate",
}
POLICY_MEMORY_RENAMES: dict[str, str | None] = {
    "points": "elevation",
    "views": None,
    "guard": None,
    "guard.enabled": "guard.enabled",
    "guard.recovered_s": "guard.recovered_s",
    "guard.first_s": "camera_monitor.first_s",
    "guard.changed_s": "camera_monitor.changed_s",
    "guard.measured_s": "camera_monitor.measured_s",
    "guard.fingerprint": "camera_monitor.fingerprint",
    "guard.placed": "start_patch.placed",
    "guard.blind_reach_m": "start_patch.extra_radius_m",
}

# Arrays that have grown, by their names in version 1, with their lengths today. Zeros fill the new entries.
GROWN_ARRAYS = {
    "changed_s": MAX_CAMERAS,
    "fingerprint": MAX_CAMERAS,
    "image_number": MAX_CAMERAS,
    "image_numbers": MAX_CAMERAS,
    "image_time_s": MAX_CAMERAS,
    "image_valid_share": MAX_CAMERAS,
    "measured_s": MAX_CAMERAS,
}

_RENAMES_BY_TOPIC = {
    INITIAL_MEMORY: CONTROL_MEMORY_RENAMES,
    CONTROL_MEMORY: CONTROL_MEMORY_RENAMES,
    POLICY_MEMORY: POLICY_MEMORY_RENAMES,
}


class Migration:
    """The migration of one topic. `layout` has the fields of the file, with today's names and lengths."""

    def __init__(self, topic: str, stored: Layout) -> None:
        renames, samples = _RENAMES_BY_TOPIC.get(topic, {}), np.zeros(0, stored)
        self._moves = {old: new for old in leaves(stored) if (new := _renamed(old, renames))}
        shapes = {new: _grown(old, leaves(stored)[old]) for old, new in self._moves.items()}
        types = {new: field(samples, old).dtype for old, new in self._moves.items()}
        self.layout = stored if shapes == leaves(stored) else from_leaves(types, shapes)

    def apply(self, records: Records[Any]) -> Records[Any]:
        if records.dtype == self.layout:
            return records
        migrated: Any = np.zeros(len(records), self.layout)
        for old, new in self._moves.items():
            values = field(records, old)
            field(migrated, new)[tuple(map(slice, values.shape))] = values
        return migrated  # type: ignore[no-any-return]


def _renamed(path: FieldPath, renames: dict[str, str | None]) -> FieldPath | None:
    if path[0] != "memory":
        return path
    for end in range(len(path), 1, -1):
        if (old := ".".join(path[1:end])) in renames:
            new = renames[old]
            return None if new is None else ("memory", *new.split("."), *path[end:])
    return path


def _grown(path: FieldPath, shape: tuple[int, ...]) -> tuple[int, ...]:
    for name in path:
        if shape and name in GROWN_ARRAYS:
            return max(shape[0], GROWN_ARRAYS[name]), *shape[1:]
    return shape
