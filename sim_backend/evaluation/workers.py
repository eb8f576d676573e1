"""Processes that run episodes, and that never outlive the one that started them."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import TypeVar

from visloco.runtime.errors import VislocoError

Job = TypeVar("Job")
Answer = TypeVar("Answer")

MAX_IN_FLIGHT = 512  # A cluster's scheduler keeps every waiting job in its memory.


def map_on_workers(
    work: Callable[[Job], Answer], items: Sequence[Job], jobs: int, prepare: Callable[[], object] = int
) -> Iterator[Answer]:
    """Yield the answers in order. A single job runs in this process, which is taken to be prepared."""
    if (jobs := min(jobs, len(items))) <= 1:
        yield from map(work, items)
        return
    with local_workers(jobs, prepare) as pool:
        yield from pool.map(work, items)


def map_on_cluster(
    work: Callable[[Job], Answer], items: Iterable[Job], cluster: Executor
) -> Iterator[Answer]:
    """Yield the answers in order."""
    waiting: deque[Future[Answer]] = deque()
    for item in items:
        waiting.append(cluster.submit(work, item))
        if len(waiting) == MAX_IN_FLIGHT:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


@contextmanager
def local_workers(jobs: int, prepare: Callable[[], object] = int) -> Iterator[Executor]:
    """Each worker calls `prepare` first. Leaving drops the episodes that have not begun."""
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start, (prepare,))
    try:
        # Ctrl-C is the parent's to handle. A child inherits this mask, so even its imports are safe from it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            for _ in range(jobs):
                pool.submit(int)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        yield pool
    except BrokenProcessPool:
        raise VislocoError("a worker process died; if memory ran out, use fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(prepare: Callable[[], object]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    prepare()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
