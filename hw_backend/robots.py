"""Which robots the hardware backend has a link for."""

from importlib.util import find_spec

from visloco.hw_backend.link.confirmation import LinkSettings
from visloco.runtime.config import Settings
from visloco.runtime.config.go2 import Go2
from visloco.runtime.errors import InputError
from visloco.runtime.extras import install_command

LINKED_ROBOTS = ("laikago", "go2")
_REQUIRED = "is required, and has no default; give --config a file that sets it, or try `visloco emulate`"
_NOT_A_GO2 = 'the settings have a [go2] table, but are for another robot; put robot = "go2" above all tables'


def check_linked(settings: Settings) -> None:
    """Refuse any other robot, since its torques would be wrong for the robot at the end of the cable."""
    if settings.robot.name not in LINKED_ROBOTS:
        raise InputError(
            f"there is no link to the robot {settings.robot.name!r}, only to {', '.join(LINKED_ROBOTS)}; "
            "it runs in the simulator, with `visloco-runtime --backend sim`"
        )


def link_settings(settings: Settings) -> LinkSettings:
    if settings.robot.name == "go2":
        return go2_settings(settings)
    check_linked(settings)
    if settings.laikago is None:
        raise InputError(_NOT_A_GO2 if settings.go2 else f"laikago.address {_REQUIRED}")
    return settings.laikago


def go2_settings(settings: Settings) -> Go2:
    if settings.robot.name != "go2":
        raise InputError(_NOT_A_GO2 if settings.go2 else f"this is for a Go2, not the {settings.robot.name}")
    if settings.go2 is None:
        raise InputError(f"go2.interface {_REQUIRED}")
    check_dds()
    return settings.go2


def check_dds() -> None:
    if find_spec("cyclonedds") is None:
        raise InputError(f"a Go2 needs cyclonedds; run `{install_command('go2')}`")
