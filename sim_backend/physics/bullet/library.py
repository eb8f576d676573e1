"""PyBullet, imported without the banner that it writes to standard error."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def silenced(descriptor: int) -> Iterator[None]:
    """Discard what C code writes to a file descriptor."""
    with Path(os.devnull).open("wb") as nowhere:
        kept = os.dup(descriptor)
        os.dup2(nowhere.fileno(), descriptor)
    try:
        yield
    finally:
        os.dup2(kept, descriptor)
        os.close(kept)


with silenced(2):
    import pybullet

__all__ = ["pybullet", "silenced"]
