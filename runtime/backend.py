"""What the daemon needs from a robot and its cameras. Backends register as `visloco.backends` entry points."""

from typing import Protocol

from visloco.runtime.camera.model import DepthFrame
from visloco.runtime.records import Floats, Record


class Robot(Protocol):
    """Opened and used in the control process alone."""

    def read(self, sensors: Record) -> None:
        """Fill `sensors` with the newest reading, without waiting. Leave it alone if there is none."""

    def drive(self, torque_nm: Floats) -> None:
        """Apply twelve torques, for 10 ms at most."""

    def brake(self) -> None:
        """Put every motor in its own electronic brake."""

    def close(self) -> None: ...


class DepthCamera(Protocol):
    """Opened and used in the camera process alone."""

    def read(self) -> DepthFrame | None:
        """The newest frame not yet read, without waiting. It stays valid until the next call."""

    def problem(self) -> str | None:
        """Why no frames come, in one line that names the fix."""

    def close(self) -> None: ...
