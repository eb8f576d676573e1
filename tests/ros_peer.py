"""The other side of the ROS 2 bridge. Use it only inside `private_network`."""

from visloco.client.ros.cdr import decode, encode, header, new
from visloco.client.ros.commands import EMPTY, STAMPED_TWIST, TWIST
from visloco.client.ros.geometry import vector
from visloco.client.ros.node import Node
from visloco.client.ros.topics import PUBLISHED, Topic


def twist(x, y=0.0, turn=0.0, stamped=False):
    plain = new(TWIST, linear=vector((x, y, 0.0)), angular=vector((0.0, 0.0, turn)))
    return encode(new(STAMPED_TWIST, header=header(0, "base_link"), twist=plain) if stamped else plain)


class Peer(Node):
    def __init__(self, namespace=""):
        super().__init__("lo", 0, namespace, published=())
        self._twists = [self.advertise(Topic("cmd_vel", kind)) for kind in (TWIST, STAMPED_TWIST)]
        self._verbs = {verb: self.advertise(Topic(verb, EMPTY)) for verb in ("stand", "sit", "stop")}
        self._readers, self.heard = {}, {}

    def drive(self, *velocity, stamped=False):
        self._twists[stamped].write(twist(*velocity, stamped=stamped))

    def order(self, verb):
        self._verbs[verb].write(encode(new(EMPTY, structure_needs_at_least_one_member=0)))

    def listen(self):
        """The newest message of each topic so far, by its name."""
        self._readers = self._readers or {topic: self.subscribe(topic, reliable=True) for topic in PUBLISHED}
        for topic, reader in self._readers.items():
            for sample in reader.take()[-1:]:
                self.heard[topic.name] = decode(sample.cdr, topic.kind)
        return self.heard
