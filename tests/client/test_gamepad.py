"""Synthetic evdev events, and what the daemon is asked because of them."""

import errno
from collections import deque
from pathlib import Path

import evdev
import pytest
from evdev import AbsInfo, InputEvent
from evdev import ecodes as codes
from obedient_daemon import follower_of_fake_daemon

from visloco.client.gamepad import Gamepad
from visloco.client.sticks import StickDriver
from visloco.runtime.errors import InputError, VislocoError

XBOX = dict.fromkeys((codes.ABS_X, codes.ABS_Y, codes.ABS_RX), (-32768, 32767)) | {codes.ABS_Z: (0, 255)}
BYTE_WIDE = dict.fromkeys((codes.ABS_X, codes.ABS_Y, codes.ABS_Z), (0, 255))


class Device:
    """Like the kernel, it queues each event and keeps the state that they lead to."""

    name = "Test pad"

    def __init__(self, ranges):
        self.ranges, self.events, self.keys, self.unplugged = ranges, deque(), set(), False
        self.values = {axis: (low + high) // 2 for axis, (low, high) in ranges.items()}

    def key(self, code, value=1):
        (self.keys.add if value else self.keys.discard)(code)
        self.events += InputEvent(0, 0, codes.EV_KEY, code, value), InputEvent(0, 0, codes.EV_SYN, 0, 0)

    def push(self, axis, share):
        low, high = self.ranges[axis]
        self.values[axis] = round(low + (share + 1) / 2 * (high - low))
        self.events.append(InputEvent(0, 0, codes.EV_ABS, axis, self.values[axis]))

    def capabilities(self, absinfo):
        return {codes.EV_ABS: list(self.ranges), codes.EV_KEY: list(range(codes.BTN_SOUTH, codes.BTN_MODE))}

    def read_one(self):
        if self.unplugged:
            raise OSError(errno.ENODEV, "No such device")
        return self.events.popleft() if self.events else None

    def active_keys(self):
        return list(self.keys)

    def absinfo(self, axis):
        return AbsInfo(self.values[axis], *self.ranges[axis], 0, 0, 0)

    def close(self):
        pass


@pytest.fixture
def plug_in(monkeypatch):
    devices = {}
    monkeypatch.setattr(evdev, "list_devices", lambda: list(devices))
    monkeypatch.setattr(evdev, "InputDevice", devices.__getitem__)
    return lambda ranges: devices.setdefault(f"/dev/input/event{len(devices)}", Device(ranges))


class Rig:
    def __init__(self, device):
        self.device, self.gamepad, self.now_s = device, Gamepad(), 0.0
        self.follower, self.daemon, told = follower_of_fake_daemon()
        self.driver = StickDriver(self.follower, 0.4, told.append)

    def step(self, after_s=0.02):
        self.now_s += after_s
        self.driver.step(self.gamepad.read(), self.now_s)
        return self.daemon.take_verbs()

    def set_off(self):
        self.step()
        self.device.key(codes.BTN_TL)
        self.device.push(codes.ABS_Y, -1)
        assert self.step() == ["walk"]
        return self


@pytest.fixture
def rig(plug_in):
    return Rig(plug_in(XBOX))


@pytest.mark.parametrize(("ranges", "turn_axis"), [(XBOX, codes.ABS_RX), (BYTE_WIDE, codes.ABS_Z)])
def test_up_is_forward_and_left_is_left(plug_in, ranges, turn_axis):
    plug_in({codes.ABS_X: (0, 1000), codes.ABS_Y: (0, 1000)})  # A touchpad is passed over.
    rig = Rig(plug_in(ranges)).set_off()
    assert rig.daemon.velocity == (0.4, 0, 0)
    for axis, share in (codes.ABS_Y, 1), (codes.ABS_X, -1), (turn_axis, 0.575):
        rig.device.push(axis, share)
    rig.step()
    assert rig.daemon.velocity == pytest.approx((-0.25, 0.15, -0.25), abs=0.005)


def test_nothing_moves_without_the_button(rig):
    rig.step()
    rig.device.push(codes.ABS_Y, -1)
    for button in codes.BTN_START, codes.BTN_SELECT, codes.BTN_SOUTH, codes.BTN_TR:
        rig.device.key(button)
        assert rig.step() == []


def test_letting_go_stops_even_if_its_event_is_lost(rig):
    rig.set_off().device.key(codes.BTN_TL, 0)
    rig.device.events.clear()
    assert rig.step() == ["stop"]


def test_losing_the_gamepad_stops_the_walk(rig):
    rig.set_off().device.unplugged = True
    with pytest.raises(VislocoError, match="gamepad was lost"):
        rig.step()
    rig.follower.close()
    assert rig.daemon.take_verbs() == ["stop"]


def test_a_stick_that_is_off_centre_from_the_start_does_not_count(rig):
    rig.device.push(codes.ABS_RX, -1)
    assert rig.step() == []
    rig.device.key(codes.BTN_TL)
    assert rig.step() == []
    rig.device.push(codes.ABS_RX, 0.1)
    assert rig.step() == []
    rig.set_off()


def test_after_a_halt_or_an_estop_the_sticks_must_be_let_go(rig):
    rig.set_off().daemon.faults = ["wall"]
    rig.step()
    rig.daemon.faults = []
    assert rig.step() == []
    rig.device.push(codes.ABS_Y, 0)
    rig.set_off().device.key(codes.BTN_EAST)
    rig.device.key(codes.BTN_EAST, 0)
    assert rig.step(after_s=5) + rig.step() == ["estop"]


def test_a_press_counts_once_and_never_late(rig):
    rig.device.key(codes.BTN_TL)
    rig.device.key(codes.BTN_START)
    assert rig.step() == ["stand"]
    rig.device.key(codes.BTN_START, 2)
    assert rig.step() == []
    rig.device.key(codes.BTN_SELECT)
    assert rig.step(after_s=5) + rig.step() == []


def test_it_does_not_guess_between_gamepads(plug_in):
    with pytest.raises(InputError, match=r"no gamepad.*group `input`"):
        Gamepad()
    plug_in(XBOX), plug_in(XBOX)
    with pytest.raises(InputError, match=r"--device: /dev/input/event0 \(Test pad\), /dev/input/event1"):
        Gamepad()
    assert Gamepad(Path("/dev/input/event1")).name == "Test pad"


@pytest.mark.parametrize("name", ["absent", "file", "."])
def test_a_path_that_is_no_device_is_refused(tmp_path, name):
    (tmp_path / "file").write_text("")
    with pytest.raises(InputError, match="not an input device"):
        Gamepad(tmp_path / name)
