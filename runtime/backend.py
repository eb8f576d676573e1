"""What the daemon needs from a robot and its cameras. A backend is a `visloco.backends` entry point."""

from collections.abc import Callable, Mapping
from importlib.metadata import entry_points
from typing import Any, Protocol

from visloco.runtime.bus.shared import Shared
from visloco.runtime.child import Child
from visloco.runtime.errors import check_name
from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.plan import Plan
from visloco.runtime.records import Sensors, State, Verb


class RobotLink(Protocol):
    """Opened and used in the control process alone. A tick is `wait`, `read`, then `drive` or `brake`."""

    def wait(self) -> float | None:
        """Sleep until the next tick is due, and return how many seconds late it begins.

        A link that wants commands more often than control ticks repeats the last one from here.
        None means that no tick fell due within 0.1 s, as when a simulator's time stands still.
        """

    def read(self, sensors: Sensors) -> None:
        """Fill `sensors` with the newest reading, without waiting. Leave it alone if there is none."""

    def drive(self, state: State) -> None:
        """Apply the twelve `torque_nm` of this state, for 10 ms at most."""

    def brake(self) -> None:
        """Put every motor in its own electronic brake."""

    def reset(self) -> None:
        """The operator has given `reset`, so clear any latch that lies outside the controller."""

    def problem(self) -> str | None:
        """What is wrong with the link, in one line that names the fix. Asked a few times a second."""

    def close(self) -> None: ...


class DepthCamera(Protocol):
    """Opened and used in the camera process alone, which is restarted if a call hangs or raises."""

    def read(self) -> DepthFrame | None:
        """The newest frame not yet read, without waiting. It stays valid until the next call."""

    def problem(self) -> str | None:
        """Why no frames come, in one line that names the fix."""

    def close(self) -> None: ...


class Backend(Protocol):
    """Built anew in every process, so building it opens no device and imports nothing heavy.

    Its instances meet through the rings and wake-ups that `__init__` asks of `shared`.
    """

    def __init__(self, plan: Plan, shared: Shared) -> None: ...

    # The supervisor calls these.

    def check(self) -> None:
        """Raise InputError if the plan cannot work. Called before any process starts."""

    def processes(self) -> Mapping[str, Callable[[Child], None]]:
        """The backend's own processes by name. The run fails if one of them ends."""

    def refusal(self, verb: Verb) -> str | None:
        """Why this robot may not be told to STAND or WALK, if it may not."""

    def outcome(self) -> str | None:
        """How the run has turned out, where the backend can judge that."""

    def status(self) -> dict[str, Any]:
        """Counters and the like, shown by `visloco status`."""

    def report(self) -> dict[str, Any]:
        """Additions to the run report."""

    # The control process calls this.

    def open_robot(self) -> RobotLink: ...

    # The camera process calls these.

    def open_camera(self, index: int) -> DepthCamera:
        """The mounted camera of this index. One that is unplugged still opens, and says so in `problem`."""

    def await_frames(self) -> None:
        """Sleep until a camera may have a new frame, for 0.1 s at most."""


def open_backend(plan: Plan, shared: Shared) -> Backend:
    registered = entry_points(group="visloco.backends")
    name = check_name("backend", plan.backend, sorted(registered.names))
    backend: Backend = registered[name].load()(plan, shared)
    return backend
