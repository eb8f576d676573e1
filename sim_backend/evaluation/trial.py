"""Runs benchmark episodes with a policy file, on as many cores as asked."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from visloco.runtime.config import Settings
from visloco.runtime.faults import fault_names
from visloco.runtime.policy.network import load_policy
from visloco.runtime.policy.stage import PolicyStage
from visloco.sim_backend.evaluation.episode import BENCHMARK_SPEED_MPS, Episode
from visloco.sim_backend.evaluation.scores import Result
from visloco.sim_backend.evaluation.workers import local_workers
from visloco.sim_backend.terrain.course import Course, redraw_floor
from visloco.sim_backend.terrain.generators import make_course

WARM_UP_TICKS = 50  # past the first images, so that every kernel has run

_network = cache(load_policy)


@dataclass(frozen=True)
class Trial:
    """All that decides an episode."""

    ground: str | Course  # a terrain's name, or a course from a file
    seed: int
    settings: Settings
    policy: str = "stock"
    gait: str = "trot"
    speed_mps: float = BENCHMARK_SPEED_MPS
    robot: str = "unitree"
    native: tuple[int, int] | None = None

    def course(self) -> Course:
        if isinstance(self.ground, str):
            return make_course(self.ground, self.seed)
        return redraw_floor(self.ground, self.seed)

    def episode(self, **options: Any) -> Episode:
        network = _network(self.policy, self.settings)
        network.metadata.check_gait(self.gait, network.path)
        return Episode(
            self.course(),
            self.seed,
            self.settings,
            PolicyStage(self.settings, network),
            speed_mps=self.speed_mps,
            gait=self.gait,
            robot=self.robot,
            native=self.native,
            **options,
        )


def warm_up(trial: Trial) -> None:
    """Check the trial's policy and names, and compile or load every kernel that it runs."""
    with replace(trial, ground="flat").episode() as episode:
        for _ in range(WARM_UP_TICKS):
            episode.tick()


def run_trial(trial: Trial) -> Result:
    started_s = time.process_time()
    with trial.episode() as episode:
        return play(episode, trial.seed, started_s)


def play(episode: Episode, seed: int, started_s: float) -> Result:
    """Run an episode, with any pilot, to its end. `started_s` is the process time before it was built."""
    truth, judge, trunk_m, outcome = episode.world.truth, episode.judge, [], None
    while outcome is None:
        outcome = episode.advance()
        trunk_m.append(truth["position_m"].tolist())
    return Result(
        course=judge.course.name,
        seed=seed,
        outcome=outcome,
        success=judge.is_success(outcome),
        faults=fault_names(int(episode.state["faults"])),
        distance_m=judge.distance_m,
        duration_s=judge.walked_s,
        walked_m=judge.walked_m,
        crossings=judge.crossings,
        possible_crossings=4 * len(judge.course.marks_x),
        touchdowns=judge.touchdowns,
        trunk_m=np.array(trunk_m),
        leg_points_m=truth["leg_points_m"].copy(),
        simulated_s=episode.time_s,
        cpu_s=time.process_time() - started_s,
    )


def run_trials(trials: Sequence[Trial], jobs: int) -> Iterator[Result]:
    """The results in order, the same for any number of jobs. Call `warm_up` first."""
    jobs = min(jobs, len(trials))
    if jobs <= 1:
        yield from map(run_trial, trials)
        return
    with local_workers(jobs, partial(warm_up, trials[0])) as pool:
        yield from pool.map(run_trial, trials)
