"""Scripts that step a simulation of their own, through the real processes."""

import math

import pytest
from daemons import visloco

from visloco.client import Client, Cost, SimulatedRobot, State, Traversability, VislocoError
from visloco.runtime.errors import InputError

STEP_AND_WALL = """
version = 2
[[box]]
center = [0.0, 0.0, -0.5]
size = [8.0, 8.0, 1.0]
[[box]]
center = [2.0, 0.0, 0.05]
size = [2.0, 3.0, 0.1]
[[box]]
center = [2.5, 0.0, 0.5]
size = [0.2, 3.0, 1.0]
[[command]]
verb = "stop"
seconds = 1.0
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    path = tmp_path_factory.mktemp("course") / "step.toml"
    path.write_text(STEP_AND_WALL)
    return path


def height_m(robot):
    truth = robot.truth()
    return truth.position_m[2] - sum(foot[2] for foot in truth.foot_m) / 4


def cost_at(grid, x_m, y_m):
    row, column = (
        math.floor((at - corner) / grid.cell_m)
        for at, corner in zip((x_m, y_m), grid.corner_odom_m[:2], strict=True)
    )
    return grid.cost[row][column]


def test_a_script_repeats_exactly_and_time_waits_for_it(course):
    def run():
        with SimulatedRobot("--course", course, "--physics", "mujoco", "--seed", 3) as robot:
            assert robot.truth().time_s == pytest.approx(1.0)
            robot.stand()
            robot.start_walk(0.3)
            for _ in range(10):
                robot.sleep(0.1)
                assert robot.steer(0.3, turn_radps=-robot.latest(State).rpy_rad[2] + 0.2)
            before, resets = robot.truth(), robot.latest(State).odometry_resets
            with Client(robot.endpoint.run_dir) as watcher:
                assert watcher.latest(State).tick == before.tick
            assert robot.truth() == before
            robot.sleep(0.6)
            assert not robot.steer(0.3)  # The lease runs on simulated time.
            robot.estop()
            robot.sleep(1.5)
            assert robot.latest(State).odometry_resets > resets
            return robot.truth()

    assert run() == run()


def test_height_guard_notices_grid_and_faults(course):
    with SimulatedRobot("--course", course, "--physics", "mujoco") as robot:
        with pytest.raises(VislocoError) as refused:
            robot.walk(0.3, 1)
        assert refused.value.faults == ["not_standing"]
        with pytest.raises(InputError, match=r"from 0\.26 to 0\.42 m"):
            robot.stand(0.2)
        robot.stand(0.42)
        assert height_m(robot) == pytest.approx(0.42, abs=0.015)
        robot.stand(0.27)
        robot.walk(0.3, 0.6)
        assert height_m(robot) == pytest.approx(0.27, abs=0.015)
        resets = robot.latest(State).odometry_resets

        grid = robot.latest(Traversability)
        assert [cost_at(grid, x_m, 0.0) for x_m in (-0.9, 0.7, 1.0)] == [
            Cost.UNKNOWN,
            Cost.SUPPORT,
            Cost.STEP_ACROSS,
        ]

        told, shown = [], []

        def note(sentence):
            told.append(sentence)
            shown.append(visloco("status", "--run-dir", robot.endpoint.run_dir).stdout)

        with pytest.raises(VislocoError) as halted:
            robot.walk(0.7, 20, gait="pace", on_guard=note)
        assert halted.value.faults == ["wall"]
        assert sorted(sentence.split()[0] for sentence in told) == ["changed", "left", "slowed"]
        assert all(sentence in status for sentence, status in zip(told, shown, strict=True))
        grid = robot.latest(Traversability)
        assert Cost.OBSTACLE in {cost_at(grid, x_m / 100, 0.0) for x_m in range(232, 250, 2)}
        assert cost_at(grid, 1.6, 0.0) == Cost.SUPPORT
        assert (robot.truth().harms, robot.latest(State).odometry_resets) == ([], resets)


def test_a_bad_option_gives_the_daemons_reason():
    with pytest.raises(InputError, match=r"^unknown terrain 'moon'"):
        SimulatedRobot("--terrain", "moon")
