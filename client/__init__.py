"""The Python telemetry and command client. It imports neither NumPy, Numba nor PyBullet."""

from visloco.client.client import Client
from visloco.client.endpoint import NoDaemonError
from visloco.runtime.bus.topics import (
    TOPICS,
    Contacts,
    Depth,
    Footholds,
    Forces,
    Ground,
    Health,
    ModeAndFaults,
    Robot,
    Scores,
    State,
    Status,
    Timing,
    Torques,
)
from visloco.runtime.errors import VislocoError

__all__ = [
    "TOPICS",
    "Client",
    "Contacts",
    "Depth",
    "Footholds",
    "Forces",
    "Ground",
    "Health",
    "ModeAndFaults",
    "NoDaemonError",
    "Robot",
    "Scores",
    "State",
    "Status",
    "Timing",
    "Torques",
    "VislocoError",
]
