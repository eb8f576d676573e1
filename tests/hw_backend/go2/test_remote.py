"""The remote's 40 bytes, laid out as the vendor documents them, on their way through real DDS."""

import math
import struct
from contextlib import closing
from types import SimpleNamespace

import pytest
from obedient_daemon import follower_of_fake_daemon

from visloco.client.sticks import StickDriver
from visloco.hw_backend.go2 import messages
from visloco.hw_backend.go2.dds import Participant
from visloco.hw_backend.go2.packets import STATE_TOPIC
from visloco.hw_backend.go2.remote import Remote
from visloco.runtime.config.go2 import Go2
from visloco.runtime.errors import InputError

SETTINGS = Go2(interface="lo", domain=1)
L1, START = 0x02, 0x04
REMOTE_OFFSET, FLAGS_OFFSET = 4 + 1100, 4 + 1140


@pytest.fixture
def step(monkeypatch):
    """Sends one state, or none, and returns the verbs and the velocity that the daemon then has."""
    clock = SimpleNamespace(now_s=1000.0, monotonic=lambda: clock.now_s)
    for module in "remote", "states":
        monkeypatch.setattr(f"visloco.hw_backend.go2.{module}.time", clock)
    follower, daemon, told = follower_of_fake_daemon()
    driver = StickDriver(follower, 0.4, told.append)
    with closing(Participant(SETTINGS)) as robot, closing(Remote(SETTINGS)) as remote:
        states = robot.writer(STATE_TOPIC, messages.LowState)

        def send(buttons=0, left_x=0.0, left_y=0.0, right_x=0.0, head=0x5155, flags=0, silent=False):
            cdr = bytearray(b"\0\1\0\0" + bytes(1176))
            struct.pack_into("<HH5f", cdr, REMOTE_OFFSET, head, buttons, left_x, right_x, 0.0, 0.0, left_y)
            cdr[FLAGS_OFFSET] = flags
            clock.now_s += 0.2 if silent else 0.02
            if not silent:
                states.write(bytes(cdr))
            driver.step(remote.read(), clock.now_s)
            return daemon.take_verbs()

        send.daemon = daemon
        yield send


def test_it_walks_while_the_button_is_held(step):
    assert step(L1 | START) + step(0, left_y=1.0) == []
    assert step(L1 | START) + step(L1 | START) == ["stand"]
    assert step(L1, left_x=1.0, left_y=1.0, right_x=-1.0) == ["walk"]
    assert step.daemon.velocity == (0.4, -0.15, 0.5)
    assert step(0, left_y=1.0) == ["stop"]


@pytest.mark.parametrize(
    "loss",
    [{"silent": True}, {"head": 0}, {"buttons": L1, "left_y": 1.0, "flags": 0x20}, {"left_x": math.nan}],
    ids=str,
)
def test_losing_it_stops_the_walk_until_the_sticks_are_centred(step, loss):
    assert step() + step(L1, left_y=1.0) + step(**loss) == ["walk", "stop"]
    assert step(L1, left_y=1.0) == []
    assert step(L1) + step(L1, left_y=1.0) == ["walk"]


def test_the_emergency_button_cannot_have_a_second_job():
    with pytest.raises(InputError, match="estop_button is L1"):
        Remote(Go2(interface="lo", domain=1, estop_button="L1"))
