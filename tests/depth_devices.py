"""Cameras and recordings made with the RealSense SDK's software device."""

import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

from visloco.hw_backend.realsense.depth_feed import SoftwareCamera
from visloco.hw_backend.realsense.sdk import CameraError, RawFrame, sdk
from visloco.runtime.pinhole import Intrinsics

LENS = Intrinsics(480, 270, 240.5, 240.25, 243.0, 131.5)


def _has_sdk():
    try:
        return bool(sdk())
    except CameraError:
        return False


needs_sdk = pytest.mark.skipif(not _has_sdk(), reason="pyrealsense2 does not load")


def wall(number, units=500, lens=LENS, scale_m=0.001):
    depth = np.full((lens.height, lens.width), units, np.uint16)
    return RawFrame(number, 1000 + number / 30, "hardware_clock", depth, scale_m)


def record(path, depths_units, scale_m=0.001):
    camera = SoftwareCamera("1", LENS, scale_m)
    recorder = sdk().recorder(str(path), camera.device)
    (sensor,) = recorder.query_sensors()
    sensor.open(sensor.get_stream_profiles())
    sensor.start(queue=sdk().frame_queue(1))
    for number, units in enumerate(depths_units):
        camera.deliver(wall(number, units, scale_m=scale_m))
        time.sleep(0.03)
    time.sleep(0.1)
    sensor.stop()
    sensor.close()
    return path


@contextmanager
def repeating(action, period_s=1 / 30):
    stop = threading.Event()

    def run():
        due_s = time.monotonic()
        while not stop.wait((due_s := due_s + period_s) - time.monotonic()):
            action()

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
