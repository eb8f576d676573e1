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
from visloco.sim_backend.campaign.daemon_under_test import Subject
from visloco.sim_backend.campaign.events import EVENTS, Ending, Event

ONLY_WALK_M, FIRST_WALK_M, LATER_WALK_M = (1.2, 2.6), (0.6, 1.2), (0.1, 0.4)  # before an event
LAST_START_M = 4.8  # beyond this the course is nearly over
MOST_RESTARTS = 2  # of a process in one run; more would meet the supervisor's backoff
WALK_S, RESPONSE_S, EXIT_S, SETTLING_S = 60.0, 20.0, 15.0, 0.6
MODE_AFTER = {Ending.LIES: "passive", Ending.LATCHES: "fault"}
SEEDS = 1_000_000  # a course's seed is from the same million as the campaign's
WALKING = "walking"  # stands for the event in a record of a walk that failed with none


class Record(NamedTuple):
    event: str
    terrain: str
    seed: int
    distance_m: float  # along the course, at the event
    failure: str | None  # what went other than it should
    toppled: bool
    took_s: float | None  # from the event until the restarted process gave output, or all had ended
    bad_torques: int  # ticks with a torque that was not finite or over its limit


class Campaign:
    """Events that leave the robot fit to walk on share a run, which also shows that it can."""

    def __init__(self, events: Sequence[str], seed: int, job: int, policy: str) -> None:
        self._random, self._policy = random.Random(seed * SEEDS + job), policy
        self._first_seed = seed // SEEDS * SEEDS
        self._queue = deque(self._random.sample(events, len(events)))
        self._runs_left = 3 * len(events)

    def records(self) -> Iterator[Record]:
        """Every run has the same run directory, so each start shows that the last end left it clean."""
        with tempfile.TemporaryDirectory(prefix="visloco-") as folder:
            while self._queue:
                if self._runs_left == 0:
                    raise VislocoError("the robot keeps failing before any fault is brought about")
                self._runs_left -= 1
                yield from self._run(Path(folder))

    def _run(self, folder: Path) -> Iterator[Record]:
        first = EVENTS[self._queue[0]]
        terrain, seed = self._random.choice(first.terrains), self._first_seed + self._random.randrange(SEEDS)
        options = ["--terrain", terrain, "--seed", seed, "--policy", self._policy]
        options += first.options(folder, self._policy) if first.options else []
        walk_m = FIRST_WALK_M if first.ending == Ending.WALKS_ON else ONLY_WALK_M
        walk_m = (0.0, 0.0) if terrain == "impassable" else walk_m
        with Subject(folder, options) as subject:
            subject.await_start()
            if subject.status.mode != "passive":
                raise VislocoError(f"a new daemon began in mode {subject.status.mode}")
            subject.client.stand()
            while True:
                record = self._trial(subject, terrain, seed, self._random.uniform(*walk_m))
                yield record
                fit = not record.failure and EVENTS[record.event].ending == Ending.WALKS_ON
                room = subject.verdict["distance_m"] < LAST_START_M
                if not (fit and room and self._pick(subject, terrain, first)):
                    return
                walk_m = LATER_WALK_M

    def _trial(self, subject: Subject, terrain: str, seed: int, walk_m: float) -> Record:
        known_bad = subject.verdict.get("bad_torques", 0)
        name, failure, took_s = WALKING, _walk(subject, walk_m), None
        distance_m = round(subject.verdict["distance_m"], 2)
        if not failure:
            name = self._queue.popleft()
            try:
                failure, took_s = _suffer(subject, EVENTS[name], self._random.randrange(8))
            except VislocoError as error:
                failure = str(error)
        bad_torques = subject.verdict["bad_torques"] - known_bad
        return Record(name, terrain, seed, distance_m, failure, subject.toppled, took_s, bad_torques)

    def _pick(self, subject: Subject, terrain: str, first: Event) -> bool:
        """Bring an event that suits this run to the head of the queue, if there is one."""
        for name in self._queue:
            event = EVENTS[name]
            fresh = subject.status.restarts.get(event.restarted or "", 0) < MOST_RESTARTS
            if fresh and terrain in event.terrains and event.options in (None, first.options):
                self._queue.remove(name)
                self._queue.appendleft(name)
                return True
        return False


def run_campaign(
    events: Sequence[str], seed: int, policy: str, jobs: int, note: Callable[[Record], None]
) -> None:
    """`note` gets each record as it is made. The threads only wait for daemons."""
    given_up = threading.Event()

    def work(job: int) -> None:
        try:
            for record in Campaign(share[job::jobs], seed, job, policy).records():
                if given_up.is_set():
                    return
                note(record)
        except BaseException:
            given_up.set()
            raise

    share = sorted(events)
    with ThreadPoolExecutor(jobs) as pool:
        try:
            list(pool.map(work, range(jobs)))
        finally:
            given_up.set()


def _walk(subject: Subject, length_m: float) -> str | None:
    end_m = subject.verdict["distance_m"] + length_m
    try:
        subject.walk()
    except VislocoError as error:
        return str(error)
    over = subject.until(
        lambda status: status.mode != "walking" or subject.misstep or subject.verdict["distance_m"] >= end_m,
        WALK_S,
    )
    if subject.status.mode != "walking":
        return subject.misstep or f"{subject.status.mode}: {', '.join(subject.status.faults)}"
    return subject.misstep or (None if over else "made no headway")


def _suffer(subject: Subject, event: Event, number: int) -> tuple[str | None, float | None]:
    began_s, took_s = time.monotonic(), None
    event.inject(subject, number)
    if event.ending in (Ending.EXITS, Ending.VANISHES):
        if not subject.await_end(EXIT_S):
            return f"a process was left after {EXIT_S:g} s", None
        took_s = round(time.monotonic() - began_s, 2)
        return _exit_failure(subject) if event.ending == Ending.EXITS else None, took_s

    mode = MODE_AFTER.get(event.ending, "standing")
    subject.until(lambda status: status.mode in (mode, "fault"), RESPONSE_S)
    if event.restarted:
        subject.client.latest("depth" if event.restarted == "camera" else "footholds")
        took_s = round(time.monotonic() - began_s, 2)
    subject.until(lambda status: status.mode != mode, SETTLING_S * (1 if mode == "standing" else 3))
    if event.ending == Ending.WALKS_ON:
        subject.send_mishap("none")
        subject.until(lambda status: not _passing(status.faults) and not status.problems, RESPONSE_S)
    failure = _failure(subject, event, mode)
    return failure or (_reset(subject) if event.ending == Ending.LATCHES else None), took_s


def _exit_failure(subject: Subject) -> str | None:
    if subject.toppled:
        return "toppled"
    if "fault" in subject.verdict["outcomes"]:
        return f"braked instead of sitting: {', '.join(subject.verdict['faults'])}"
    return f"exited with status {subject.process.returncode}" if subject.process.returncode else None


def _reset(subject: Subject) -> str | None:
    subject.send_mishap("none")
    if subject.until(lambda status: status.mode != "fault", SETTLING_S):
        return "the latch cleared by itself"
    subject.client.reset()
    if subject.until(lambda status: status.mode not in ("fault", "passive"), SETTLING_S):
        return f"reset led to mode {subject.status.mode}"
    return None


def _passing(faults: list[str]) -> bool:
    return any(fault.startswith(("camera", "lens", "policy")) for fault in faults)


def _failure(subject: Subject, event: Event, mode: str) -> str | None:
    """A braked robot may topple: that is what the brake costs. No gentler response may end so."""
    if event.ending in (Ending.WALKS_ON, Ending.STANDS) and subject.misstep:
        return subject.misstep
    if event.ending != Ending.LATCHES and subject.toppled:
        return "toppled"
    if subject.status.mode != mode:
        return f"ended in mode {subject.status.mode}"
    if event.faults and not any(fault.startswith(event.faults) for fault in subject.seen_faults):
        return f"reported {', '.join(sorted(subject.seen_faults)) or 'no fault'}"
    return None
