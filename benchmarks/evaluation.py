"""Evaluation with vision, as a multiple of real time on one core, on courses of 10 to 10,000 boxes.

A row of stones and a field of piles are drawn out to each number of boxes, with the finish in the same place.
Tiles are a square of level, touching boxes, which surrounds the robot as far as its cameras see.
"""

import math
from dataclasses import replace

import numpy as np
from figures import SEED, Figure

from visloco.runtime.config import Settings
from visloco.sim_backend.evaluation.scores import score
from visloco.sim_backend.evaluation.trial import Trial, run_trial, warm_up
from visloco.sim_backend.terrain.boxes import make_boxes
from visloco.sim_backend.terrain.course import Course, with_floor

SIZES = (10, 100, 1000, 10_000)
EPISODES = 3
FINISH_X = 5.0
PLATFORM = ((0.0, 0.0, -0.25), (2.0, 1.2, 0.5), 0.0)


def course_of(name, boxes):
    return Course(name, with_floor(make_boxes(boxes), -1.0), FINISH_X)


def stones(count):
    row = [((1.45 + 0.8 * index, 0.0, -0.25), (0.7, 0.65, 0.5), 0.0) for index in range(count - 1)]
    return course_of(f"Stones, {count:,} boxes", [PLATFORM, *row])


def piles(count):
    places_m = [(1.22 + 0.3 * (index // 6), 0.3 * (index % 6 - 2.5)) for index in range(count - 1)]
    return course_of(
        f"Piles, {count:,} boxes", [PLATFORM, *(((*m, -0.25), (0.15, 0.15, 0.5), 0.0) for m in places_m)]
    )


def tiles(count):
    side = math.isqrt(count)
    lines_m = 0.5 * (np.arange(side) - side // 2)
    return course_of(
        f"Tiles, {count:,} boxes", [((x, y, -0.25), (0.5, 0.5, 0.5), 0.0) for x in lines_m for y in lines_m]
    )


def courses(options):
    kinds = [*map(stones, SIZES)], [*map(piles, SIZES[1:])]
    grounds = [*kinds[0], *kinds[1], tiles(SIZES[-1])]
    trial, results = Trial("flat", SEED, Settings(), options.policy), {course.name: [] for course in grounds}
    warm_up(trial)
    for seed in range(SEED, SEED + EPISODES):  # Interleaved, a busy moment slows every course alike.
        for course in grounds:
            results[course.name].append(run_trial(replace(trial, ground=course, seed=seed)))
    scores = {name: score(runs) for name, runs in results.items()}
    for name, entry in scores.items():
        beside = (Figure("finished", entry.successes, f"of {EPISODES}"),)
        yield Figure(name, entry.realtime_factor, "× real time", beside, at_least=15)
    kept = min(scores[kind[-1].name].realtime_factor / scores[kind[0].name].realtime_factor for kind in kinds)
    yield Figure("Speed lost from the smallest course to the largest", 100 * (1 - kept), "%", at_most=20)
