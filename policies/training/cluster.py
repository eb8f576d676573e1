"""Episodes on a Dask cluster, for training and for evaluation."""

import asyncio
import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager

from distributed import Client, KilledWorker

from visloco.runtime.daemon.version import release
from visloco.runtime.errors import InputError, VislocoError

CONNECT_S, WORKERS_S = 10, 120


def _check_workers(client: Client, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKERS_S)
    except asyncio.TimeoutError:
        raise VislocoError(f"{address}: no worker joined within {WORKERS_S} s") from None
    try:
        versions = client.run(release)
    except ImportError:
        raise VislocoError(f"{address}: a worker lacks visloco or its train extra") from None
    for worker, theirs in versions.items():
        if theirs != release():
            raise VislocoError(f"worker {worker} has visloco {theirs}, and this is {release()}")


@contextmanager
def dask_workers(address: str) -> Iterator[Executor]:
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # They log what we report in one line.
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"--scheduler {address}: not an address such as tcp://HOST:8786") from error
    except OSError as error:
        raise VislocoError(f"{address}: no Dask scheduler answered within {CONNECT_S} s") from error
    with client:
        _check_workers(client, address)
        try:
            yield client.get_executor(pure=False)
        except (CancelledError, KilledWorker) as error:
            raise VislocoError(f"{address}: the cluster lost an episode; run this again") from error
