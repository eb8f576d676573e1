"""The flight recorder's folder: a file for each minute, one for each fault, and a quota.

Files are numbered, since a robot's clock may be wrong or jump. A fault's file has the number of its minute.
"""

import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from visloco.runtime.recording.header import Header
from visloco.runtime.records import CONTROL_PERIOD_S

MINUTE_TICKS = round(60 / CONTROL_PERIOD_S)
MIN_FREE_BYTES = 200_000_000  # This much of the disk is left to the rest of the system.
_NAME = re.compile(r"(\d{6,})_(?:\d{8}T\d{6}Z|fault_(\d+))\.mcap", re.ASCII)


class Entry(NamedTuple):
    number: int
    fault_tick: int  # It is -1 for a minute's file.
    path: Path

    @property
    def is_fault(self) -> bool:
        return self.fault_tick >= 0


def entries(folder: Path) -> list[Entry]:
    """The flight recorder's files, oldest first. Files with other names are left alone."""
    matches = ((_NAME.fullmatch(path.name), path) for path in folder.iterdir())
    return sorted(Entry(int(match[1]), int(match[2] or -1), path) for match, path in matches if match)


def minute_path(folder: Path, number: int, header: Header, tick: int) -> Path:
    return folder / f"{number:06d}_{header.time_of(tick):%Y%m%dT%H%M%SZ}.mcap"


def fault_path(folder: Path, number: int, tick: int) -> Path:
    return folder / f"{number:06d}_fault_{tick}.mcap"


def make_room(folder: Path, needed_bytes: int, quota_bytes: int, minutes_around: int) -> None:
    """Delete the oldest quiet minutes, and only when none is left, the oldest faults and their minutes."""
    sizes = {}
    for entry in entries(folder):
        with suppress(FileNotFoundError):
            sizes[entry] = entry.path.stat().st_size
    newest = max((entry.number for entry in sizes), default=0)
    centres = {newest, *(entry.number for entry in sizes if entry.is_fault)}
    kept = {centre + offset for centre in centres for offset in range(-minutes_around, minutes_around + 1)}
    over_quota = sum(sizes.values()) + needed_bytes - quota_bytes
    over_disk = MIN_FREE_BYTES + needed_bytes - shutil.disk_usage(folder).free
    for entry in sorted(sizes, key=lambda entry: entry.number in kept):
        # Whatever else fills the disk must not cost us the faults.
        is_needed = over_quota > 0 or (over_disk > 0 and entry.number not in kept)
        if is_needed and (entry.number < newest or entry.is_fault):
            entry.path.unlink(missing_ok=True)
            over_quota, over_disk = over_quota - sizes[entry], over_disk - sizes[entry]
