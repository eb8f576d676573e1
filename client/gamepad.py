"""A gamepad, read through Linux's evdev. Linux names its buttons by their places, whatever their labels."""

from contextlib import closing, suppress
from pathlib import Path

import evdev
from evdev import ecodes

from visloco.client.sticks import Controls
from visloco.runtime.errors import InputError, VislocoError

HOLD_BUTTON = ecodes.BTN_TL
VERBS = {
    ecodes.BTN_START: "stand",
    ecodes.BTN_SELECT: "sit",
    ecodes.BTN_SOUTH: "reset",
    ecodes.BTN_EAST: "estop",
}
TURN_AXES = (ecodes.ABS_RX, ecodes.ABS_Z)  # The right stick is the first of these that a gamepad has.
ACCESS = "reading one needs the group `input`: run `sudo usermod -aG input $USER` and log in again"
_DOWN = 1  # A key's event has this value when it is pressed, and others when it is released or repeats.


class Gamepad:
    """Without a path, it is the only gamepad that is connected."""

    def __init__(self, path: Path | None = None) -> None:
        path = path or _find_gamepad()
        try:
            self._device = evdev.InputDevice(str(path))
        except PermissionError:
            raise InputError(f"{path}: permission denied; {ACCESS}") from None
        except OSError as error:
            raise InputError(
                f"{path}: not an input device such as /dev/input/event5 ({error.strerror})"
            ) from None
        self.name, self._axes = self._device.name, _stick_axes(self._device)
        if not self._axes:
            self.close()
            raise InputError(f"{path}: {self.name} lacks two sticks, or a button that visloco uses")

    def read(self) -> Controls:
        """Raises VislocoError once the device is gone.

        Events only tell of presses. The rest is asked of the kernel, so a lost event leaves nothing stuck.
        """
        try:
            pressed = self._presses()
            forward, left, turn = (-self._position(axis) for axis in self._axes)
            return Controls(HOLD_BUTTON in self._device.active_keys(), forward, left, turn, pressed)
        except OSError as error:
            raise VislocoError(f"the gamepad was lost ({error.strerror}), so its walk was stopped") from None

    def close(self) -> None:
        with suppress(OSError):
            self._device.close()

    def _presses(self) -> tuple[str, ...]:
        events = iter(self._device.read_one, None)
        downs = [event.code for event in events if event.type == ecodes.EV_KEY and event.value == _DOWN]
        return tuple(VERBS[code] for code in downs if code in VERBS)

    def _position(self, axis: int) -> float:
        """From -1, which is up or left, to 1."""
        info = self._device.absinfo(axis)
        return float((2 * info.value - info.min - info.max) / max(info.max - info.min, 1))


def _stick_axes(device: "evdev.InputDevice[str]") -> tuple[int, ...]:
    """The axes for forward, left and turning, or none if the device is not a gamepad that we can use."""
    has = device.capabilities(absinfo=False)
    axes, buttons = set(has.get(ecodes.EV_ABS, ())), set(has.get(ecodes.EV_KEY, ()))
    turn = next((axis for axis in TURN_AXES if axis in axes), None)
    if turn is None or not (axes >= {ecodes.ABS_X, ecodes.ABS_Y} and buttons >= {HOLD_BUTTON, *VERBS}):
        return ()
    return ecodes.ABS_Y, ecodes.ABS_X, turn


def _find_gamepad() -> Path:
    found = {}
    for path in evdev.list_devices():
        with suppress(OSError), closing(evdev.InputDevice(path)) as device:
            if _stick_axes(device):
                found[path] = device.name
    if not found:
        raise InputError(f"no gamepad was found. If one is connected, {ACCESS}")
    if len(found) > 1:
        choices = ", ".join(f"{path} ({name})" for path, name in sorted(found.items()))
        raise InputError(f"several gamepads are connected; choose one with --device: {choices}")
    return Path(*found)
