"""The bridge's way in: `cmd_vel`, `stand`, `sit` and `stop`."""

import math
import threading
import time
from collections.abc import Callable

from rosbags.serde import SerdeError

from visloco.client.ros.cdr import decode
from visloco.client.ros.diagnostics import Level, Report
from visloco.client.ros.node import Node
from visloco.client.ros.topics import Topic
from visloco.client.velocity_follower import STILL, Velocity, VelocityFollower
from visloco.runtime.bus.wire import LEASE_S
from visloco.runtime.daemon.requests import MAX_SIDEWAYS_MPS, MAX_SPEED_MPS, MAX_TURN_RADPS

TWIST, STAMPED_TWIST, EMPTY = "geometry_msgs/Twist", "geometry_msgs/TwistStamped", "std_msgs/Empty"
SILENCE_S = 0.5  # Without `cmd_vel` for this long, the robot stops.
RENEW_S = 0.05
MIN_GAP_S = 0.006  # This keeps a flood of `cmd_vel` below the daemon's limit on requests.
MAX_AGE_S = 2.0  # An older `stand` or `sit` has waited out a gap in the network, and nobody expects it now.
LIMITS = Velocity(MAX_SPEED_MPS, MAX_SIDEWAYS_MPS, MAX_TURN_RADPS)


class Commands:
    def __init__(self, node: Node, follower: VelocityFollower, tell: Callable[[str], object]) -> None:
        self._follower, self._tell = follower, tell
        self._twists = {kind: node.subscribe(Topic("cmd_vel", kind)) for kind in (TWIST, STAMPED_TWIST)}
        self._motions = {verb: node.subscribe(Topic(verb, EMPTY), reliable=True) for verb in ("stand", "sit")}
        # A stop must arrive however it was published.
        self._stops = [node.subscribe(Topic("stop", EMPTY), reliable) for reliable in (True, False)]
        self._wait = node.waiter([*self._twists.values(), *self._motions.values(), *self._stops])
        self._velocity: Velocity | None = None
        self._heard_s, self._stepped_s = -math.inf, time.monotonic()

    def run(self, done: threading.Event) -> None:
        while not done.is_set():
            has_message = self._wait(RENEW_S)
            self.step(time.monotonic())
            if has_message:  # A pause after a mere renewal would only hold up the next message.
                done.wait(MIN_GAP_S)

    def step(self, now_s: float) -> None:
        # What piled up while we were kept waiting is stale.
        is_fresh, self._stepped_s = now_s - self._stepped_s < LEASE_S, now_s
        velocities, motions = self._take_velocities(), self._take_motions()
        if velocities and is_fresh:
            self._velocity, self._heard_s = velocities[-1], now_s
            if STILL in velocities and self._follower.blocked_by:
                self._follower.follow(STILL)
        elif now_s - self._heard_s > SILENCE_S or self._velocity == STILL:
            self._velocity = None  # A zero counts once, so an old one cannot undo a later `stop`.
        if [sample for reader in self._stops for sample in reader.take()]:
            self._velocity = None
            self._follower.command("stop")
        elif motions and is_fresh:
            self._follower.command(motions[-1])
        self._follower.follow(self._velocity)

    def report(self) -> Report:
        if cause := self._follower.blocked_by:
            return Report("cmd_vel", Level.WARN, f"waiting for a zero command, since {cause}")
        return Report("cmd_vel", Level.OK, "following" if self._follower.walking else "ready")

    def _take_velocities(self) -> list[Velocity | None]:
        return [
            velocity_of(sample.cdr, kind) for kind, reader in self._twists.items() for sample in reader.take()
        ]

    def _take_motions(self) -> list[str]:
        """In the order in which they were sent."""
        sent = sorted(
            (one.written_s, verb) for verb, reader in self._motions.items() for one in reader.take()
        )
        motions = []
        for written_s, verb in sent:
            if (age_s := time.time() - written_s) > MAX_AGE_S:
                self._tell(f"{verb} was ignored: it is {age_s:.1f} s old, or its sender's clock is behind")
            else:
                motions.append(verb)
        return motions


def velocity_of(cdr: bytes, kind: str) -> Velocity | None:
    """None if the message makes no sense. One that is too fast is slowed as a whole, to keep its curve."""
    try:
        message = decode(cdr, kind)
    except SerdeError:
        return None
    twist = message.twist if kind == STAMPED_TWIST else message
    asked = Velocity(twist.linear.x, twist.linear.y, twist.angular.z)
    if not all(map(math.isfinite, asked)):
        return None
    excess = max(1.0, *(abs(speed) / limit for speed, limit in zip(asked, LIMITS, strict=True)))
    # Rounding could otherwise leave a speed just over its limit.
    return Velocity(
        *(min(max(one / excess, -limit), limit) for one, limit in zip(asked, LIMITS, strict=True))
    )
