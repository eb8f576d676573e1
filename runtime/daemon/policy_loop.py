"""The policy process, and the only one that loads onnxruntime."""

import time
from collections.abc import Iterable

import numpy as np

from visloco.runtime.bus import sockets, wire
from visloco.runtime.bus.rings import (
    SNAPSHOT_PERIOD_S,
    PolicyStep,
    Rings,
    Tick,
    unpack_snapshot,
    write_snapshot,
)
from visloco.runtime.child import Child
from visloco.runtime.daemon import linux
from visloco.runtime.daemon.pacer import policy_slot
from visloco.runtime.errors import InputError
from visloco.runtime.jit import kernel
from visloco.runtime.policy.network import Network, load_policy
from visloco.runtime.policy.stage import HISTORY_TICKS, PolicyMemory, PolicyStage, warm_up
from visloco.runtime.record_types import Records, blank, blanks
from visloco.runtime.recording.map_publisher import MapPublisher
from visloco.runtime.records import POLICY_PERIOD_S, Image, State

SNAPSHOT_STEPS = round(SNAPSHOT_PERIOD_S / POLICY_PERIOD_S)
HANDOVER_STEPS = 4  # A memory that lacks many more frames than this leads the robot onto edges.


def run(child: Child) -> None:
    rings = Rings(child.shared)
    network = load_policy(child.plan.policy, child.plan.settings)
    network.metadata.check_gait(child.plan.gait, network.path)
    _identify(network, rings)
    warm_up()
    loop = PolicyLoop(PolicyStage(child.plan.settings, network), rings, child.plan.settings.camera.mounted())
    linux.enter_realtime(child.plan, linux.POLICY_PRIORITY)
    with sockets.announcements(child.plan.run_dir) as announcements:
        announcements.subscribe(sockets.POLICY_DUE)
        while child.running():
            if announcements.poll(100):
                announcements.recv()
            if loop.due():
                loop.step()
                rings.answered.notify()


def _identify(network: Network, rings: Rings) -> None:
    identity = wire.pack(
        {"path": str(network.path), "sha256": network.sha256, "gaits": network.metadata.gaits}
    )
    if rings.policy_identity.read_newest() not in (None, identity):
        raise InputError(f"{network.path}: changed since the daemon started; restart the daemon to use it")
    rings.policy_identity.write(identity)


@kernel
def _append(history: Records[State], ticks: Records[Tick]) -> None:
    """The oldest states make room. NumPy would copy them field by field, in four times as long."""
    kept = len(history) - len(ticks)
    for row in range(len(history)):
        history[row] = history[row + len(ticks)] if row < kept else ticks[row - kept].state


def inherit_ground(stage: PolicyStage, rings: Rings) -> None:
    """Take over what the last process remembered: a standing robot cannot see the ground under its feet."""
    if (entry := rings.policy_handovers.read_newest()) is None:
        return
    tick, snapshot = unpack_snapshot(entry)
    ticks, _ = rings.ticks.since(tick)
    if len(ticks) == 0 or ticks[0].index != tick or ticks["state"]["odometry_lost"].any():
        return  # The robot has been carried since then, or may have been.
    stage.inherit(np.frombuffer(snapshot, PolicyMemory.layout)[0])


class PolicyLoop:
    def __init__(self, stage: PolicyStage, rings: Rings, cameras: Iterable[str]) -> None:
        self._stage, self._rings = stage, rings
        self._maps = MapPublisher(stage, rings)
        self._history = blanks(State, HISTORY_TICKS)
        self._states = self._history[:0]  # This is the part that has been filled.
        _append(self._history, blanks(Tick, 0))  # This loads the kernel before the first step.
        self._camera_rings = [rings.camera_steps[name] for name in cameras]
        self._images = blanks(Image, len(self._camera_rings))
        self._step = blank(PolicyStep)
        self._next_tick = self._steps = 0
        inherit_ground(stage, rings)
        write_snapshot(rings.policy_snapshots, rings.policy_steps.count, stage.memory)

    def due(self) -> bool:
        return policy_slot(self._rings.ticks.count - 1) > policy_slot(self._next_tick - 1)

    def step(self) -> None:
        rings, step, began_s = self._rings, self._step, time.monotonic()
        index = rings.policy_steps.count
        ticked_s = self._gather()
        if ticked_s is None:
            return
        step.action = self._stage.step(self._states, self._images)
        step.action.number = index + 1
        step.last_tick, step.tick_count = self._next_tick - 1, len(self._states)
        step.image_numbers[: len(self._images)] = self._images["number"]
        step.timing.monotonic_s, step.timing.late_s = began_s, max(began_s - ticked_s, 0.0)
        step.timing.step_s = time.monotonic() - began_s
        rings.policy_steps.put(step)
        self._maps.publish(self._next_tick - 1, index + 1, self._states[-1])
        self._steps += 1
        if self._steps % SNAPSHOT_STEPS == 0:  # Written now, it does not delay the next step.
            write_snapshot(rings.policy_snapshots, index + 1, self._stage.memory)
        if self._steps % HANDOVER_STEPS == 0:
            write_snapshot(rings.policy_handovers, self._next_tick - 1, self._stage.memory)

    def _gather(self) -> float | None:
        """Bring the states and images up to date, and return when the newest tick began."""
        first = max(self._next_tick, self._rings.ticks.count - HISTORY_TICKS)
        ticks, self._next_tick = self._rings.ticks.since(first)
        if len(ticks) == 0:
            return None
        _append(self._history, ticks)
        self._states = self._history[-(len(self._states) + len(ticks)) :]
        for camera, ring in enumerate(self._camera_rings):
            if (newest := ring.newest()) is not None:
                self._images[camera] = newest.image
        return float(ticks[-1].timing.monotonic_s)
