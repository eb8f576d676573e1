"""Writes each control tick to the rings, with all that a replay needs to run it again."""

from visloco.runtime.bus.rings import SNAPSHOT_PERIOD_S, Rings, Tick, write_snapshot
from visloco.runtime.record_types import Record, blank
from visloco.runtime.records import CONTROL_PERIOD_S, Action, Command, Mode, Sensors, State

SNAPSHOT_TICKS = round(SNAPSHOT_PERIOD_S / CONTROL_PERIOD_S)


class TickLog:
    """`memory` is the controller's. The caller fills in `tick.timing` and `tick.ticket`."""

    def __init__(self, rings: Rings, memory: Record) -> None:
        self._rings, self._memory = rings, memory
        self.tick = blank(Tick)

    def put(self, sensors: Sensors, action: Action, command: Command, state: State) -> None:
        tick = self.tick
        tick.index, tick.action_number = self._rings.ticks.count, action.number
        if state.odometry_lost and not tick.state.odometry_lost:
            tick.odometry_resets += 1
        tick.sensors, tick.command, tick.state = sensors, command, state
        if state.mode == Mode.WALKING:
            tick.walked_ticks += 1
        self._rings.ticks.put(tick)

    def snapshot_if_due(self) -> None:
        """Call before the first tick, and after each one."""
        if (count := self._rings.ticks.count) % SNAPSHOT_TICKS == 0:
            write_snapshot(self._rings.control_snapshots, count, self._memory)
