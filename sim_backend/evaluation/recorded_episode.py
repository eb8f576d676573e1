"""Runs a trial through the daemon's own rings and recorder, so that it leaves a real recording."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from visloco.runtime.bus import wire
from visloco.runtime.bus.messages import condition
from visloco.runtime.bus.rings import CameraStep, Rings
from visloco.runtime.bus.shared import Shared
from visloco.runtime.daemon.policy_loop import PolicyLoop, identify
from visloco.runtime.daemon.tick_log import TickLog
from visloco.runtime.daemon.version import release
from visloco.runtime.errors import VislocoError
from visloco.runtime.plan import Plan
from visloco.runtime.policy.stage import PolicyStage
from visloco.runtime.record_types import blank
from visloco.runtime.recording.collector import Collector
from visloco.runtime.recording.durable import check_new_file
from visloco.runtime.recording.recorder import POLL_PERIOD_S, Recorder
from visloco.runtime.records import State
from visloco.sim_backend.evaluation.episode import Episode
from visloco.sim_backend.evaluation.trial import Trial
from visloco.sim_backend.evaluation.workers import map_on_workers


def record_trials(wanted: Sequence[tuple[Trial, Path]], jobs: int) -> Iterator[None]:
    """A trial repeats exactly, so only the episodes worth a look need pay for being recorded."""
    return map_on_workers(_record, wanted, jobs)


def _record(wanted: tuple[Trial, Path]) -> None:
    trial, path = wanted
    check_new_file(path)
    with closing(Shared()) as shared, RecordedEpisode(trial, Rings(shared), path) as episode:
        episode.run()
    if problem := episode.recorder.problem:
        raise VislocoError(problem)


class RecordedEpisode(Episode):
    def __init__(self, trial: Trial, rings: Rings, path: Path) -> None:
        course, settings, network = trial.course(), trial.settings, trial.network()
        super().__init__(course, trial.seed, settings, None, **trial.options())
        self._rings, self._cameras = rings, list(settings.camera.mounted())
        self._log = TickLog(rings, self.controller.memory)
        self._policy = PolicyLoop(PolicyStage(settings, network), rings, self._cameras)
        self._identity = {"release": release(), "run": secrets.token_hex(8), "backend": "sim"}
        identify(network, rings)
        self._publish_status()
        plan = Plan(
            backend="sim",
            run_dir=path.parent,
            settings=settings,
            unattended=True,
            lockstep=True,
            record=path,
            options={"terrain": course.name, "seed": trial.seed, **asdict(trial.simulation)},
        )
        self._collector = Collector(rings, self.controller.memory, self._cameras)
        self.recorder = Recorder(plan, rings, self._collector)

    def close(self) -> None:
        self.recorder.finish()
        super().close()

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
            if image.number > self._rings.camera_steps[name].count:
                step = blank(CameraStep)
                step.image, step.timing.monotonic_s = image, time.monotonic()
                self._rings.camera_steps[name].put(step)
        self._policy.step()
        if (newest := self._rings.policy_steps.newest()) is not None:
            self.action = newest.action
        self._publish_status()
        if self.recorder.due():
            self.recorder.step()
        while self._rings.ticks.count - self._collector.next_tick > self._rings.ticks.capacity // 2:
            time.sleep(POLL_PERIOD_S)  # The disk has stalled, and simulated time can wait.
            if self.recorder.due():
                self.recorder.step()

    def _publish_status(self) -> None:
        status = condition(self._rings.ticks.newest()) | self._identity | {"processes": {}, "problems": {}}
        self._rings.status.write(wire.pack(status))
