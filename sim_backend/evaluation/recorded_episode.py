"""Runs a trial through the daemon's own rings and collector, so that it leaves a real recording."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from visloco.runtime.bus.rings import CameraStep, Rings
from visloco.runtime.bus.shared import Shared
from visloco.runtime.daemon.policy_loop import PolicyLoop
from visloco.runtime.daemon.tick_log import TickLog
from visloco.runtime.daemon.version import release
from visloco.runtime.errors import VislocoError
from visloco.runtime.plan import Plan
from visloco.runtime.policy.stage import PolicyStage
from visloco.runtime.record_types import blank
from visloco.runtime.recording.collector import Collector
from visloco.runtime.recording.header import new_header
from visloco.runtime.recording.outputs import FileOutput, Preamble
from visloco.runtime.recording.recorder import BATCH_S, read_small_policy
from visloco.runtime.records import CONTROL_PERIOD_S, State
from visloco.sim_backend.evaluation.episode import Episode
from visloco.sim_backend.evaluation.trial import Trial
from visloco.sim_backend.evaluation.workers import map_on_workers

BATCH_TICKS = round(BATCH_S / CONTROL_PERIOD_S)


def record_trials(wanted: Sequence[tuple[Trial, Path]], jobs: int) -> Iterator[None]:
    """A trial repeats exactly, so only the episodes worth a look need pay for being recorded."""
    return map_on_workers(_record, wanted, jobs)


def _record(wanted: tuple[Trial, Path]) -> None:
    trial, path = wanted
    try:
        with closing(Shared()) as shared, RecordedEpisode(trial, Rings(shared)) as episode:
            collector = Collector(episode.rings, episode.initial_memory, trial.settings.camera.mounted())
            with closing(FileOutput(path, _preamble(trial, collector))) as output:
                outcome = None
                while outcome is None:
                    outcome = episode.advance()
                    if outcome or episode.ticks >= collector.next_tick + BATCH_TICKS:
                        output.write(collector.collect())
    except OSError as error:
        raise VislocoError(f"{path}: {error.strerror}") from None


def _preamble(trial: Trial, collector: Collector) -> Preamble:
    network = trial.network()
    policy = {"path": str(network.path), "sha256": network.sha256}
    options = {"terrain": trial.course().name, "seed": trial.seed, **asdict(trial.simulation)}
    plan = Plan(backend="sim", run_dir=Path(), settings=trial.settings, unattended=True, options=options)
    header = new_header(
        plan, {"release": release(), "run": secrets.token_hex(8), "policy": policy}, time.time_ns()
    )
    return Preamble(lambda: header, collector.layouts, collector.initial_memory, read_small_policy(policy))


class RecordedEpisode(Episode):
    """Its stages write to the rings, as the daemon's do."""

    def __init__(self, trial: Trial, rings: Rings) -> None:
        super().__init__(trial.course(), trial.seed, trial.settings, None, **trial.options())
        self.rings, self.initial_memory = rings, self.controller.memory.copy()
        self._cameras = list(trial.settings.camera.mounted())
        self._log = TickLog(rings, self.controller.memory)
        self._policy = PolicyLoop(PolicyStage(trial.settings, trial.network()), rings, self._cameras)

    def _step_controller(self) -> State:
        self._log.snapshot_if_due()
        timing = self._log.tick.timing
        timing.monotonic_s = time.monotonic()
        state = super()._step_controller()
        timing.step_s = time.monotonic() - timing.monotonic_s
        self._log.put(self.world.sensors, self.action, self.command, state)
        return state

    def _step_policy(self, time_s: float) -> None:
        super()._step_policy(time_s)  # With no pilot, this only brings the images up to date.
        for name, image in zip(self._cameras, self.images, strict=True):
            if image.number > self.rings.camera_steps[name].count:
                step = blank(CameraStep)
                step.image, step.timing.monotonic_s = image, time.monotonic()
                self.rings.camera_steps[name].put(step)
        self._policy.step()
        if (newest := self.rings.policy_steps.newest()) is not None:
            self.action = newest.action
