"""What the bridge makes of `cmd_vel` and its other topics. They pass through real DDS, on a made-up clock."""

import math
import time
from contextlib import closing
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from obedient_daemon import follower_of_fake_daemon
from ros_peer import Peer, twist

from visloco.client.ros.commands import LIMITS, TWIST, Commands, velocity_of
from visloco.client.ros.node import Node


class Rig:
    def __init__(self, node, peer):
        self.peer, self.now_s = peer, time.monotonic()
        follower, self.daemon, self.told = follower_of_fake_daemon()
        self.commands = Commands(node, follower, self.told.append)

    def run(self, duration_s, *velocity, **options):
        """The verbs that the daemon got meanwhile."""
        for _ in range(round(duration_s / 0.05)):
            if velocity:
                self.peer.drive(*velocity, **options)
            self.now_s += 0.05
            self.commands.step(self.now_s)
        return self.daemon.take_verbs()


@pytest.fixture
def rig():
    with closing(Node("lo", 0, "dog", published=())) as node, closing(Peer("dog")) as peer:
        yield Rig(node, peer)


@pytest.mark.parametrize("stamped", [False, True])
def test_silence_stops_the_robot_and_the_next_command_starts_it(rig, stamped):
    assert rig.run(1.0, 0.3, 0.1, -0.2, stamped=stamped) == ["walk"]
    assert rig.daemon.velocity == (0.3, 0.1, -0.2)
    assert (rig.run(0.45), rig.run(0.15)) == ([], ["stop"])
    assert rig.run(0.1, 0.3) == ["walk"]


def test_a_halt_needs_a_zero_and_silence_or_nonsense_is_none(rig):
    rig.run(0.1, 0.3)
    rig.daemon.faults = ["drop"]
    assert rig.run(0.1, 0.3) + rig.run(2.0) + rig.run(0.1, math.nan) == []
    rig.daemon.faults = []
    assert rig.run(1.0, 0.3) == []
    assert "drop" in rig.commands.report().message
    rig.peer.drive(0.0)  # It counts even if the next command comes right after it.
    assert rig.run(0.05, 0.3) == ["walk"]


def test_stop_holds_against_a_planner_that_keeps_sending(rig):
    rig.run(0.05, 0.0)
    rig.peer.order("stop")
    assert rig.run(0.1) + rig.run(1.0, 0.3) == ["stop"]
    assert rig.run(0.05, 0.0) + rig.run(0.05, 0.3) == ["walk"]
    rig.peer.order("sit")
    assert rig.run(1.0, 0.3) == ["sit"]
    rig.peer.order("stand")
    assert rig.run(1.0, 0.3) == ["stand"]


def test_nonsense_stops_a_walk_at_once(rig):
    assert rig.run(0.1, 0.3) + rig.run(0.05, 0.3, 0.0, math.inf) == ["walk", "stop"]
    assert velocity_of(twist(0.3)[:20], TWIST) is None


def test_no_motion_comes_late(rig, monkeypatch):
    rig.peer.drive(0.3)
    rig.peer.order("stand")
    rig.now_s += 5
    assert rig.run(1.0) == []
    rig.peer.order("stand")
    monkeypatch.setattr(time, "time", lambda now_s=time.time(): now_s + 10)  # noqa: B008
    assert (rig.run(1.0), "stand was ignored" in rig.told[-1]) == ([], True)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.tuples(*[st.floats(-1e6, 1e6)] * 3))
def test_a_command_that_is_too_fast_keeps_its_curve(asked):
    velocity = velocity_of(twist(*asked), TWIST)
    used = max(abs(speed) / limit for speed, limit in zip(velocity, LIMITS, strict=True))
    assert velocity == asked or used == pytest.approx(1)
    assert used <= 1
    share = math.hypot(*velocity) / (math.hypot(*asked) or 1)
    assert velocity == pytest.approx([share * speed for speed in asked])


def test_the_bridge_pauses_after_a_message_but_not_after_a_renewal(rig):
    done = Mock(**{"is_set.side_effect": [False, False, False, True]})
    rig.peer.drive(0.3)
    rig.commands.run(done)
    assert (rig.daemon.take_verbs(), done.wait.call_count) == (["walk"], 1)
