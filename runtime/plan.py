"""What one run of the daemon is to do. The supervisor hands it to every child, as JSON."""

from pathlib import Path
from typing import Any

from visloco.runtime.config import Settings
from visloco.runtime.toml_schema import Section


class Plan(Section):
    backend: str
    run_dir: Path
    settings: Settings = Settings()
    policy: str = "stock"
    gait: str = "trot"  # of a walk that names none
    speed_mps: float = 0.375  # likewise
    unattended: bool = False  # stand up and walk unasked, as a simulated run does
    duration_s: float | None = None  # of that walk, or else of the whole run
    lockstep: bool = False  # each stage waits for the others, so that a run repeats exactly
    record: Path | None = None
    flight_directory: Path | None = None  # its recorder also wants `Rings.raw_frames`
    options: dict[str, Any] = {}  # the backend's own  # noqa: RUF012

    @property
    def recording(self) -> bool:
        return bool(self.record or self.flight_directory)
