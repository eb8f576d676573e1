import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
from camera_scenes import FLOOR, ROBOT, pose
from depth_devices import needs_sdk, repeating

from visloco.hw_backend.doctor.camera_checks import check_depth_cameras, judge_mounts
from visloco.hw_backend.realsense.depth_feed import DepthPublisher
from visloco.runtime.camera.floor import find_floor
from visloco.runtime.camera.stage import CameraStage
from visloco.runtime.config import Settings
from visloco.sim_backend.sensors.camera import SimCamera

FRONT, REAR = Settings().camera.mounted().values()


def changed(mount, **changes):
    return mount.model_copy(update=changes)


@pytest.mark.parametrize("truth", [pose(), pose((0, 0, 0.8), (0.1, -0.15, 1))], ids=["standing", "hanging"])
@pytest.mark.parametrize(
    ("front", "rear", "expected"),
    [
        (FRONT, changed(REAR, pitch_deg=69), {}),
        (REAR, FRONT, {"camera order": "swapped"}),
        (FRONT, changed(REAR, roll_deg=180), {"rear camera mount": "upside down"}),
        (changed(FRONT, pitch_deg=47), REAR, {"front camera mount": "pitch_deg"}),
        (changed(FRONT, position_m=(0.32, 0, 0.12)), REAR, {"camera order": "position_m"}),
        (changed(FRONT, pitch_deg=-60), REAR, {"front camera mount": "no flat floor"}),
    ],
)
def test_each_wrong_mount_is_named(truth, front, rear, expected):
    floors = {
        role: find_floor(np.array([CameraStage().step(SimCamera(mount, 0, 5, ROBOT).render(truth, FLOOR))]))
        for role, mount in (("front", front), ("rear", rear))
    }
    findings = judge_mounts(Settings().camera.mounted(), floors, truth["rotation"][2])
    failures = {finding.name: finding.text for finding in findings if not finding.ok}
    assert failures.keys() == expected.keys()
    assert all(words in failures[name] for name, words in expected.items())


MOUNTS = {
    "front": FRONT,
    "rear": REAR,
    "left": changed(FRONT, position_m=(0, 0.25, 0.12), yaw_deg=90, pitch_deg=50),
    "right": changed(FRONT, position_m=(0, -0.25, 0.02), yaw_deg=-90, pitch_deg=40),
}


@pytest.mark.parametrize(
    ("found_on", "failure"),
    [
        ("front", None),
        ("front rear left right", None),
        ("front rear right left", "left and right are swapped"),
        ("right rear left front", "front and right are swapped"),  # These two differ only in their tilts.
        (
            "rear left front",
            "give front the serial of left, rear the serial of front, left the serial of rear",
        ),
    ],
)
def test_one_to_four_cameras_are_put_in_order(found_on, failure):
    floors = {}
    for role, mount in zip(MOUNTS, found_on.split(), strict=False):
        frame = SimCamera(MOUNTS[mount], 0, 5, ROBOT).render(pose(), FLOOR)
        floors[role] = find_floor(np.array([CameraStage().step(frame)]))
    findings = judge_mounts(MOUNTS, floors, np.array([0.0, 0.0, 1.0]))
    assert [failure in finding.text for finding in findings if not finding.ok] == ([True] if failure else [])
    assert len(findings) == len(floors) + (len(floors) > 1)


@needs_sdk
def test_swapped_cameras_are_found_through_the_sdk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("feed")
    settings = Settings.model_validate(
        {"camera": {role: {"feed": folder / role} for role in ("front", "rear")}}
    )
    with ExitStack() as stack:
        for role, mount in ("front", REAR), ("rear", FRONT):
            frame = SimCamera(mount, 0, 0, ROBOT, native=(480, 270)).render(pose(), FLOOR)
            publisher = stack.enter_context(closing(DepthPublisher(folder / role, role)))
            stack.enter_context(
                repeating(lambda p=publisher, f=frame: p.publish(f._replace(time_s=time.monotonic())))
            )
        findings = {finding.name: finding for finding in check_depth_cameras(settings)}
    assert "Hz on USB 3.2" in findings["front camera"].text
    assert "swapped" in findings["camera order"].text
