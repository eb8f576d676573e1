"""Brings about faults at random moments on random courses, through the daemon's real processes.

It runs in real time, since in lockstep every process would wait for the one that has been harmed.
"""

import random
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from visloco.runtime.errors import VislocoError
from visloco.sim_backend.campaign.daemon_under_test import DaemonUnderTest
from visloco.sim_backend.campaign.events import EVENTS, Ending, Event, Setup

# The robot walks a distance in one of these ranges before an event.
ONLY_WALK_M, FIRST_WALK_M, LATER_WALK_M = (1.2, 2.6), (0.6, 1.2), (0.1, 0.4)
LAST_START_M = 4.8  # Beyond this the course is nearly over.
MOST_RESTARTS = 2  # More restarts of a process in one run would meet the supervisor's backoff.
RUNS_PER_EVENT = 3  # A robot that needs more keeps failing by itself.
FAULT_NUMBERS = 8  # So many are enough to pick any leg or camera, and either way for a sensor to stick.
WALK_S, RESPONSE_S, EXIT_S, SETTLING_S = 60.0, 20.0, 15.0, 0.6
MODE_AFTER = {Ending.LIES: "passive", Ending.LATCHES: "fault"}
SEEDS = 1_000_000  # A course's seed is from the same million as the campaign's.
WALKING = "walking"  # This stands for the event in the result of a walk that failed before any.


class TrialResult(NamedTuple):
    event: str
    terrain: str
    seed: int
    distance_m: float  # The event came this far along the course.
    failure: str | None  # This says what went wrong, if anything did.
    toppled: bool
    took_s: float | None  # It took this long until the restarted process gave output, or all had ended.
    bad_torques: int  # So many ticks had a torque that was not finite or over its limit.


class Campaign:
    """Events that leave the robot fit to walk on share a run, which also shows that it can."""

    def __init__(self, events: Sequence[str], seed: int, job: int, setup: Setup) -> None:
        self._random, self._setup = random.Random(seed * SEEDS + job), setup
        self._first_seed = seed // SEEDS * SEEDS
        self._queue = deque(self._random.sample(events, len(events)))
        self._runs_left = RUNS_PER_EVENT * len(events)

    def results(self) -> Iterator[TrialResult]:
        """Every run has the same run directory, so each start shows that the last end left it clean."""
        with tempfile.TemporaryDirectory(prefix="visloco-") as folder:
            while self._queue:
                if self._runs_left == 0:
                    raise VislocoError("the robot keeps failing before any fault is brought about")
                self._runs_left -= 1
                yield from self._run(Path(folder))

    def _run(self, folder: Path) -> Iterator[TrialResult]:
        first = EVENTS[self._queue[0]]
        terrain, seed = self._random.choice(first.terrains), self._first_seed + self._random.randrange(SEEDS)
        values = {"--terrain": terrain, "--seed": seed} | self._setup.options()
        values |= first.options(folder, self._setup) if first.options else {}
        options = [word for option in values.items() for word in option]
        walk_m = FIRST_WALK_M if first.ending == Ending.WALKS_ON else ONLY_WALK_M
        walk_m = (0.0, 0.0) if terrain == "impassable" else walk_m
        length_scale = self._setup.model.length_scale
        with DaemonUnderTest(folder, options) as daemon:
            daemon.await_start()
            if daemon.status.mode != "passive":
                raise VislocoError(f"a new daemon began in mode {daemon.status.mode}")
            daemon.client.stand()
            while True:
                result = self._trial(daemon, terrain, seed, length_scale * self._random.uniform(*walk_m))
                yield result
                fit = not result.failure and EVENTS[result.event].ending == Ending.WALKS_ON
                room = daemon.report["distance_m"] < LAST_START_M * length_scale
                if not (fit and room and self._pick(daemon, terrain, first)):
                    return
                walk_m = LATER_WALK_M

    def _trial(self, daemon: DaemonUnderTest, terrain: str, seed: int, walk_m: float) -> TrialResult:
        known_bad = daemon.report.get("bad_torques", 0)
        name, failure, took_s = WALKING, _walk(daemon, walk_m), None
        distance_m = round(daemon.report["distance_m"], 2)
        if not failure:
            name = self._queue.popleft()
            try:
                failure, took_s = _inject(daemon, EVENTS[name], self._random.randrange(FAULT_NUMBERS))
            except VislocoError as error:
                failure = str(error)
        bad_torques = daemon.report["bad_torques"] - known_bad
        return TrialResult(name, terrain, seed, distance_m, failure, daemon.toppled, took_s, bad_torques)

    def _pick(self, daemon: DaemonUnderTest, terrain: str, first: Event) -> bool:
        """Bring an event that suits this run to the head of the queue, if there is one."""
        for name in self._queue:
            event = EVENTS[name]
            fresh = daemon.status.restarts.get(event.restarted or "", 0) < MOST_RESTARTS
            if fresh and terrain in event.terrains and event.options in (None, first.options):
                self._queue.remove(name)
                self._queue.appendleft(name)
                return True
        return False


def run_campaign(
    events: Sequence[str], seed: int, setup: Setup, jobs: int, note: Callable[[TrialResult], None]
) -> None:
    """`note` gets each result as it is made. The threads only wait for daemons."""
    given_up = threading.Event()

    def work(job: int) -> None:
        try:
            for result in Campaign(share[job::jobs], seed, job, setup).results():
                if given_up.is_set():
                    return
                note(result)
        except BaseException:
            given_up.set()
            raise

    share = sorted(events)
    with ThreadPoolExecutor(jobs) as pool:
        try:
            list(pool.map(work, range(jobs)))
        finally:
            given_up.set()


def _walk(daemon: DaemonUnderTest, length_m: float) -> str | None:
    end_m = daemon.report["distance_m"] + length_m
    try:
        daemon.walk()
    except VislocoError as error:
        return str(error)
    over = daemon.until(
        lambda status: status.mode != "walking" or daemon.misstep or daemon.report["distance_m"] >= end_m,
        WALK_S,
    )
    if daemon.status.mode != "walking":
        return daemon.misstep or f"{daemon.status.mode}: {', '.join(daemon.status.faults)}"
    return daemon.misstep or (None if over else "made no headway")


def _inject(daemon: DaemonUnderTest, event: Event, number: int) -> tuple[str | None, float | None]:
    began_s, took_s = time.monotonic(), None
    event.inject(daemon, number)
    if event.ending in (Ending.EXITS, Ending.VANISHES):
        if not daemon.await_end(EXIT_S):
            return f"a process was left after {EXIT_S:g} s", None
        took_s = round(time.monotonic() - began_s, 2)
        return _exit_failure(daemon) if event.ending == Ending.EXITS else None, took_s

    mode = MODE_AFTER.get(event.ending, "standing")
    daemon.until(lambda status: status.mode in (mode, "fault"), RESPONSE_S)
    if event.restarted:
        daemon.client.latest("depth" if event.restarted == "camera" else "footholds")
        took_s = round(time.monotonic() - began_s, 2)
    daemon.until(lambda status: status.mode != mode, SETTLING_S * (1 if mode == "standing" else 3))
    if event.ending == Ending.WALKS_ON:
        daemon.request_fault("none")
        daemon.until(lambda status: not _has_vision_fault(status.faults) and not status.problems, RESPONSE_S)
    failure = _failure(daemon, event, mode)
    return failure or (_reset(daemon) if event.ending == Ending.LATCHES else None), took_s


def _exit_failure(daemon: DaemonUnderTest) -> str | None:
    if daemon.toppled:
        return "toppled"
    if "fault" in daemon.report["outcomes"]:
        return f"braked instead of sitting: {', '.join(daemon.report['faults'])}"
    return f"exited with status {daemon.process.returncode}" if daemon.process.returncode else None


def _reset(daemon: DaemonUnderTest) -> str | None:
    daemon.request_fault("none")
    if daemon.until(lambda status: status.mode != "fault", SETTLING_S):
        return "the latch cleared by itself"
    daemon.client.reset()
    if daemon.until(lambda status: status.mode not in ("fault", "passive"), SETTLING_S):
        return f"reset led to mode {daemon.status.mode}"
    return None


def _has_vision_fault(faults: list[str]) -> bool:
    return any(fault.startswith(("camera", "lens", "policy")) for fault in faults)


def _failure(daemon: DaemonUnderTest, event: Event, mode: str) -> str | None:
    """A braked robot may topple: that is what the brake costs. No gentler response may end so."""
    if event.ending in (Ending.WALKS_ON, Ending.STANDS) and daemon.misstep:
        return daemon.misstep
    if event.ending != Ending.LATCHES and daemon.toppled:
        return "toppled"
    if daemon.status.mode != mode:
        return f"ended in mode {daemon.status.mode}"
    if event.faults and not any(fault.startswith(event.faults) for fault in daemon.seen_faults):
        return f"reported {', '.join(sorted(daemon.seen_faults)) or 'no fault'}"
    return None
