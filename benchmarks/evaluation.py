"""Time evaluation with vision, as a multiple of real time on one core, on courses of 10 to 10,000 boxes.

python benchmarks/evaluation.py [--policy stock] [--episodes 3] [--json]

A row of stones and a field of piles are drawn out to each number of boxes, with the finish in the same place.
`tiles` is a square of level, touching boxes, which surrounds the robot as far as its cameras see.
"""

import argparse
import json
import math
from dataclasses import replace

import numpy as np

from visloco.runtime.config import Settings
from visloco.sim_backend.course import Course, with_floor
from visloco.sim_backend.evaluation import Trial, run_trial, warm_up
from visloco.sim_backend.scores import score
from visloco.sim_backend.truth import BOX

SIZES = (10, 100, 1000, 10_000)
FINISH_X = 5.0
PLATFORM = ((0.0, 0.0, -0.25), (2.0, 1.2, 0.5), 0.0)


def course_of(name, boxes):
    return Course(name, with_floor(np.array(boxes, BOX), -1.0), FINISH_X)


def stones(count):
    row = [((1.45 + 0.8 * index, 0.0, -0.25), (0.7, 0.65, 0.5), 0.0) for index in range(count - 1)]
    return course_of(f"stones {count}", [PLATFORM, *row])


def piles(count):
    places_m = [(1.22 + 0.3 * (index // 6), 0.3 * (index % 6 - 2.5)) for index in range(count - 1)]
    return course_of(f"piles {count}", [PLATFORM, *(((*m, -0.25), (0.15, 0.15, 0.5), 0.0) for m in places_m)])


def tiles(count):
    side = math.isqrt(count)
    lines_m = 0.5 * (np.arange(side) - side // 2)
    return course_of(
        f"tiles {count}", [((x, y, -0.25), (0.5, 0.5, 0.5), 0.0) for x in lines_m for y in lines_m]
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--policy", default="stock")
    parser.add_argument("--episodes", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    courses = [*map(stones, SIZES), *map(piles, SIZES[1:]), tiles(SIZES[-1])]
    trial = Trial("flat", 0, Settings(), args.policy)
    warm_up(trial)
    results = {course.name: [] for course in courses}
    for seed in range(args.episodes):  # interleaved, so that a busy moment slows every course alike
        for course in courses:
            results[course.name].append(run_trial(replace(trial, ground=course, seed=seed)))
    scores = {name: score(runs) for name, runs in results.items()}
    if args.json:
        print(
            json.dumps(
                {
                    name: {"realtime_factor": s.realtime_factor, "success_rate": s.success_rate}
                    for name, s in scores.items()
                }
            )
        )
        return
    for name, entry in scores.items():
        print(
            f"{name:14}{entry.realtime_factor:6.1f} × real time   {entry.successes}/{entry.episodes} finished"
        )


if __name__ == "__main__":
    main()
