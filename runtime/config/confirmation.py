"""Where `visloco doctor` records the robots that have passed."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

CONFIRMATION_FILE = Path("/etc/visloco/confirmed.json")


def _absolute(path: Path) -> Path:
    if not path.is_absolute():
        raise ValueError("give the whole path, from /, so that the service and `visloco doctor` agree")
    return path


ConfirmationPath = Annotated[Path, AfterValidator(_absolute)]
