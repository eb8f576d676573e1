"""Failures that users of other stacks have reported, and that no other test covers."""

import os
import time
from pathlib import Path

import numpy as np
import pytest
from camera_scenes import ROBOT, pose, terrain_of

from visloco.policies.training.checkpoint import read_arrays
from visloco.runtime.camera.stage import CameraStage
from visloco.runtime.config import Settings
from visloco.runtime.config.camera import Camera
from visloco.runtime.errors import InputError
from visloco.runtime.policy.contract import Decision, Observation
from visloco.runtime.policy.network import load_policy
from visloco.runtime.record_types import blank
from visloco.runtime.recording.durable import DurableFile
from visloco.sim_backend.sensors.camera import SimCamera


def test_a_network_starts_no_thread_and_idles_on_no_core():
    load_policy("stock", Settings())
    threads = set(Path("/proc/self/task").iterdir())
    network = load_policy("stock", Settings())
    network.decide(blank(Observation), blank(Decision))
    assert set(Path("/proc/self/task").iterdir()) <= threads
    began_s = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - began_s < 0.1


def test_a_recording_is_on_the_disk_after_each_commit(tmp_path, monkeypatch):
    path, synced = tmp_path / "run.mcap", []
    monkeypatch.setattr(os, "fdatasync", lambda _: synced.append(path.read_bytes()))
    file = DurableFile(path)
    for data in (b"first", b"second"):
        file.write(data)
        file.commit()
        assert data in synced[-1]
    file.close()


def test_depth_is_in_metres_along_the_optical_axis():
    """At the image's corners, the range to this box would be a third longer."""
    camera = SimCamera(Camera(position_m=(0.45, 0.0, 0.0), pitch_deg=90.0), 0, 0, ROBOT)
    frame = camera.render(pose((0, 0, 1.0), thigh_rad=1.5), terrain_of(((0, 0, 0), (9, 9, 0.8), 0)))
    image = CameraStage().step(frame)
    assert image["valid"].mean() > 0.8
    assert np.quantile(np.abs(image["depth_m"] - 0.6), 0.95) < 0.015


def test_a_checkpoint_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "checkpoint.npz", header=np.array([{"needs": "pickle"}], object))
    with pytest.raises(InputError, match="damaged"):
        read_arrays(tmp_path / "checkpoint.npz")
