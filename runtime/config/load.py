"""Reads a settings file."""

import os
from pathlib import Path

from pydantic import BaseModel

from visloco.runtime.config import Settings
from visloco.runtime.toml_file import Model, load_toml


def load_settings(path: Path | str | None) -> Settings:
    """Paths in the file are from its own folder, so the service and a command typed elsewhere agree."""
    return Settings() if path is None else _anchored(load_toml(path, Settings), Path(path).absolute().parent)


def _anchored(table: Model, folder: Path) -> Model:
    changes: dict[str, object] = {}
    for name in table.model_fields_set:
        if isinstance(value := getattr(table, name), Path):
            changes[name] = folder / os.path.expanduser(value)  # noqa: PTH111
        elif isinstance(value, BaseModel):
            changes[name] = _anchored(value, folder)
    return table.model_copy(update=changes)
