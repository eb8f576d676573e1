"""Notices a camera that has stopped, frozen or been covered."""

from typing import Annotated

from visloco.runtime.faults import CAMERA_SHIFTS, Fault
from visloco.runtime.jit import kernel
from visloco.runtime.perception.camera_view import CameraMount
from visloco.runtime.record_types import Floats, Record, Records
from visloco.runtime.records import IMAGE_HEIGHT, IMAGE_WIDTH, MAX_CAMERAS, Image, Mode, State

MAX_IMAGE_AGE_S = 0.4
STARTING_S = 2.0  # A new policy process has no images yet.
LEAST_VALID_SHARE = 0.1


class CameraMonitor(Record):
    first_s: float
    changed_s: Annotated[Floats, MAX_CAMERAS]  # When each camera's image last changed.
    measured_s: Annotated[Floats, MAX_CAMERAS]  # When it last showed anything.
    fingerprint: Annotated[Floats, MAX_CAMERAS]


@kernel
def note_image(monitor: CameraMonitor, camera: int, image: Image) -> tuple[bool, float]:
    """Whether the image is more than a frozen copy of the one before, and how much of it is measured."""
    count, fingerprint = 0, 0.0
    for row in range(IMAGE_HEIGHT):
        for column in range(IMAGE_WIDTH):
            count += int(image.valid[row, column])
        fingerprint += image.depth_m[row, row] + image.depth_m[row, IMAGE_WIDTH - 1 - row]
    share = count / (IMAGE_HEIGHT * IMAGE_WIDTH)
    if fingerprint == monitor.fingerprint[camera] and share > LEAST_VALID_SHARE:
        return False, share
    monitor.fingerprint[camera], monitor.changed_s[camera] = fingerprint, image.time_s
    if share > LEAST_VALID_SHARE:
        monitor.measured_s[camera] = image.time_s
    return True, share


@kernel
def camera_faults(
    monitor: CameraMonitor, mounts: Records[CameraMount], state: State, max_age_s: float
) -> int:
    """A lying robot's cameras are too near the ground to measure it, so only then may they show nothing."""
    is_up, faults = state.mode == Mode.STANDING or state.mode == Mode.WALKING, 0
    for camera in range(len(mounts)):
        shift = CAMERA_SHIFTS[mounts[camera].name]
        if not abs(state.time_s - monitor.changed_s[camera]) < max_age_s:
            if is_up or state.time_s > monitor.first_s + STARTING_S:
                faults |= Fault.CAMERA_STALE.value << shift
        elif is_up and not state.time_s - monitor.measured_s[camera] < max_age_s:
            faults |= Fault.LENS_COVERED.value << shift
    return faults
