"""The D435's recurring failures, staged on the SDK's software device."""

import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from daemons import until
from depth_devices import LENS, needs_sdk, record, repeating, wall

from visloco.hw_backend.realsense import sdk, usb_cameras
from visloco.hw_backend.realsense.d435 import D435, MAX_RESETS, Timeouts, check_cameras, open_camera
from visloco.hw_backend.realsense.depth_feed import DepthPublisher, SoftwareCamera
from visloco.hw_backend.realsense.device_clock import QUICKEST_LATENCY_S
from visloco.hw_backend.realsense.sdk import CameraError
from visloco.runtime.config import Settings
from visloco.runtime.config.d435 import DEFAULT_MODE, MODES
from visloco.runtime.errors import InputError
from visloco.runtime.pinhole import DepthFrame

pytestmark = needs_sdk
HASTY = Timeouts(first_frame_s=0.3, next_frame_s=0.2, retry_s=0.02)
CALM = Timeouts(first_frame_s=20, next_frame_s=20, retry_s=0.02)


class Plugged:
    """A software device that also counts resets and streams, and can be told to misbehave."""

    def __init__(self, serial="007", units=500, scale_m=0.001, usb="3.2"):
        self.camera = SoftwareCamera(serial, LENS, scale_m, usb)
        self.frame = partial(wall, units=units, scale_m=scale_m)
        self.number = self.resets = self.streams = 0
        self.step, self.sending, self.on_open = 1, lambda: True, lambda: None

    def __getattr__(self, name):
        return getattr(self.camera.device, name)

    def first_depth_sensor(self):
        self.streams += 1
        self.on_open()
        return self.camera.device.first_depth_sensor()

    def hardware_reset(self):
        self.resets += 1

    def send(self):
        if self.sending():
            self.number += self.step
            self.camera.deliver(self.frame(self.number))


@pytest.fixture
def bus(monkeypatch, tmp_path):
    """The devices on a USB bus of our own. Each sends frames at 100 Hz."""
    devices = []
    monkeypatch.setattr(usb_cameras, "_context", lambda: SimpleNamespace(query_devices=devices.copy))
    monkeypatch.setattr(usb_cameras, "USB_DEVICES", tmp_path)
    with repeating(lambda: [device.send() for device in devices.copy()], 0.01):
        yield devices


def usb_camera(serial="007", mode=DEFAULT_MODE, timeouts=CALM):
    return closing(D435(partial(usb_cameras.usb_device, serial), mode, "front", timeouts=timeouts))


def settings_of(**cameras):
    return Settings.model_validate({"camera": cameras})


def test_each_role_gets_its_own_serial_with_the_devices_scale_and_intrinsics(bus):
    bus += [Plugged("02", 7000, scale_m=0.0001), Plugged("01", 400)]
    settings, arrived = settings_of(front={"serial": "01"}, rear={"serial": "02"}), threading.Event()
    with (
        closing(open_camera(settings, "front", arrived)) as front,
        closing(open_camera(settings, "rear")) as rear,
    ):
        assert arrived.wait(20)
        for camera, depth_m in (front, 0.4), (rear, 0.7):
            frame = until(camera.read)
            assert frame.intrinsics == LENS
            np.testing.assert_allclose(frame.depth * frame.scale_m, depth_m, rtol=1e-6)
            assert 0 < time.monotonic() - frame.time_s < 5


def test_an_absent_camera_lists_the_others_and_is_picked_up_when_plugged_in(bus):
    bus.append(Plugged("123"))
    with usb_camera() as camera:
        assert "front camera: serial 007 not found (connected: 123)" in until(camera.problem)
        assert camera.read() is None
        bus.append(Plugged())
        until(camera.read)
        assert camera.problem() is None


def test_no_camera_is_taken_without_a_serial(bus):
    bus.append(Plugged())
    with usb_camera(serial=None) as camera:
        assert "serial is not in the settings (connected: 007)" in until(camera.problem)


def test_a_camera_that_only_the_kernel_sees_points_to_udev(bus, tmp_path):
    (tmp_path / "2-1").mkdir()
    (tmp_path / "2-1/idVendor").write_text("8086\n")
    (tmp_path / "2-1/idProduct").write_text("0b07\n")
    with usb_camera() as camera:
        assert "udev" in until(camera.problem)


@pytest.mark.parametrize(
    ("error", "fix"), [("failed to set power state", "udev"), ("Device or resource busy", "other program")]
)
def test_a_refused_open_names_its_fix_and_is_retried(bus, error, fix):
    def refuse():
        raise RuntimeError(error)

    device = Plugged()
    device.on_open = refuse
    bus.append(device)
    with usb_camera() as camera:
        assert fix in until(camera.problem)
        until(lambda: device.streams > 3)
        device.on_open = lambda: None
        until(camera.read)
    assert device.resets == 0


@pytest.mark.parametrize("cured_by_resets", [1, 1 + MAX_RESETS])
def test_a_stream_that_fails_to_start_goes_up_the_ladder_and_names_the_likely_cause(bus, cured_by_resets):
    def fail():
        if device.resets < cured_by_resets:
            raise RuntimeError(
                "\nFailed to resolve the request: \n\tFormat: Z16\n\nInto:\n\tFormats: \n\t Z16\n"
            )

    device = Plugged()
    device.on_open = fail
    bus.append(device)
    with usb_camera() as camera:
        assert "USB bandwidth or power" in until(camera.problem)
        until(lambda: camera.read() or "plug it in again" in (camera.problem() or ""))
        assert device.resets == min(cured_by_resets, MAX_RESETS)
        assert (camera.problem() is None) == (cured_by_resets == 1)


def test_every_start_undoes_what_the_vendors_viewer_changed(bus):
    device, rs = Plugged(), sdk.sdk()
    sensor = device.camera._sensor
    # Each has its default, what the viewer left, and what the driver must make of it.
    options = {
        rs.option.emitter_enabled: (1, 0, 1),
        rs.option.enable_auto_exposure: (1, 0, 1),
        rs.option.laser_power: (150, 30, 150),
        rs.option.global_time_enabled: (1, 1, 0),
    }
    for option, (default, left, _) in options.items():
        span = rs.option_range()
        span.min, span.max, span.step, span.default = 0, 360, 1, default
        sensor.add_option(option, span)
        sensor.set_option(option, left)
    bus.append(device)
    with usb_camera() as camera:
        until(camera.read)
    assert [sensor.get_option(option) for option in options] == [wanted for *_, wanted in options.values()]


def test_a_counter_that_restarts_is_no_dead_camera(bus):
    bus.append(device := Plugged())
    device.number = 1_000_000
    with usb_camera() as camera:
        until(camera.read)
        device.number = 0
        before = camera.frames
        until(lambda: camera.frames > before + 5 and camera.read())
        assert (device.streams, camera.problem()) == (1, None)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("/lib/libc.so.6: version `GLIBC_2.38' not found (required by x.so)", "needs GLIBC_2.38"),
        ("libusb-1.0.so.0: cannot open shared object file", "package libusb-1.0-0"),
        ("undefined symbol: x", "load: undefined symbol: x$"),
    ],
)
def test_a_failed_import_names_its_true_cause(monkeypatch, message, cause):
    def fail(_):
        raise ImportError(message)

    monkeypatch.setattr(sdk, "importlib", SimpleNamespace(import_module=fail))
    with pytest.raises(CameraError, match=cause):
        sdk.sdk.__wrapped__()


def test_a_mode_missing_on_usb_2_names_the_cable_and_the_modes(bus):
    bus.append(Plugged(usb="2.1"))
    with usb_camera(mode=MODES[424, 240]) as camera:
        assert "USB 2.1, so use a USB 3 cable" in until(camera.problem)
        assert camera.problem().endswith("480x270")


@pytest.mark.parametrize("cure", ["restart", "reset"])
def test_a_stalled_stream_is_restarted_and_then_reset(bus, cure):
    bus.append(device := Plugged())
    with usb_camera(timeouts=HASTY._replace(first_frame_s=1)) as camera:
        until(camera.read)
        device.sending = lambda: device.resets > 0 if cure == "reset" else device.streams > 1
        until(lambda: device.streams > 1 and camera.problem() is None)
        assert device.resets == (cure == "reset")


def test_a_frozen_frame_number_is_a_stall_that_ends_in_a_new_process(bus):
    bus.append(device := Plugged())
    with usb_camera(timeouts=HASTY) as camera:
        until(camera.read)
        device.step = 0
        with pytest.raises(CameraError, match="plug it in again"):
            until(lambda: camera.read() and False)
        assert device.resets == MAX_RESETS


def test_a_camera_that_never_sent_a_frame_asks_for_a_replug_and_keeps_its_process(bus):
    device = Plugged()
    device.sending = lambda: False
    bus.append(device)
    with usb_camera(timeouts=HASTY._replace(first_frame_s=0.01)) as camera:
        until(lambda: device.streams > 6)
        assert (camera.read(), device.resets) == (None, MAX_RESETS)
        assert "plug it in again" in camera.problem()
        device.sending = lambda: True
        until(camera.read)


def test_a_hung_sdk_blocks_neither_read_nor_close():
    release = threading.Event()

    @contextmanager
    def hang():
        release.wait()
        yield Plugged()

    with ExitStack() as stack:
        stack.callback(release.set)
        camera = stack.enter_context(closing(D435(hang, None, "front", timeouts=Timeouts(hang_s=0.2))))
        with pytest.raises(CameraError, match="hangs"):
            until(camera.read)


def test_frames_pin_no_buffer_and_gaps_are_counted(bus, caplog):
    bus.append(device := Plugged())
    device.step = 3
    with usb_camera() as camera:
        kept = [until(camera.read) for _ in range(20)]
    assert all(frame.depth.flags.owndata for frame in kept)
    assert camera.lost_frames >= 2 * (camera.frames - 1) >= 38
    assert caplog.text.count("powered hub") == 1
    assert not device.camera.device.first_depth_sensor().get_active_streams()


def test_without_the_sdk_the_camera_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyrealsense2", None)
    sdk.sdk.cache_clear()
    usb_cameras._context.cache_clear()
    with closing(open_camera(Settings(), "front")) as camera:
        assert "[hw]" in until(camera.problem)


def test_the_supervisors_share_imports_no_sdk():
    program = (
        "import sys; from visloco.hw_backend.realsense import d435;"
        "from visloco.runtime.config import Settings;"
        "d435.check_cameras(Settings()); sys.exit('pyrealsense2' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_recording_stands_in_and_loops(tmp_path):
    settings = settings_of(front={"recording": record(tmp_path / "walls.db3", [400, 500, 600])})
    check_cameras(settings)
    with closing(open_camera(settings, "front")) as camera:
        frames = [until(camera.read) for _ in range(8)]
    assert {frame.depth[0, 0] for frame in frames} <= {400, 500, 600}
    assert frames[0].time_s < frames[-1].time_s < time.monotonic()


def test_a_bad_recording_is_refused_before_anything_starts(tmp_path):
    (tmp_path / "text.bag").write_text("hello")
    for name, cause in ("text.bag", "not a RealSense recording"), ("absent.db3", "No such file"):
        with pytest.raises(InputError, match=f"{name}: {cause}"):
            check_cameras(settings_of(rear={"recording": tmp_path / name}))


@contextmanager
def publishing(path, serial, lens, sent):
    def send():
        depth = np.random.default_rng(len(sent)).integers(0, 65536, (lens.height, lens.width), np.uint16)
        sent.append(DepthFrame(time.monotonic() - QUICKEST_LATENCY_S, depth, 0.001, lens))
        publisher.publish(sent[-1])

    with closing(DepthPublisher(path, serial)) as publisher, repeating(send):
        yield


def test_the_feed_keeps_pixels_and_capture_time_and_outlives_its_publisher(tmp_path_factory):
    path = tmp_path_factory.mktemp("feed") / "front"
    with closing(open_camera(settings_of(front={"feed": path, "serial": "42"}), "front")) as camera:
        assert "visloco emulate" in until(camera.problem)
        for lens in LENS, LENS._replace(fx=230.0):
            with publishing(path, "42", lens, sent := []):
                frame = until(lambda lens=lens: (new := camera.read()) and new.intrinsics == lens and new)
            (original,) = (each for each in sent if np.array_equal(each.depth, frame.depth))
            assert frame.time_s == pytest.approx(original.time_s, abs=0.02)
        with publishing(path, "43", LENS, []):
            until(lambda: "serial 42 not found (connected: 43)" in (camera.problem() or ""))
    assert not path.exists()
