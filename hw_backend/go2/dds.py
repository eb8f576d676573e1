"""DDS on one network interface, with samples as plain CDR bytes.

Message objects would cost about ten times as much, so this calls the functions that lie under them.
"""

from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from cyclonedds import _clayer, core, sub
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy, Qos
from cyclonedds.topic import Topic

from visloco.hw_backend.network import interface_address
from visloco.hw_backend.priority import new_threads_in_realtime
from visloco.runtime.config.go2 import Go2
from visloco.runtime.errors import VislocoError

# We announce ourselves every second, so that a robot whose cable was out is soon found again.
_CONFIG = """<CycloneDDS><Domain Id="any">
  <General><Interfaces><NetworkInterface {interface}/></Interfaces>{general}</General>
  <Discovery><SPDPInterval>1 s</SPDPInterval>{discovery}</Discovery>
</Domain></CycloneDDS>"""
_LOOPBACK_CONFIG = _CONFIG.format(
    interface='address="127.0.0.1" multicast="false"',
    general="<AllowMulticast>false</AllowMulticast>",
    discovery='<ParticipantIndex>auto</ParticipantIndex><Peers><Peer Address="127.0.0.1"/></Peers>',
)

# Cyclone DDS 11 wants to be told which samples to take, and 0.10 does not.
_EVERY_SAMPLE = core.SampleState.Any | core.ViewState.Any | core.InstanceState.Any
_TAKE_MASK = (_EVERY_SAMPLE,) if "use_mask" in sub.DataReader.take.__code__.co_varnames else ()

_DOMAINS: WeakValueDictionary[int, Any] = WeakValueDictionary()  # A process can open each only once.


class Sample(NamedTuple):
    cdr: bytes
    writer: int
    written_s: float  # This is on the writer's own clock.


class Writer:
    def __init__(self, writer: Any) -> None:
        self._handle = writer._ref

    def write(self, cdr: bytes) -> bool:
        """Send a sample without waiting, and say whether it left."""
        return bool(_clayer.ddspy_write(self._handle, cdr) >= 0)


class Reader:
    def __init__(self, reader: Any, depth: int) -> None:
        self._arguments = (reader._ref, *_TAKE_MASK, depth)

    def take(self) -> list[Sample]:
        """Return what has arrived, oldest first, without waiting."""
        return [
            Sample(cdr, info.publication_handle, 1e-9 * info.source_timestamp)
            for cdr, info in _clayer.ddspy_take(*self._arguments)
            if info.valid_data
        ]


class Participant:
    """DDS's threads get the real-time `priority`, if that is given."""

    def __init__(self, settings: Go2, priority: int | None = None) -> None:
        name = settings.interface
        self.address = interface_address(name)
        if self.address is None:
            raise VislocoError(
                f"the network interface {name} is absent, is down or has no IPv4 address; "
                "check go2.interface and the cable"
            )
        config = _CONFIG.format(interface=f'name="{name}"', general="", discovery="")
        config = _LOOPBACK_CONFIG if settings.simulated else config
        try:
            with new_threads_in_realtime(priority):
                self._domain = _DOMAINS.get(settings.domain) or Domain(settings.domain, config)
                self._participant = DomainParticipant(settings.domain)
        except core.DDSException as error:
            raise VislocoError(f"DDS does not start on the network interface {name}: {error.code}") from None
        _DOMAINS[settings.domain] = self._domain
        self._entities = [self._participant]  # An entity is deleted with its last reference.

    def writer(self, topic: str, kind: Any, depth: int = 1) -> Writer:
        """It is reliable, so that any reader matches it, and it never blocks."""
        qos = Qos(Policy.Reliability.Reliable(0), Policy.History.KeepLast(depth))
        self._entities.append(DataWriter(self._participant, Topic(self._participant, topic, kind), qos))
        return Writer(self._entities[-1])

    def reader(self, topic: str, kind: Any, depth: int = 1) -> Reader:
        """It keeps the newest samples of other participants, and asks for no lost one again."""
        qos = Qos(
            Policy.Reliability.BestEffort, Policy.History.KeepLast(depth), Policy.IgnoreLocal.Participant
        )
        self._entities.append(sub.DataReader(self._participant, Topic(self._participant, topic, kind), qos))
        return Reader(self._entities[-1], depth)

    def close(self) -> None:
        while self._entities:
            self._entities.pop().__del__()  # The library has no other name for deleting an entity now.
        self._domain = None
