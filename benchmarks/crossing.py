"""What a robot crosses and what it halts at: the sweeps behind runtime/safety/crossing_limits.py.

`sizes` walks at one obstacle of growing size. `speeds` tries each gait at each speed on the paper's terrains.
"""

import argparse
import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from episode_options import add_episode_options, choose_episodes

from visloco.runtime.records import GAITS
from visloco.sim_backend.evaluation.scores import Result
from visloco.sim_backend.evaluation.trial import Trial, run_trials, warm_up
from visloco.sim_backend.terrain.boxes import Block, make_boxes
from visloco.sim_backend.terrain.course import Course, with_floor

TERRAINS = ("stones", "piles", "stairs", "stairs-down", "uneven", "impassable")
SPEEDS_MPS = (0.2, 0.375, 0.6, 1.0)
BEGINS_M = (1.0, 1.3)  # The obstacle's place is drawn, so that the stride meets it at any phase.
WIDTH_M, DEPTH_M, RUN_OUT_M = 3.0, 3.0, 2.0
TREAD_M, RISERS, RAMP_M, BEAM_M, BOARD_M = 0.3, 5, 1.5, 1.5, 0.04
RAMP_FRICTION = 0.8

# An obstacle starts at x = 0. It gives its blocks, and the x and the height at which the floor goes on.
Obstacle = tuple[list[Block], float, float]


def slab(from_m: float, to_m: float, top_m: float, width_m: float = WIDTH_M) -> Block:
    return Block(((from_m + to_m) / 2, 0.0, top_m - DEPTH_M / 2), (to_m - from_m, width_m, DEPTH_M))


def stairs(riser_m: float) -> Obstacle:
    treads = [slab(step * TREAD_M, (step + 1) * TREAD_M, (step + 1) * riser_m) for step in range(RISERS - 1)]
    return treads, (RISERS - 1) * TREAD_M, RISERS * riser_m


def ramp(slope_deg: float) -> Obstacle:
    slope_rad, thick_m = math.radians(slope_deg), 0.2
    run_m, rise_m = RAMP_M * math.cos(slope_rad), RAMP_M * math.sin(slope_rad)
    centre_m = (run_m + thick_m * math.sin(slope_rad)) / 2, 0.0, (rise_m - thick_m * math.cos(slope_rad)) / 2
    return [Block(centre_m, (RAMP_M, WIDTH_M, thick_m), 0.0, -slope_rad, 0.0, RAMP_FRICTION)], run_m, rise_m


def bar(underside_m: float) -> Obstacle:
    return [Block((0.0, 0.0, underside_m + BOARD_M / 2), (BOARD_M, WIDTH_M, BOARD_M))], 0.0, 0.0


# The sizes are a Laikago's, from easy to hard. Lengths scale with the robot's legs.
OBSTACLES: dict[str, tuple[Callable[[float], Obstacle], str, tuple[float, ...]]] = {
    "Step up": (lambda high_m: ([], 0.0, high_m), "m", (0.16, 0.2, 0.22, 0.26, 0.3)),
    "Step down": (lambda high_m: ([], 0.0, -high_m), "m", (0.16, 0.2, 0.22, 0.26, 0.3)),
    "Stairs up, riser": (stairs, "m", (0.14, 0.18, 0.2, 0.22, 0.26)),
    "Stairs down, riser": (lambda riser_m: stairs(-riser_m), "m", (0.14, 0.18, 0.2, 0.22, 0.26)),
    "Gap": (lambda wide_m: ([], wide_m, 0.0), "m", (0.2, 0.26, 0.3, 0.36, 0.44)),
    "Board, height": (
        lambda high_m: ([slab(0.0, BOARD_M, high_m)], BOARD_M, 0.0),
        "m",
        (0.06, 0.1, 0.14, 0.18, 0.24),
    ),
    "Slope up": (ramp, "°", (15, 20, 25, 30, 40)),
    "Slope down": (lambda slope_deg: ramp(-slope_deg), "°", (15, 20, 25, 30, 40)),
    "Beam, width": (
        lambda wide_m: ([slab(0.0, BEAM_M, 0.0, wide_m)], BEAM_M, 0.0),
        "m",
        (0.5, 0.4, 0.3, 0.24, 0.16),
    ),
    "Bar, height": (bar, "m", (0.7, 0.55, 0.45, 0.35, 0.25)),
}


def course_with(name: str, obstacle: Obstacle, seed: int) -> Course:
    blocks, ends_m, top_m = obstacle
    begins_m = np.random.default_rng(seed).uniform(*BEGINS_M)
    boxes = make_boxes([slab(-begins_m - 1.0, 0.0, 0.0), *blocks, slab(ends_m, ends_m + RUN_OUT_M, top_m)])
    boxes["centre_m"][:, 0] += begins_m
    finish_x = begins_m + ends_m + RUN_OUT_M / 3
    return Course(name, with_floor(boxes, min(top_m, 0.0) - 1.5), finish_x, judge="field")


def cell(results: Iterable[Result]) -> str:
    outcomes = Counter(result.outcome for result in results)
    return ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())


def sweep_sizes(trial: Trial, seeds: range, jobs: int, only: list[str] | None) -> None:
    length_scale = float(trial.settings.robot.record().length_scale)
    print("| Obstacle | Size | Outcomes |\n|---|---|---|")
    for name, (build, unit, sizes) in OBSTACLES.items():
        if only and not name.lower().startswith(tuple(only)):
            continue
        for size in sizes:
            scaled = size * length_scale if unit == "m" else size
            trials = [replace(trial, ground=course_with(name, build(scaled), s), seed=s) for s in seeds]
            print(f"| {name} | {scaled:.2g} {unit} | {cell(run_trials(trials, jobs))} |", flush=True)


def sweep_speeds(trial: Trial, seeds: range, jobs: int, only: list[str] | None) -> None:
    print(f"| Terrain | Gait | {' | '.join(f'{speed_mps} m/s' for speed_mps in SPEEDS_MPS)} |")
    print("|---" * (2 + len(SPEEDS_MPS)) + "|")
    for terrain in only or TERRAINS:
        for gait in GAITS:
            asked = [replace(trial, ground=terrain, gait=gait, speed_mps=speed) for speed in SPEEDS_MPS]
            cells = [cell(run_trials([replace(one, seed=s) for s in seeds], jobs)) for one in asked]
            print(f"| `{terrain}` | {gait} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    sweeps = {"sizes": sweep_sizes, "speeds": sweep_speeds}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", choices=sweeps)
    parser.add_argument("--only", action="append", help="a terrain, or an obstacle's first letters")
    add_episode_options(parser, episodes=20)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--policy", default="stock")
    options = parser.parse_args()
    settings, simulation, seeds = choose_episodes(options)
    trial = Trial("flat", options.first_seed, settings, options.policy, simulation=simulation)
    warm_up(trial)
    sweeps[options.sweep](trial, seeds, options.jobs, options.only)


if __name__ == "__main__":
    main()
