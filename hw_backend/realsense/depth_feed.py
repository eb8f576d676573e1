"""Carry the emulator's depth to the camera process, where the SDK's software device presents it as a D435."""

import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import zmq

from visloco.hw_backend.realsense.sdk import CameraError, Device, RawFrame, sdk
from visloco.runtime.config.d435 import RATE_HZ
from visloco.runtime.errors import InputError
from visloco.runtime.pinhole import DepthFrame, Intrinsics

# A message has three parts. The first holds the format, the serial, the intrinsics and the metres in a unit.
# The second holds the frame's number and its stamp, and the third holds the pixels.
_DEVICE = struct.Struct("<8s32sqq5d")
_FRAME = struct.Struct("<qd")
_FORMAT = b"vldepth1"
_POLL_MS = 100
_FIRST_FRAME_MS = 500


def _socket(kind: int) -> "zmq.Socket[bytes]":
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    socket.conflate, socket.linger = True, 0  # Only the newest frame is kept.
    return socket


class DepthPublisher:
    """The emulator's end, of which each camera has one. A frame's time serves as the camera's own stamp."""

    def __init__(self, socket_path: Path, serial: str) -> None:
        self._path, self._serial, self._number = Path(socket_path), serial.encode(), 0
        self._socket = _socket(zmq.PUB)
        try:
            self._socket.bind(f"ipc://{socket_path}")
        except zmq.ZMQError as error:
            self._socket.close()
            raise InputError(f"{socket_path}: {error}") from None

    def publish(self, frame: DepthFrame, skipped_frames: int = 0) -> None:
        """This never waits. With nobody listening the frame is dropped."""
        self._number += 1 + skipped_frames
        device = _DEVICE.pack(_FORMAT, self._serial, *frame.intrinsics, frame.scale_m)
        stamp = _FRAME.pack(self._number, frame.time_s)
        self._socket.send(b"".join((device, stamp, frame.depth.tobytes())))

    def close(self) -> None:
        self._socket.close()
        self._path.unlink(missing_ok=True)


class SoftwareCamera:
    """A device of the SDK's own, with one depth mode, that delivers the frames that it is given."""

    def __init__(self, serial: str, intrinsics: Intrinsics, scale_m: float, usb: str = "3.2") -> None:
        rs = sdk()
        self.device = rs.software_device()
        self.device.register_info(rs.camera_info.name, "Emulated D435")
        self.device.register_info(rs.camera_info.serial_number, serial)
        self.device.register_info(rs.camera_info.usb_type_descriptor, usb)
        lens, stream = rs.intrinsics(), rs.video_stream()
        lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = intrinsics
        stream.type, stream.fmt, stream.bpp, stream.fps = rs.stream.depth, rs.format.z16, 2, RATE_HZ
        stream.width, stream.height, stream.intrinsics = lens.width, lens.height, lens
        self._sensor = self.device.add_sensor("Stereo Module")
        self._profile = self._sensor.add_video_stream(stream).as_video_stream_profile()
        self._sensor.add_read_only_option(rs.option.depth_units, scale_m)

    def deliver(self, raw: RawFrame) -> None:
        rs = sdk()
        frame = rs.software_video_frame()
        frame.pixels, frame.bpp, frame.stride = raw.depth, 2, raw.depth.strides[0]
        frame.frame_number, frame.profile, frame.depth_units = raw.number, self._profile, raw.scale_m
        frame.timestamp, frame.domain = 1000 * raw.stamp_s, getattr(rs.timestamp_domain, raw.domain)
        self._sensor.on_video_frame(frame)


def _pump(
    socket: "zmq.Socket[bytes]", description: bytes, camera: SoftwareCamera, stop: threading.Event
) -> None:
    _, _, width, height, *_, scale_m = _DEVICE.unpack(description)
    while not stop.is_set():
        # Frames of another device are left out. The stream then stalls, and is opened anew.
        if socket.poll(_POLL_MS) and (message := socket.recv()).startswith(description):
            number, stamp_s = _FRAME.unpack_from(message, _DEVICE.size)
            depth = np.frombuffer(message, np.uint16, offset=_DEVICE.size + _FRAME.size).reshape(
                height, width
            )
            camera.deliver(RawFrame(number, stamp_s, "hardware_clock", depth, scale_m))


@contextmanager
def fed_device(socket_path: Path, serial: str | None) -> Iterator[Device]:
    """Open the camera process's end of the feed."""
    with _socket(zmq.SUB) as socket:
        socket.subscribe(b"")
        try:
            socket.connect(f"ipc://{socket_path}")
        except zmq.ZMQError as error:
            raise CameraError(f"{socket_path}: {error}") from None
        description = socket.recv()[: _DEVICE.size] if socket.poll(_FIRST_FRAME_MS) else b""
        if not description.startswith(_FORMAT):
            raise CameraError(
                f"no depth comes from {socket_path}; start `visloco emulate` and use its settings"
            )
        _, name, *lens, scale_m = _DEVICE.unpack(description)
        found = name.rstrip(b"\0").decode()
        if serial and serial != found:
            raise CameraError(f"serial {serial} not found (connected: {found}); check the serial")
        camera, stop = SoftwareCamera(found, Intrinsics(*lens), scale_m), threading.Event()
        pump = threading.Thread(target=_pump, args=(socket, description, camera, stop), daemon=True)
        pump.start()
        try:
            yield camera.device
        finally:
            stop.set()
            pump.join()
