"""The name under which `visloco doctor` confirms a Laikago."""

from pathlib import Path

from visloco.runtime.config.laikago import Laikago

NEIGHBOURS = Path("/proc/self/net/arp")


def identify(settings: Laikago, emulated: bool) -> str:
    """The protocol has no serial number and every Laikago has one address, so the board's MAC names it."""
    if emulated:
        return "the emulator"
    neighbours = (line.split() for line in NEIGHBOURS.read_text().splitlines())
    macs = [mac for address, _, _, mac, *_ in neighbours if address == settings.address]
    return " ".join(["the robot at", settings.address, *macs[:1]])
