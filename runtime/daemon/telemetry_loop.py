"""The telemetry process. It reads the rings from outside, and packs only what somebody has subscribed to."""

import resource
import time
from typing import Any

import zmq

from visloco.runtime import addresses
from visloco.runtime.bus import sockets, wire
from visloco.runtime.bus.guard_notices import guard_notices
from visloco.runtime.bus.messages import condition, to_message
from visloco.runtime.bus.ring import Ring
from visloco.runtime.bus.rings import Rings, Tick
from visloco.runtime.bus.topics import TOPICS
from visloco.runtime.child import Child
from visloco.runtime.plan import Plan

SLOW_PERIOD_S = 1 / TOPICS["status"].rate_hz
MAX_MEMORY_BYTES = 512 << 20
UNSUBSCRIBED, SUBSCRIBED = b"\x00", b"\x01"  # An XPUB socket begins each event with one of these.


def run(child: Child) -> None:
    plan = child.plan
    # ZeroMQ buffers endless subscriptions, or a message of endless parts. That must end this process alone.
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    with (
        sockets.serve(addresses.TELEMETRY, plan.run_dir, child.shared, plan.settings.daemon.tcp) as socket,
        sockets.announcements(plan.run_dir) as announcements,
    ):
        socket.xpub_verbose = True  # Each new subscriber then gets the status at once.
        publisher = Publisher(socket, announcements, Rings(child.shared), plan)
        while child.running():
            publisher.step()


class Publisher:
    def __init__(
        self, socket: sockets.Socket, announcements: sockets.Socket, rings: Rings, plan: Plan
    ) -> None:
        settings, self._stepped = plan.settings, plan.stepped
        self._socket, self._announcements, self._rings = socket, announcements, rings
        self._cameras = list(settings.camera.mounted())
        description = settings.robot.model_dump(mode="json", exclude_none=True)
        self._robot = {"name": settings.robot.name, "cameras": self._cameras, "description": description}
        self._poller = zmq.Poller()
        self._poller.register(socket, zmq.POLLIN)
        self._poller.register(announcements, zmq.POLLIN)
        self._sources: list[tuple[str, Ring[Any], dict[str, str]]] = [
            ("control", rings.ticks, {}),
            ("policy", rings.policy_steps, {}),
            ("scores", rings.scores, {}),
            ("ground", rings.ground, {}),
            ("traversability", rings.traversability, {}),
            *(("camera", rings.camera_steps[name], {"camera": name}) for name in self._cameras),
        ]
        self._cursors = [0] * len(self._sources)
        self._prefixes: set[bytes] = set()
        self._wanted: dict[str, list[str]] = {}  # The subscribed topics, by their source.
        self._following_ticks = False
        self._slow_due_s = 0.0
        self._mode_and_faults = (0, 0, 0)

    def step(self) -> None:
        ready = dict(self._poller.poll(round(SLOW_PERIOD_S / 2 * 1000)))
        if self._announcements in ready:
            self._announcements.recv()
        self._publish_steps()
        if self._socket in ready:
            self._take_subscriptions()
        if time.monotonic() >= self._slow_due_s:
            self._publish_slow()

    def _take_subscriptions(self) -> None:
        for event, *_ in sockets.drain(self._socket):
            kind, prefix = event[:1], event[1:]
            if kind == UNSUBSCRIBED:
                self._prefixes.discard(prefix)
            elif kind == SUBSCRIBED and any(name.encode().startswith(prefix) for name in TOPICS):
                self._prefixes.add(prefix)
                self._slow_due_s = 0.0
        self._wanted = {}
        for name, topic in TOPICS.items():
            if name.encode().startswith(tuple(self._prefixes)):
                self._wanted.setdefault(topic.source, []).append(name)
        # With nobody listening, control's announcements go nowhere and this process sleeps.
        if self._following_ticks != bool(self._wanted):
            self._following_ticks = bool(self._wanted)
            self._announcements.set(zmq.SUBSCRIBE if self._wanted else zmq.UNSUBSCRIBE, sockets.TICKED)

    def _publish_steps(self) -> None:
        for index, (source, ring, others) in enumerate(self._sources):
            topics = self._wanted.get(source, ())
            watching_mode = source == "control" and "slow" in self._wanted
            if not (topics or watching_mode):
                self._cursors[index] = ring.count
            elif ring.count > self._cursors[index]:
                steps, self._cursors[index] = ring.since(self._cursors[index])
                for step in steps:
                    for topic in topics:
                        self._send(topic, to_message(topic, step, len(self._cameras)) | others)
                    if watching_mode:
                        self._publish_change(step)

    def _publish_change(self, tick: Tick) -> None:
        mode_and_faults = tick.state.mode, tick.state.faults, tick.odometry_resets
        if mode_and_faults != self._mode_and_faults:
            self._mode_and_faults = mode_and_faults
            self._send("mode", to_message("mode", tick, len(self._cameras)))

    def _publish_slow(self) -> None:
        self._slow_due_s = time.monotonic() + SLOW_PERIOD_S
        packed = self._rings.status.read_newest()
        if packed is None or "slow" not in self._wanted:
            return
        status = wire.unpack(packed) | {"stepped": self._stepped}
        if status["mode"] != "starting" and (tick := self._rings.ticks.get(self._cursors[0] - 1)) is not None:
            self._send("mode", to_message("mode", tick, len(self._cameras)))
            self._send("health", to_message("health", tick, len(self._cameras)))
            status |= condition(tick)  # These stay true even if the supervisor hangs.
            status["guard"] = guard_notices(self._rings, tick)
        self._send("status", status)
        self._send("robot", self._robot)

    def _send(self, topic: str, message: dict[str, Any]) -> None:
        self._socket.send(topic.encode(), zmq.SNDMORE)
        self._socket.send(wire.pack(message))
