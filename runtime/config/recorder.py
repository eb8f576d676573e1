"""Settings of the flight recorder."""

import os
from pathlib import Path
from typing import Annotated

from visloco.runtime.toml_schema import Section, quantity

FLIGHT_FOLDER = "flight"


class Recorder(Section):
    directory: Path | None = None  # turns the flight recorder on outside systemd, or moves it
    quota_mb: Annotated[int, quantity(200, 100_000, "MB")] = 2000
    minutes_around_fault: Annotated[int, quantity(1, 10, "minutes")] = 2  # on each side

    def flight_directory(self) -> Path | None:
        """None if the flight recorder is off."""
        state = os.environ.get("STATE_DIRECTORY", "").partition(":")[0]
        if self.directory:
            return self.directory.expanduser()
        return Path(state, FLIGHT_FOLDER) if state else None
