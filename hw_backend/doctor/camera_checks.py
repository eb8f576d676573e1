"""The cameras' part of `visloco doctor`. The daemon must not be running, since a camera has one owner."""

import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import permutations
from typing import cast

import numpy as np

from visloco.hw_backend.doctor.findings import Finding
from visloco.hw_backend.realsense.d435 import D435, LOST_FRAMES_FIX, MAX_LOST_SHARE, open_camera
from visloco.runtime.camera.floor import Plane, body_height_m, find_floor, tilt_error_deg
from visloco.runtime.camera.stage import CameraStage, warm_up
from visloco.runtime.config import Settings
from visloco.runtime.config.camera import Camera
from visloco.runtime.config.d435 import RATE_HZ
from visloco.runtime.record_types import Floats, Records
from visloco.runtime.records import Image

FRAMES = 30
WAIT_S = 5.0
MAX_TILT_ERROR_DEG = 10.0  # A smaller error is left to `visloco calibrate`.
MAX_HEIGHT_DISAGREEMENT_M = 0.05
_HALF_TURN = np.array([-1.0, -1.0, 1.0])  # The turn is about the optical axis.


def check_depth_cameras(
    settings: Settings, up_body: Sequence[float] | Floats = (0.0, 0.0, 1.0)
) -> list[Finding]:
    """Stream from all cameras at once, with the robot above a flat floor. `up_body` is the vertical."""
    warm_up()
    arrived, roles = threading.Event(), list(settings.camera.mounted())
    with ExitStack() as stack:
        cameras = [stack.enter_context(closing(open_camera(settings, role, arrived))) for role in roles]
        images = _collect(cameras, arrived)
        findings = [_judge_stream(camera, taken) for camera, taken in zip(cameras, images, strict=True)]
    floors = {
        role: find_floor(cast(Records[Image], np.array(taken)))
        for role, taken in zip(roles, images, strict=True)
        if taken
    }
    return findings + judge_mounts(
        settings.camera.mounted(), floors, np.divide(up_body, np.linalg.norm(up_body))
    )


def _collect(cameras: list[D435], arrived: threading.Event) -> list[list[Image]]:
    stages = [CameraStage() for _ in cameras]
    images: list[list[Image]] = [[] for _ in cameras]
    deadline_s = time.monotonic() + WAIT_S
    while time.monotonic() < deadline_s and min(map(len, images)) < FRAMES:
        arrived.wait(0.1)
        arrived.clear()
        for camera, stage, taken in zip(cameras, stages, images, strict=True):
            if frame := camera.read():
                taken.append(stage.step(frame).copy())
    return images


def _judge_stream(camera: D435, images: list[Image]) -> Finding:
    name = f"{camera.role} camera"
    if len(images) < 2:
        problem = camera.problem() or f"{len(images)} frames in {WAIT_S:g} s; {LOST_FRAMES_FIX}"
        return Finding(name, False, problem.removeprefix(f"{name}: "))
    rate_hz = (len(images) - 1) / (images[-1].time_s - images[0].time_s)
    text = f"{rate_hz:.0f} Hz on USB {camera.usb_type or 'unknown'}, {camera.lost_frames} frames lost"
    if rate_hz < (1 - MAX_LOST_SHARE) * RATE_HZ:
        return Finding(name, False, f"{text}; {LOST_FRAMES_FIX}")
    advice = (
        "; this mode fits, but a USB 3 cable and port are safer" if camera.usb_type.startswith("2") else ""
    )
    return Finding(name, True, text + advice)


def judge_mounts(
    mounts: dict[str, Camera], floors: dict[str, Plane | None], up_body: Floats
) -> list[Finding]:
    """`floors` holds what each streaming camera sees, by the name that the settings give it."""
    seen = {role: floor for role, floor in floors.items() if floor}
    order = []
    if len(seen) > 1:
        finding, seen = _judge_order(mounts, seen, up_body)
        order.append(finding)
    return [*(_judge_tilt(role, mounts[role], seen.get(role), up_body) for role in floors), *order]


def _judge_order(
    mounts: dict[str, Camera], floors: dict[str, Plane], up_body: Floats
) -> tuple[Finding, dict[str, Plane]]:
    """Find which camera is on which mount. Also return the floor as it is seen from each mount.

    Mounts often have nearly the same tilt, so it is mainly their heights that tell the cameras apart.
    """

    def disagreement_m(order: dict[str, str]) -> float:
        return float(np.ptp([body_height_m(mounts[mount], floors[order[mount]], up_body) for mount in order]))

    def misfits(order: dict[str, str]) -> tuple[int, int]:
        tilts_deg = [tilt_error_deg(mounts[mount], floors[order[mount]].up, up_body) for mount in order]
        return sum(tilt > MAX_TILT_ERROR_DEG for tilt in tilts_deg), sum(
            mount != order[mount] for mount in order
        )

    # An order leads from each mount to the camera that is on it. The first is that of the settings.
    orders = [dict(zip(floors, cameras, strict=True)) for cameras in permutations(floors)]
    as_set_m = disagreement_m(orders[0])
    agreeing = [order for order in orders if disagreement_m(order) < MAX_HEIGHT_DISAGREEMENT_M]
    if not agreeing:
        text = (
            f"they disagree on the height by {as_set_m:.2f} m; check position_m, and that the floor is flat"
        )
        return Finding("camera order", False, text), floors
    best = min(agreeing, key=misfits)
    moved = [mount for mount in best if best[mount] != mount]
    if not moved:
        text = f"they agree on the height to {1000 * as_set_m:.0f} mm"
    elif len(moved) == 2:
        text = f"{moved[0]} and {moved[1]} are swapped; exchange their serials"
    else:
        text = "they are mixed up; give " + ", ".join(
            f"{mount} the serial of {best[mount]}" for mount in moved
        )
    return Finding("camera order", not moved, text), {mount: floors[best[mount]] for mount in best}


def _judge_tilt(role: str, mount: Camera, floor: Plane | None, up_body: Floats) -> Finding:
    name = f"{role} camera mount"
    if floor is None:
        return Finding(name, False, "it sees no flat floor; uncover it, and hold it 0.2 to 1 m above one")
    error_deg = tilt_error_deg(mount, floor.up, up_body)
    if error_deg < MAX_TILT_ERROR_DEG:
        return Finding(name, True, f"within {error_deg:.1f}° of its settings")
    if tilt_error_deg(mount, _HALF_TURN * floor.up, up_body) < MAX_TILT_ERROR_DEG:
        return Finding(name, False, "it is upside down; turn it over in its bracket")
    return Finding(name, False, f"{error_deg:.0f}° from its settings; correct pitch_deg and roll_deg")
