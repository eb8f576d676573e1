"""Find a camera on the USB bus by its serial, and say why one is missing."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from visloco.hw_backend.realsense.sdk import ACCESS_FIX, CameraError, Device, explain, info, new_context

USB_DEVICES = Path("/sys/bus/usb/devices")
_D435_IDS = {("8086", "0b07"), ("8086", "0b3a")}  # These are the D435 and the D435i.


@cache
def _context() -> Any:
    return new_context()


def list_cameras() -> tuple[dict[str, Device], list[str]]:
    """Return the cameras that the SDK can open, by serial, and its complaints about the others."""
    listed, cameras, complaints = _context().query_devices(), {}, []
    for index in range(len(listed)):
        try:
            device = listed[index]
            cameras[info(device, "serial_number")] = device
        except RuntimeError as error:
            complaints.append(explain(error))
    return cameras, complaints


def _count_on_bus() -> int:
    """The kernel shows a camera to everyone, but the SDK shows it only to a user who may open it."""
    count = 0
    for device in USB_DEVICES.glob("*"):
        with suppress(OSError):
            count += (
                tuple((device / name).read_text().strip() for name in ("idVendor", "idProduct")) in _D435_IDS
            )
    return count


@contextmanager
def usb_device(serial: str | None) -> Iterator[Device]:
    cameras, complaints = list_cameras()
    if serial in cameras:
        yield cameras[serial]
        return
    present = f"connected: {', '.join(sorted(cameras)) or 'none'}"
    if complaints:
        raise CameraError(f"{complaints[0]} ({present})")
    if _count_on_bus() > len(cameras):
        raise CameraError(f"a D435 is plugged in, but this user cannot open it ({present}); {ACCESS_FIX}")
    if not serial:
        raise CameraError(f"its serial is not in the settings ({present})")
    raise CameraError(
        f"serial {serial} not found ({present}); check the serial and replug it, on a powered hub"
    )
