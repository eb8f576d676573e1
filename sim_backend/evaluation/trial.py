"""Runs benchmark episodes with a policy file, on as many cores as asked."""

import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from visloco.runtime.config import Settings
from visloco.runtime.faults import fault_names
from visloco.runtime.policy.stage import PolicyStage
from visloco.sim_backend.evaluation.episode import BENCHMARK_SPEED_MPS, Episode
from visloco.sim_backend.evaluation.scores import Result
from visloco.sim_backend.evaluation.trace import Trace
from visloco.sim_backend.evaluation.workers import map_on_cluster, map_on_workers
from visloco.sim_backend.simulation import Simulation
from visloco.sim_backend.terrain.course import Course, redraw_floor
from visloco.sim_backend.terrain.generators import make_course

if TYPE_CHECKING:
    from visloco.runtime.policy.network import Network

WARM_UP_TICKS = 50  # This is past the first images, so every kernel has run.


@cache
def _load_policy_once(policy: str, settings: Settings) -> "Network":
    # The daemon's simulator imports this package too, and has no use for onnxruntime.
    from visloco.runtime.policy.network import load_policy

    return load_policy(policy, settings)


@dataclass(frozen=True)
class Trial:
    """All that decides an episode."""

    ground: str | Course  # A terrain's name, or a course from a file.
    seed: int
    settings: Settings
    policy: str = "stock"
    gait: str = "trot"
    speed_mps: float = BENCHMARK_SPEED_MPS
    simulation: Simulation = field(default_factory=Simulation)
    native: tuple[int, int] | None = None
    # These fields of `Conditions` take the place of the seed's draw, as in {"delay_s": 0.02}.
    conditions: Mapping[str, Any] = field(default_factory=dict, hash=False)
    model: bytes | None = field(default=None, repr=False)  # The policy, for a computer that lacks its file.

    def course(self) -> Course:
        if isinstance(self.ground, str):
            return make_course(self.ground, self.seed, float(self.settings.robot.record().length_scale))
        return redraw_floor(self.ground, self.seed)

    def network(self) -> "Network":
        if self.model is None:
            return _load_policy_once(self.policy, self.settings)
        from visloco.runtime.policy.network import Network

        return Network(self.model, Path(self.policy))  # A worker's threads must not share one.

    def check(self) -> None:
        """Refuse a policy that does not suit the robot, or a gait that it was not trained for."""
        network, commands = self.network(), () if isinstance(self.ground, str) else self.ground.commands
        for gait in sorted({self.gait, *(command.gait for command in commands if command.gait)}):
            network.metadata.check_gait(gait, network.path)

    def episode(self, **options: Any) -> Episode:
        """The options are those of `Episode`."""
        self.check()
        pilot = PolicyStage(self.settings, self.network())
        return Episode(self.course(), self.seed, self.settings, pilot, **self.options() | options)

    def options(self) -> dict[str, Any]:
        """The keywords that make an `Episode` of this trial."""
        return {
            "speed_mps": self.speed_mps,
            "gait": self.gait,
            "simulation": self.simulation,
            "conditions": replace(
                self.simulation.draw_conditions(self.seed, self.settings), **self.conditions
            ),
            "native": self.native,
        }


def warm_up(trial: Trial) -> None:
    """Check the trial's policy and names, and compile or load the kernels that it runs."""
    with trial.episode() as episode:
        for _ in range(WARM_UP_TICKS):
            episode.tick()


def run_trial(trial: Trial) -> Result:
    started_s = time.process_time()
    with trial.episode() as episode:
        return play(episode, trial.seed, started_s)


def play(episode: Episode, seed: int, started_s: float) -> Result:
    """Run an episode, with any pilot, to its end. `started_s` is the process time before it was built."""
    truth, judge, trace, outcome = episode.world.truth, episode.judge, Trace(), None
    while outcome is None:
        trace.note(episode.time_s, truth)
        outcome = episode.tick()
    return Result(
        course=judge.course.name,
        seed=seed,
        outcome=outcome,
        success=judge.is_success(outcome),
        faults=fault_names(int(episode.state.faults)),
        distance_m=judge.distance_m,
        duration_s=judge.walked_s,
        walked_m=judge.walked_m,
        crossings=judge.crossings,
        possible_crossings=4 * len(judge.course.marks_x),
        touchdowns=judge.touchdowns,
        harms=judge.harms,
        commands=episode.player.played,
        has_script=bool(judge.course.commands),
        trace=trace.rows(),
        simulated_s=episode.time_s,
        cpu_s=time.process_time() - started_s,
    )


def run_trials(trials: Sequence[Trial], jobs: int) -> Iterator[Result]:
    """The results come in order, and are the same for any number of jobs. Call `warm_up` first."""
    return map_on_workers(run_trial, trials, jobs, partial(warm_up, trials[0]))


def run_trials_on(cluster: Executor, trials: Sequence[Trial]) -> Iterator[Result]:
    """The results come in order. The workers need no files, since each trial carries its policy."""
    from visloco.runtime.policy.network import read_model

    read_once = cache(read_model)
    sent = (replace(trial, model=read_once(trial.network().path)) for trial in trials)
    return map_on_cluster(run_trial, sent, cluster)
