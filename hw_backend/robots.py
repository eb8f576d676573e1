"""Which robots the hardware backend has a link for."""

from visloco.runtime.config import Settings
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.errors import InputError

LINKED_ROBOTS = ("laikago",)
NO_ADDRESS = (
    "laikago.address is required, and has no default; give --config a file that sets it, "
    "or try `visloco emulate`"
)


def check_linked(settings: Settings) -> None:
    """Refuse any other robot, since its torques would be wrong for the robot at the end of the cable."""
    if settings.robot.name not in LINKED_ROBOTS:
        raise InputError(
            f"there is no link to the robot {settings.robot.name!r}, only to {', '.join(LINKED_ROBOTS)}; "
            "it runs in the simulator, with `visloco-runtime --backend sim`"
        )


def link_settings(settings: Settings) -> Laikago:
    check_linked(settings)
    if settings.laikago is None:
        raise InputError(NO_ADDRESS)
    return settings.laikago
