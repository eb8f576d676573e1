"""How near `go_to` comes to random goals on level ground, by the truth and through the real processes.

Each goal lies within 5 m of the last, and has a random heading. Options are passed on to the daemon.
"""

import math
import random
import statistics
import sys
import tempfile
from pathlib import Path

from visloco.client import SimulatedRobot, State
from visloco.client.local_map import Line

RUNS, GOALS_A_RUN, RADIUS_M = 4, 5, 5.0
FLOOR = "finish_x = 29.0\n[[box]]\ncenter = [0, 0, -0.5]\nsize = [60, 60, 1]\n"


def miss(robot: SimulatedRobot, draw: random.Random) -> tuple[float, float]:
    """Walk to one goal, and return by how many metres and degrees the robot missed it."""
    goal_m = Line((0.0, 0.0), draw.uniform(-math.pi, math.pi)).point(RADIUS_M * math.sqrt(draw.random()))
    turn_rad, state, before = draw.uniform(-math.pi, math.pi), robot.latest(State), robot.truth()
    believed = Line((state.position_odom_m[0], state.position_odom_m[1]), state.rpy_rad[2])
    true = Line((before.position_m[0], before.position_m[1]), before.rpy_rad[2])
    robot.go_to(*believed.point(*goal_m), believed.heading_rad + turn_rad)
    after = robot.truth()
    error_rad = math.remainder(after.rpy_rad[2] - true.heading_rad - turn_rad, math.tau)
    return math.dist(after.position_m[:2], true.point(*goal_m)), abs(math.degrees(error_rad))


def main() -> None:
    misses = []
    with tempfile.TemporaryDirectory() as folder:
        (course := Path(folder, "floor.toml")).write_text(FLOOR)
        for seed in range(RUNS):
            with SimulatedRobot("--course", course, "--seed", seed, *sys.argv[1:]) as robot:
                robot.stand()
                draw = random.Random(seed)
                misses += [miss(robot, draw) for _ in range(GOALS_A_RUN)]
    for unit, values in zip(("m", "°"), zip(*misses, strict=True), strict=True):
        print(f"median {statistics.median(values):.3f} {unit}, worst {max(values):.3f} {unit}")
    print(f"{sum(m < 0.05 and degrees < 3 for m, degrees in misses)} of {len(misses)} within 0.05 m and 3°")


if __name__ == "__main__":
    main()
