"""PyBullet, imported without the banner that it writes to standard error."""

import os
from pathlib import Path

with Path(os.devnull).open("wb") as _nowhere:
    _stderr = os.dup(2)
    os.dup2(_nowhere.fileno(), 2)
    try:
        import pybullet
    finally:
        os.dup2(_stderr, 2)
        os.close(_stderr)

__all__ = ["pybullet"]
