"""DDS on one network interface, with samples as plain CDR bytes. A Go2 and ROS 2 both speak it.

Message objects would cost about ten times as much, so this calls the functions that lie under them.
"""

import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple
from weakref import WeakValueDictionary
from xml.sax.saxutils import quoteattr

from cyclonedds import _clayer, core, sub
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.idl import types
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy, Qos
from cyclonedds.topic import Topic

from visloco.runtime.config.go2 import LOOPBACK_INTERFACE
from visloco.runtime.errors import VislocoError

# Declare every 8-bit field as this. Cyclone DDS 11 announces a `uint8` as a kind of type that crashes a
# peer of version 0.10.2 during discovery. In 0.10.2 the two are one type, which has only the second name.
byte = getattr(types, "byte", types.uint8)

# We announce ourselves every second, so that a robot whose cable was out is soon found again.
_CONFIG = """<CycloneDDS><Domain Id="any">
  <General><Interfaces><NetworkInterface {interface}/></Interfaces>{general}</General>
  <Discovery><SPDPInterval>1 s</SPDPInterval>{discovery}</Discovery>
</Domain></CycloneDDS>"""
_LOOPBACK_CONFIG = _CONFIG.format(
    interface='address="127.0.0.1" multicast="false"',
    general="<AllowMulticast>false</AllowMulticast>",
    # Without multicast, each program is found by its port. A ROS 2 system may have dozens of them.
    discovery="<ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>64</MaxAutoParticipantIndex>"
    '<Peers><Peer Address="127.0.0.1"/></Peers>',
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
        self.entity = reader
        self._arguments = (reader._ref, *_TAKE_MASK, depth)

    def take(self) -> list[Sample]:
        """Return what has arrived, oldest first, without waiting."""
        return [
            Sample(cdr, info.publication_handle, 1e-9 * info.source_timestamp)
            for cdr, info in _clayer.ddspy_take(*self._arguments)
            if info.valid_data
        ]


class Participant:
    def __init__(self, interface: str, domain: int) -> None:
        if os.environ.get("VISLOCO_NO_DDS"):  # The tests set it where they cannot shut the network out.
            raise VislocoError("DDS is forbidden, since VISLOCO_NO_DDS is set")
        config = _CONFIG.format(interface=f"name={quoteattr(interface)}", general="", discovery="")
        config = _LOOPBACK_CONFIG if interface == LOOPBACK_INTERFACE else config
        try:
            self._domain = _DOMAINS.get(domain) or Domain(domain, config)
            self._participant = DomainParticipant(domain)
        except core.DDSException as error:
            raise VislocoError(
                f"DDS does not start on the network interface {interface}: {error.code}"
            ) from None
        _DOMAINS[domain] = self._domain
        self._entities = [self._participant]  # An entity is deleted with its last reference.

    def writer(self, topic: str, kind: Any, depth: int = 1, *more: Any) -> Writer:
        """It is reliable, so that any reader matches it, and it never blocks. `more` are QoS policies."""
        qos = Qos(Policy.Reliability.Reliable(0), Policy.History.KeepLast(depth), *more)
        self._entities.append(DataWriter(self._participant, Topic(self._participant, topic, kind), qos))
        return Writer(self._entities[-1])

    def reader(self, topic: str, kind: Any, depth: int = 1, *more: Any) -> Reader:
        """It keeps the newest samples of other participants.

        It asks for no lost one again, unless the QoS policies in `more` say so.
        """
        usual = Qos(
            Policy.Reliability.BestEffort, Policy.History.KeepLast(depth), Policy.IgnoreLocal.Participant
        )
        qos = Qos(*more, base=usual)
        self._entities.append(sub.DataReader(self._participant, Topic(self._participant, topic, kind), qos))
        return Reader(self._entities[-1], depth)

    def waiter(self, readers: Iterable[Reader]) -> Callable[[float], bool]:
        """A function that waits at most so many seconds for any of these readers to have a sample.

        It returns whether one has.
        """
        conditions = [core.ReadCondition(reader.entity, _EVERY_SAMPLE) for reader in readers]
        waitset = core.WaitSet(self._participant)
        for condition in conditions:
            waitset.attach(condition)
        self._entities += *conditions, waitset
        return lambda timeout_s: bool(waitset.wait(round(timeout_s * 1e9)))

    def close(self) -> None:
        while self._entities:
            self._entities.pop().__del__()  # The library has no other name for deleting an entity now.
        self._domain = None
