"""A thread for each file, so that a slow disk holds up neither the reading of the rings nor another file."""

import queue
import threading
import time
from collections.abc import Callable
from pathlib import Path

SLOW_NOTICE_S = 5.0


class WriterThread:
    """Runs the jobs that write to one file or folder, in order."""

    def __init__(self, place: Path, max_jobs: int) -> None:
        self._place = place
        self._jobs: queue.Queue[Callable[[], None] | None] = queue.Queue(max_jobs)
        self._failure: str | None = None
        self._dropped_s = -SLOW_NOTICE_S
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def full(self) -> bool:
        return self._jobs.full()

    @property
    def problem(self) -> str | None:
        if not self._thread.is_alive():
            raise RuntimeError(f"the writer of {self._place} has died")
        slow = time.monotonic() < self._dropped_s + SLOW_NOTICE_S
        cause = self._failure or ("the disk is too slow" if slow else None)
        return cause and f"not recording to {self._place}: {cause}"

    def submit(self, job: Callable[[], None]) -> None:
        """Queue a job without waiting. If the queue is full, it is dropped and the recording has a gap."""
        try:
            self._jobs.put_nowait(job)
        except queue.Full:
            self._dropped_s = time.monotonic()

    def finish(self, last_job: Callable[[], None] = lambda: None) -> str | None:
        """Wait for all the jobs, and return why the last one failed, if it did."""
        self._jobs.put(last_job)
        self._jobs.put(None)
        self._thread.join()
        return self._failure

    def _work(self) -> None:
        while job := self._jobs.get():
            try:
                job()
                self._failure = None
            except OSError as error:
                self._failure = error.strerror or str(error)
