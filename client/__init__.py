"""The Python telemetry and command client. It imports neither NumPy, Numba nor PyBullet."""

from visloco.client.client import Client
from visloco.client.endpoint import NoDaemonError
from visloco.client.simulated_robot import SimulatedRobot
from visloco.runtime.bus.topics import (
    TOPICS,
    Contacts,
    Depth,
    Footholds,
    Forces,
    Ground,
    Health,
    Imu,
    ModeAndFaults,
    Robot,
    Scores,
    State,
    Status,
    Timing,
    Torques,
    Traversability,
    Truth,
)
from visloco.runtime.errors import VislocoError
from visloco.runtime.terrain_cost import Cost

__all__ = [
    "TOPICS",
    "Client",
    "Contacts",
    "Cost",
    "Depth",
    "Footholds",
    "Forces",
    "Ground",
    "Health",
    "Imu",
    "ModeAndFaults",
    "NoDaemonError",
    "Robot",
    "Scores",
    "SimulatedRobot",
    "State",
    "Status",
    "Timing",
    "Torques",
    "Traversability",
    "Truth",
    "VislocoError",
]
