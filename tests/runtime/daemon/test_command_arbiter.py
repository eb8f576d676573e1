"""Control's side of a command, tick by tick."""

import socket
from contextlib import closing, suppress

import pytest

from visloco.runtime.bus.rings import DROPPED, QueuedRequest, Rings
from visloco.runtime.bus.shared import Shared
from visloco.runtime.bus.wire import LEASE_S
from visloco.runtime.daemon.command_arbiter import CommandArbiter, relayed_estops, scripted_commands
from visloco.runtime.record_types import blank
from visloco.runtime.records import Command, State, Verb


class Bench:
    def __init__(self, shared, control_end, client_end):
        self.rings, self.estop, self.relayed = Rings(shared), client_end, relayed_estops(shared)
        self.script = scripted_commands(shared)
        self.arbiter = CommandArbiter(shared, self.rings, control_end)

    def request(self, ticket, verb, deadline_s, speed_mps=0.3):
        request = blank(QueuedRequest)
        request["ticket"], request["deadline_monotonic_s"], request["duration_s"] = ticket, deadline_s, 60
        request["command"]["verb"], request["command"]["velocity_heading_mps"] = verb, (speed_mps, 0)
        self.rings.requests.put(request)

    def tick(self, now_s, refusal=0):
        self.arbiter.before_tick(now_s, now_s)
        state, command = blank(State), self.arbiter.command
        state["command_number"], state["refusal"] = command["number"], refusal
        state["brake"] = command["verb"] == Verb.ESTOP
        self.arbiter.after_tick(state)
        return command

    def answers(self):
        return self.rings.answers.since(0)[0].tolist()


@pytest.fixture
def bench():
    ends = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
    with closing(Shared()) as shared, ends[0], ends[1]:
        yield Bench(shared, *ends)


def test_each_command_is_issued_once_and_answered(bench):
    bench.request(1, Verb.STAND, 10.5)
    bench.request(2, Verb.SIT, 10.5)
    assert [bench.tick(10)[["number", "verb"]].tolist() for _ in range(3)] == [(1, 1), (2, 4), (2, 4)]
    assert bench.answers() == [(1, 0), (2, 0)]


def test_a_command_that_waited_out_a_stall_is_dropped(bench):
    bench.request(1, Verb.STAND, 10.5)
    assert bench.tick(10.6)["number"] == 0
    assert bench.answers() == [(1, DROPPED)]


def test_steering_prolongs_a_walk_but_never_revives_one(bench):
    bench.request(1, Verb.WALK, 10.5)
    assert bench.tick(10.0)["expires_s"] == 70
    bench.request(1, Verb.NONE, 10.9, speed_mps=0.1)
    bench.tick(10.4)
    assert bench.tick(10.8)["velocity_heading_mps"][0] == 0.1
    bench.request(1, Verb.NONE, 11.4)
    assert bench.tick(11.0)["expires_s"] < 11
    assert bench.tick(11.1)["velocity_heading_mps"][0] == 0


def test_a_refused_walk_leaves_no_velocity_behind(bench):
    bench.request(1, Verb.WALK, 10.5)
    command = bench.tick(10, refusal=2)
    assert (command["expires_s"] < 10, command["velocity_heading_mps"][0]) == (True, 0)


def test_an_estop_takes_the_next_tick_and_drops_what_was_queued(bench):
    bench.request(1, Verb.RESET, 10.5)
    bench.request(2, Verb.STAND, 10.5)
    bench.estop.send(b"noise")
    bench.estop.send(b"estop")
    assert [bench.tick(10)["verb"] for _ in range(3)] == [Verb.ESTOP] * 3
    assert bench.answers() == [(1, DROPPED), (2, DROPPED)]


def test_a_reset_sent_before_an_estop_cannot_clear_it_by_arriving_late(bench):
    bench.estop.send(b"estop")
    bench.tick(10.0)
    bench.request(1, Verb.RESET, 9.9 + LEASE_S)
    assert bench.tick(10.1)["verb"] == Verb.ESTOP
    bench.request(2, Verb.RESET, 10.1 + LEASE_S)
    assert bench.tick(10.2)["verb"] == Verb.RESET
    assert bench.answers() == [(1, DROPPED), (2, 0)]


def test_a_relayed_estop_is_obeyed_at_once_and_once_however_full_the_socket(bench):
    with suppress(BlockingIOError):
        while True:
            bench.estop.send(b"noise")
    bench.relayed.write(b"")
    assert [bench.tick(10)[["number", "verb"]].tolist() for _ in range(2)] == [(1, Verb.ESTOP)] * 2


def test_a_script_is_obeyed_until_somebody_else_gives_a_command(bench):
    command = blank(Command)
    command.number, command.verb = 5, Verb.WALK
    bench.script.put(command)
    assert bench.tick(10)[["number", "verb"]].tolist() == (5, Verb.WALK)
    bench.request(1, Verb.STOP, 10.5)
    for _ in range(2):
        bench.script.put(command)
        assert bench.tick(10)[["number", "verb"]].tolist() == (6, Verb.STOP)


def test_noise_on_the_estop_socket_does_nothing(bench):
    bench.estop.send(b"estop, or not")
    assert bench.tick(10)["number"] == 0
