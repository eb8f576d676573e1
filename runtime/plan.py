"""What one run of the daemon is to do. The supervisor hands it to every child, as JSON."""

from pathlib import Path
from typing import Any

from pydantic import Field

from visloco.runtime.config import Settings
from visloco.runtime.toml_schema import Section


class Plan(Section):
    backend: str
    run_dir: Path
    settings: Settings = Settings()
    policy: str = "stock"
    gait: str = "trot"  # This and the speed serve a walk that names none.
    speed_mps: float = 0.375
    unattended: bool = False  # The simulator plays its course, so nobody has to give commands.
    duration_s: float | None = None  # Of those commands, or else of the whole run.
    lockstep: bool = False  # Each stage waits for the others, so that a run repeats exactly.
    stepped: bool = False  # In lockstep, time passes only when a client asks. A walk's lease runs on it too.
    record: Path | None = None
    flight_directory: Path | None = None  # With this, the camera process also keeps its raw frames.
    options: dict[str, Any] = Field(default_factory=dict)  # These are the backend's own.

    @property
    def recording(self) -> bool:
        return bool(self.record or self.flight_directory)
