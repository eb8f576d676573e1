"""Settings of the link to a Go2."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import field_validator

from visloco.runtime.config.confirmation import CONFIRMATION_FILE, ConfirmationPath
from visloco.runtime.toml_schema import Section, quantity

LOOPBACK_INTERFACE = "lo"

# These are in the order of their bits in the remote's packet.
Button = Literal[
    "R1", "L1", "start", "select", "R2", "L2", "F1", "F2", "A", "B", "X", "Y", "up", "right", "down", "left"
]
FootScale = Annotated[float, quantity(0.01, 100, "N per count")]


class Go2(Section):
    interface: str
    domain: Annotated[int, quantity(0, 232)] = 0
    confirmation: ConfirmationPath | None = None
    estop_button: Button = "B"
    # Until `visloco calibrate` has given these, contact comes from the joints alone.
    foot_force_scale: tuple[FootScale, FootScale, FootScale, FootScale] | None = None

    @property
    def simulated(self) -> bool:
        """No real robot can be reached through the loopback interface."""
        return self.interface == LOOPBACK_INTERFACE

    @property
    def confirmation_file(self) -> Path | None:
        """A simulated robot needs the doctor's confirmation only if the settings name a file for it."""
        return self.confirmation or (None if self.simulated else CONFIRMATION_FILE)

    @field_validator("interface")
    @classmethod
    def _one_interface(cls, name: str) -> str:
        name = name.strip()
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]{0,14}", name):
            raise ValueError(f"{name!r:.40} is not the name of a network interface; `ip link` lists them")
        return name
