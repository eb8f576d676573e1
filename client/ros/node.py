"""Publishes and subscribes under the names and types that ROS 2 has in DDS."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from cyclonedds.idl import annotations, make_idl_struct, types
from cyclonedds.qos import Policy
from rosbags.interfaces import Nodetype

from visloco.client.ros.cdr import TYPES, full_name
from visloco.client.ros.topics import PUBLISHED, Message, Topic
from visloco.runtime.bus.dds import Participant, Reader, Writer, byte

DEPTH = 10  # This many messages of a topic are kept, as is usual in ROS.
_BASIC_TYPES = {"bool": bool, "string": str, **dict.fromkeys(("byte", "char", "int8", "uint8"), byte)}


class Node:
    def __init__(
        self, interface: str, domain: int, namespace: str = "", published: Iterable[Topic] = PUBLISHED
    ) -> None:
        self._participant = Participant(interface, domain)
        self._prefix = f"rt/{namespace}/" if namespace else "rt/"
        self._writers = {topic: self.advertise(topic) for topic in published}

    def publish(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._writers[message.topic].write(message.cdr)

    def advertise(self, topic: Topic) -> Writer:
        depth = 1 if topic.latched else DEPTH
        return self._participant.writer(*self._describe(topic), depth, *_policies(topic))

    def subscribe(self, topic: Topic, reliable: bool = False) -> Reader:
        """A reliable subscriber asks again for what was lost, and hears only reliable publishers."""
        more = [Policy.Reliability.Reliable(0)] if reliable else []
        return self._participant.reader(*self._describe(topic), DEPTH, *_policies(topic), *more)

    def waiter(self, readers: Iterable[Reader]) -> Callable[[float], bool]:
        return self._participant.waiter(readers)

    def close(self) -> None:
        self._participant.close()

    def _describe(self, topic: Topic) -> tuple[str, Any]:
        return self._prefix + topic.name, dds_type(full_name(topic.kind))


def _policies(topic: Topic) -> list[Any]:
    """Releases of ROS 2 after Humble warn about a publisher or subscriber that lacks its type's hash."""
    type_hash = Policy.Userdata(f"typehash={TYPES.hash_rihs01(full_name(topic.kind))};".encode())
    return [type_hash, Policy.Durability.TransientLocal] if topic.latched else [type_hash]


@cache
def dds_type(name: str) -> Any:
    """The DDS type of a message such as `std_msgs/msg/Header`, which is `std_msgs::msg::dds_::Header_`."""
    package, _, short_name = name.split("/")
    fields = {field: _field_type(*description) for field, description in TYPES.fielddefs[name][1]}
    return annotations.final(make_idl_struct(short_name, f"{package}.msg.dds_.{short_name}_", fields))


def _field_type(form: Nodetype, detail: Any) -> Any:
    if form == Nodetype.NAME:
        return dds_type(detail)
    if form == Nodetype.BASE:
        return _BASIC_TYPES.get(detail[0]) or getattr(types, detail[0])
    element, count = _field_type(*detail[0]), detail[1]
    return types.array[element, count] if form == Nodetype.ARRAY else types.sequence[element]
