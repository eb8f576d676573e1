"""The record that `visloco doctor` has confirmed a robot's IMU, joints, emergency button and brake."""

import os
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from visloco.runtime.config.go2 import Go2
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.errors import InputError
from visloco.runtime.toml_schema import Section

LinkSettings = Laikago | Go2

# A wrong one of these makes the controller push the wrong way, or leaves the emergency button dead.
CONFIRMED_SETTINGS = (
    *("gyro_unit", "quaternion_order", "imu_axes", "accel_sign"),
    *("joint_signs", "joint_offsets_rad"),
    *("estop_byte", "estop_mask", "estop_button"),
)
MAX_FILE_BYTES = 1 << 20
_ADVICE = "hang it up, stop the daemon and run `visloco doctor --suspended`"


class Confirmations(Section):
    version: Literal[1] = 1
    # Each robot's identity leads to the settings that it passed with.
    robots: dict[str, dict[str, Any]] = {}  # noqa: RUF012


def why_unconfirmed(settings: LinkSettings, identity: str) -> str | None:
    if settings.confirmation_file is None:
        return None
    try:
        confirmed = load(settings.confirmation_file).robots.get(identity)
    except InputError as error:
        return str(error)
    if confirmed is None:
        return f"gyroscope unit, IMU axes and joint signs are not confirmed for {identity}; {_ADVICE}"
    changed = [name for name, value in _confirmed_settings(settings).items() if confirmed.get(name) != value]
    table = "go2" if isinstance(settings, Go2) else "laikago"
    return f"{table}.{changed[0]} has changed since this robot was confirmed; {_ADVICE}" if changed else None


def confirm(settings: LinkSettings, identity: str) -> None:
    _update(settings.confirmation_file, identity, _confirmed_settings(settings))


def withdraw(settings: LinkSettings, identity: str) -> None:
    _update(settings.confirmation_file, identity, None)


def load(path: Path) -> Confirmations:
    try:
        with path.open("rb") as file:
            return Confirmations.model_validate_json(file.read(MAX_FILE_BYTES))
    except FileNotFoundError:
        return Confirmations()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValidationError:
        raise InputError(
            f"{path}: damaged, or written by a newer visloco; move it away, then {_ADVICE}"
        ) from None


def _confirmed_settings(settings: LinkSettings) -> dict[str, Any]:
    return settings.model_dump(mode="json", include=set(CONFIRMED_SETTINGS))


def _update(path: Path | None, identity: str, confirmed: dict[str, Any] | None) -> None:
    if path is None:
        return
    robots = {name: kept for name, kept in (load(path).robots | {identity: confirmed}).items() if kept}
    draft = path.with_name(f".{path.name}.new")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w", encoding="utf-8") as file:
            print(Confirmations(robots=robots).model_dump_json(), file=file, flush=True)
            os.fchmod(file.fileno(), 0o644)  # The service has a user of its own.
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}; use sudo, or set `confirmation` to a file of your own"
        ) from None
