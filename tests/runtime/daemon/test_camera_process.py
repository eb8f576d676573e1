"""The camera process and its supervision, over a RealSense SDK that is slow or crashes."""

import os
import time
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from daemons import START_S, until

from visloco.runtime.bus.shared import Shared
from visloco.runtime.child import Child, heartbeats
from visloco.runtime.config import Settings
from visloco.runtime.daemon import camera_loop
from visloco.runtime.daemon.process import Process
from visloco.runtime.daemon.version import release
from visloco.runtime.errors import VislocoError
from visloco.runtime.plan import Plan

PLAN = Plan(backend="hw", run_dir=".", settings=Settings(laikago={"address": "127.0.0.1"}))
SLOW_SDK = """
import ctypes, time, types
time.sleep(0.3)
ctypes.PyDLL(None).sleep(2)  # holds the GIL, as the real one does while it opens or resets a camera
context = lambda settings: types.SimpleNamespace(query_devices=list)
"""


@pytest.fixture
def camera_process(tmp_path, monkeypatch):
    @contextmanager
    def start(sdk_source, supervisors_release=None):
        (tmp_path / "pyrealsense2.py").write_text(sdk_source)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        with closing(Shared()) as shared:
            process = Process("camera", PLAN, shared, supervisors_release or release())
            process.start()
            try:
                yield process
            finally:
                process.terminate()
                process.reap(time.monotonic())

    return start


def first_problem(process):
    """While the daemon is still starting."""
    return until(lambda: process.monitor(0.0, started=False) or process.problem, START_S)


def test_a_slow_sdk_is_not_taken_for_a_hung_one(camera_process):
    with camera_process(SLOW_SDK) as process:
        assert "connected: none" in first_problem(process)


def test_an_sdk_that_crashes_does_not_keep_the_daemon_from_starting(camera_process):
    with camera_process("import os; os.kill(os.getpid(), 9)") as process:
        assert "the camera process died" in first_problem(process)
        assert process.ready


def test_a_process_that_was_never_ready_does(camera_process):
    with camera_process("", "0.0.0") as process, pytest.raises(VislocoError, match="another version"):
        first_problem(process)


def test_the_cameras_get_time_to_stop_when_one_gives_up(monkeypatch):
    def read():
        child.beat()  # as while frames came
        raise VislocoError("it gave up")

    def close():
        graces_s.append(heartbeats(shared, "camera").newest()["grace_s"])

    graces_s, camera = [], SimpleNamespace(read=read, close=close)
    backend = SimpleNamespace(open_camera=lambda index: camera, await_frames=lambda: None)
    monkeypatch.setattr(camera_loop, "open_backend", lambda *_: backend)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with closing(Shared()) as shared:
        child = Child("camera", PLAN, shared)
        with pytest.raises(VislocoError, match="gave up"):
            camera_loop.run(child)
    assert len(graces_s) == 2
    assert min(graces_s) >= 4
