"""The settings of the commands that run on a robot's computer."""

from pathlib import Path
from typing import Annotated

import typer

from visloco.runtime.config import Settings
from visloco.runtime.config.load import load_settings
from visloco.systemd.installer import SETTINGS, SYSTEM

ConfigOption = Annotated[Path | None, typer.Option(help="Settings.", show_default=f"/{SETTINGS}")]


def robot_settings(config: Path | None) -> Settings:
    """Without `config`, they are the service's, if it is installed."""
    installed = SYSTEM / SETTINGS
    return load_settings(config or (installed if installed.exists() else None))
