"""The cameras' part of `visloco doctor`. The daemon must not be running: a camera has one owner."""

import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing

import numpy as np

from visloco.hw_backend.doctor.checkup import Finding
from visloco.hw_backend.realsense.d435 import D435, LOST_FRAMES_FIX, MAX_LOST_SHARE, open_camera
from visloco.runtime.camera.floor import Plane, body_height_m, find_floor, tilt_error_deg
from visloco.runtime.camera.stage import CameraStage, warm_up
from visloco.runtime.config import Settings
from visloco.runtime.config.camera import Camera, Cameras
from visloco.runtime.config.d435 import RATE_HZ
from visloco.runtime.legacy_records import CAMERAS, AnyRecord
from visloco.runtime.record_types import Floats

FRAMES = 30
WAIT_S = 5.0
MAX_TILT_ERROR_DEG = 10.0  # less than this is left to `visloco calibrate`
MAX_HEIGHT_DISAGREEMENT_M = 0.05
_HALF_TURN = np.array([-1.0, -1.0, 1.0])  # about the optical axis


def check_depth_cameras(
    settings: Settings, up_body: Sequence[float] | Floats = (0.0, 0.0, 1.0)
) -> list[Finding]:
    """Stream from both cameras at once, with the robot above a flat floor. `up_body` is the vertical."""
    warm_up()
    arrived = threading.Event()
    with ExitStack() as stack:
        cameras = [stack.enter_context(closing(open_camera(settings, role, arrived))) for role in CAMERAS]
        images = _collect(cameras, arrived)
        findings = [_judge_stream(camera, taken) for camera, taken in zip(cameras, images, strict=True)]
    floors = {role: find_floor(np.array(taken)) for role, taken in zip(CAMERAS, images, strict=True) if taken}
    return findings + judge_mounts(settings.camera, floors, np.divide(up_body, np.linalg.norm(up_body)))


def _collect(cameras: list[D435], arrived: threading.Event) -> list[list[AnyRecord]]:
    stages = [CameraStage() for _ in cameras]
    images: list[list[AnyRecord]] = [[] for _ in cameras]
    deadline_s = time.monotonic() + WAIT_S
    while time.monotonic() < deadline_s and min(map(len, images)) < FRAMES:
        arrived.wait(0.1)
        arrived.clear()
        for camera, stage, taken in zip(cameras, stages, images, strict=True):
            if frame := camera.read():
                taken.append(stage.step(frame).copy())
    return images


def _judge_stream(camera: D435, images: list[AnyRecord]) -> Finding:
    name = f"{camera.role} camera"
    if len(images) < 2:
        problem = camera.problem() or f"{len(images)} frames in {WAIT_S:g} s; {LOST_FRAMES_FIX}"
        return Finding(name, False, problem.removeprefix(f"{name}: "))
    rate_hz = (len(images) - 1) / (images[-1]["time_s"] - images[0]["time_s"])
    text = f"{rate_hz:.0f} Hz on USB {camera.usb_type or 'unknown'}, {camera.lost_frames} frames lost"
    if rate_hz < (1 - MAX_LOST_SHARE) * RATE_HZ:
        return Finding(name, False, f"{text}; {LOST_FRAMES_FIX}")
    advice = (
        "; this mode fits, but a USB 3 cable and port are safer" if camera.usb_type.startswith("2") else ""
    )
    return Finding(name, True, text + advice)


def judge_mounts(mounts: Cameras, floors: dict[str, Plane | None], up_body: Floats) -> list[Finding]:
    """`floors` holds what each streaming camera sees, by role."""
    front, rear = floors.get("front"), floors.get("rear")
    if not (front and rear):
        return [_judge_tilt(role, getattr(mounts, role), floor, up_body) for role, floor in floors.items()]

    # The mounts have nearly the same tilt, so it is their heights that tell the cameras apart.
    def disagreement_m(first: Plane, second: Plane) -> float:
        return abs(body_height_m(mounts.front, first, up_body) - body_height_m(mounts.rear, second, up_body))

    as_set_m = disagreement_m(front, rear)
    if as_set_m < MAX_HEIGHT_DISAGREEMENT_M:
        order = Finding("camera order", True, f"they agree on the height to {1000 * as_set_m:.0f} mm")
    elif disagreement_m(rear, front) < MAX_HEIGHT_DISAGREEMENT_M:
        order = Finding("camera order", False, "front and rear are swapped; exchange their serials")
        front, rear = rear, front
    else:
        text = (
            f"they disagree on the height by {as_set_m:.2f} m; check position_m, and that the floor is flat"
        )
        order = Finding("camera order", False, text)
    return [
        _judge_tilt("front", mounts.front, front, up_body),
        _judge_tilt("rear", mounts.rear, rear, up_body),
        order,
    ]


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
