"""Goals, judged by the simulator's truth, through the real processes."""

import math

import pytest
from daemons import visloco

from visloco.client import Cost, SimulatedRobot, Traversability, VislocoError
from visloco.client.local_map import Line, LocalMap
from visloco.runtime.errors import InputError

STAIRS_RAD = 0.5
POST_STAIRS_AND_WALL = f"""
version = 2
box = [
    {{ center = [0.0, 0.0, -0.5], size = [16.0, 12.0, 1.0] }},
    {{ center = [1.3, 0.03, 0.4], size = [0.2, 0.3, 0.8] }},
    {{ center = [4.5, 0.0, 0.07], size = [2.6, 4.0, 0.14], yaw = {STAIRS_RAD} }},
    {{ center = [5.0, 0.0, 0.5], size = [0.2, 4.0, 1.0] }},
]
command = [{{ verb = "stop", seconds = 1.0 }}]
"""


def assert_stands_at(robot, x_m, y_m, yaw_rad):
    truth = robot.truth()
    assert math.dist(truth.position_m[:2], (x_m, y_m)) < 0.05
    assert abs(math.remainder(truth.rpy_rad[2] - yaw_rad, math.tau)) < math.radians(3)
    assert (robot.status().mode, truth.harms) == ("standing", [])


def test_it_reaches_points_and_headings_on_level_ground():
    with SimulatedRobot("--terrain", "flat", "--physics", "mujoco") as robot:
        with pytest.raises(VislocoError) as refused:
            robot.go_to(0.0, 0.0)
        assert refused.value.faults == ["not_standing"]
        robot.stand()
        for bad in ({"x_m": math.nan}, {"yaw_rad": math.inf}, {"speed_mps": 0.0}):
            with pytest.raises(InputError):
                robot.go_to(**{"x_m": 1.0, "y_m": 0.0} | bad)
        for points in ([1.0, 0.0], [(1.0, 0.0, 0.0)]):
            with pytest.raises(InputError, match="just an x and a y"):
                robot.follow(points)
        x_m, y_m, _ = robot.truth().position_m  # It has moved a little while it rose.
        result = visloco("goto", -0.1, -0.3, "--yaw", -1.5, "--run-dir", robot.endpoint.run_dir)
        assert (result.returncode, result.stdout, result.stderr) == (0, "arrived\n", "")
        assert_stands_at(robot, x_m - 0.1, y_m - 0.3, -1.5)
        robot.turn_to(math.tau)
        robot.follow([(0.6, -0.3), (1.1, 0.0)], 0.5)
        assert_stands_at(robot, 1.1, 0.0, 0.5)
        robot.estop()
        with pytest.raises(VislocoError) as refused:
            robot.stand()
        assert refused.value.faults == ["latched", "estop"]


def test_it_passes_a_post_takes_a_step_squarely_and_halts_at_a_wall(tmp_path):
    (tmp_path / "course.toml").write_text(POST_STAIRS_AND_WALL)
    with SimulatedRobot("--course", tmp_path / "course.toml", "--physics", "mujoco") as robot:
        robot.stand()
        sleep, straddling_rad = robot.sleep, []

        def sleep_and_look(seconds):
            sleep(seconds)
            truth = robot.truth()
            on_step = [
                load_n > 10 and foot_m[2] > 0.14
                for foot_m, load_n in zip(truth.foot_m, truth.foot_load_n, strict=True)
            ]
            if any(on_step) and min(foot_m[2] for foot_m in truth.foot_m) < 0.05:
                straddling_rad.append(truth.rpy_rad[2])

        robot.sleep = sleep_and_look
        with pytest.raises(VislocoError, match="a wall or a high step is in the way") as halted:
            robot.go_to(6.0, 0.0)
        truth = robot.truth()
        assert (halted.value.faults, truth.harms, truth.position_m[0] > 4.2) == (["wall"], [], True)
        assert max(abs(yaw_rad - STAIRS_RAD) for yaw_rad in straddling_rad) < math.radians(12)


@pytest.mark.parametrize("degrees", [-60, -25, 0, 12, 45, None])
def test_the_direction_of_a_gap_is_found_and_scattered_holes_have_none(degrees):
    def cost(row, column):
        if degrees is None:
            return Cost.STEP_ACROSS if (row * 7 + column * column * 3) % 11 < 3 else Cost.SUPPORT
        across_m = Line((0.0, 0.0), math.radians(degrees)).locate((0.04 * (row - 30), 0.04 * (column - 30)))[
            0
        ]
        return Cost.STEP_ACROSS if abs(across_m) < 0.08 else Cost.SUPPORT

    costs = [[cost(row, column) for column in range(60)] for row in range(60)]
    ground = LocalMap(Traversability(0.0, 0, [-1.2, -1.2, 0.0], 0.04, costs))
    expected_rad = None if degrees is None else pytest.approx(math.radians(degrees), abs=math.radians(5))
    assert ground.across_edges_rad(Line((0.0, 0.0), 0.0), 0.45) == expected_rad
