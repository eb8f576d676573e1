"""Which keys move the robot, and which must not."""

import threading
from itertools import pairwise

import pytest
from daemons import until
from hypothesis import given, settings
from hypothesis import strategies as st

from visloco.client.driver import Driver
from visloco.client.keyboard import KeyParser


class Robot:
    def __init__(self):
        self.heard, self.going, self.stood = [], True, threading.Event()

    def start_walk(self, speed_mps, duration_s, **_):
        self.heard.append(("walk", speed_mps))

    def steer(self, speed_mps, **_):
        return self.going

    def estop(self):
        self.heard.append("estop")

    def stand(self):
        self.heard.append("stand")
        self.stood.wait()

    def sit(self):
        self.heard.append("sit")

    def stop(self):
        self.heard.append("stop")


@pytest.fixture
def rig():
    robot = Robot()
    driver = Driver(robot, robot, 0.3, None)
    yield robot, driver
    robot.stood.set()
    driver.close()


def hold(driver, keys, from_s, to_s):
    for step in range(round((to_s - from_s) / 0.04)):
        driver.step(keys, from_s + 0.04 * step)


def test_it_walks_through_the_first_repeats_delay_and_stops_on_release(rig):
    robot, driver = rig
    driver.step(["w"], 0.0)
    hold(driver, [], 0.0, 0.66)
    hold(driver, ["w"], 0.66, 2.0)
    assert (robot.heard, driver.walking) == ([("walk", 0.3)], True)
    driver.step([], 2.2)
    until(lambda: robot.heard == [("walk", 0.3), "stop"])


def test_a_halted_robot_does_not_set_off_again_under_the_same_key(rig):
    robot, driver = rig
    hold(driver, ["w"], 0, 1)
    robot.going = False
    hold(driver, ["w"], 1, 3)
    assert robot.heard == [("walk", 0.3)]
    hold(driver, [], 3, 3.5)
    driver.step(["s"], 3.5)
    assert robot.heard == [("walk", 0.3), ("walk", -0.25)]


def test_while_it_rises_the_estop_works_and_nothing_is_queued(rig):
    robot, driver = rig
    driver.step(["u"], 0.0)
    until(lambda: robot.heard)
    driver.step(["l"], 0.1)
    driver.step(["w"], 0.2)
    driver.step(["w", " ", "u"], 0.3)
    robot.stood.set()
    hold(driver, [], 0.3, 2.0)
    driver.close()
    assert robot.heard == ["stand", "estop"]


@settings(max_examples=50, deadline=None, derandomize=True)
@given(cuts=st.lists(st.integers(0, 50), max_size=6))
def test_pastes_and_function_keys_are_no_letters_however_they_arrive(cuts):
    typed = "W\x1b[A\x1bOD\x1b[200~sudo walk\x1b[201~\x1bOS\x1b[1;5C\x1bw "
    parser, bounds = KeyParser(), [0, *sorted(cuts), 99]
    keys = [key for start, end in pairwise(bounds) for key in parser.feed(typed[start:end])]
    assert [key for key in keys if not key.startswith("\x1b")] == ["w", "up", "left", " "]
