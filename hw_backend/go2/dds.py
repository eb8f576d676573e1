"""DDS on the network interface that leads to a Go2."""

from visloco.hw_backend.network import interface_address
from visloco.hw_backend.priority import new_threads_in_realtime
from visloco.runtime.bus import dds
from visloco.runtime.config.go2 import Go2
from visloco.runtime.errors import VislocoError


class Participant(dds.Participant):
    """DDS's threads get the real-time `priority`, if that is given."""

    def __init__(self, settings: Go2, priority: int | None = None) -> None:
        self.address = interface_address(settings.interface)
        if self.address is None:
            raise VislocoError(
                f"the network interface {settings.interface} is absent, is down or has no IPv4 address; "
                "check go2.interface and the cable"
            )
        with new_threads_in_realtime(priority):
            super().__init__(settings.interface, settings.domain)
