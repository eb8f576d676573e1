"""Finds the last fault in some recordings, and tells what led to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from visloco.runtime.recording.channels import STATUS, TICKS, StoredTick
from visloco.runtime.recording.events import Change, Changes
from visloco.runtime.recording.header import Header
from visloco.runtime.recording.lead_up import describe_command, read_lead_up
from visloco.runtime.recording.reader import Recording
from visloco.runtime.records import CONTROL_PERIOD_S, Command

CHAIN_TICKS = round(10.0 / CONTROL_PERIOD_S)  # An uncleared fault this near may have led to the next.
MAX_EVENTS = 24


@dataclass
class History:
    """What changed in the course of one run."""

    header: Header
    changes: list[tuple[Change, Change]] = field(default_factory=list)
    problems: list[tuple[int, str]] = field(default_factory=list)  # Those of the processes, by tick.
    commands: dict[int, Command] = field(default_factory=dict)  # As each was at a change, by tick.
    last: StoredTick | None = None
    paths: list[Path] = field(default_factory=list)


@dataclass
class Incident:
    history: History
    tick: int
    mode: str  # The mode that the robot was in.
    causes: list[str]  # There are none if control itself stopped.
    earlier: list[str]  # The faults that were there already.

    def summary(self) -> str:
        header = self.history.header
        messages = header.names.fault_messages
        causes = [f"{name}: {messages[name]}" if messages.get(name) else name for name in self.causes]
        stopped = "no fault, but the recording ends with the motors driven, as after a crash or a power cut"
        into_run = f"{self.tick * CONTROL_PERIOD_S:.3f} s into the run"
        rows = [
            *(("first cause", cause) for cause in causes or [stopped]),
            ("when", f"{header.time_of(self.tick):%Y-%m-%d %H:%M:%S} UTC, {into_run}, while {self.mode}"),
            *read_lead_up(self.history.paths, self.tick).rows(),
            ("robot", header.robot),
            *([("already", ", ".join(self.earlier))] if self.earlier else []),
            ("daemon", f"{header.release}, {header.backend} backend, policy {header.policy_sha256[:12]}"),
        ]
        lines = [f"{name:<13}{text}" for name, text in rows]
        lines += [f"{(tick - self.tick) * CONTROL_PERIOD_S:+9.3f} s  {text}" for tick, text in self._events()]
        return "\n".join(lines)

    def _events(self) -> list[tuple[int, str]]:
        names, events = self.history.header.names, list(self.history.problems)
        for before, change in self.history.changes:
            texts = [f"fault {name}" for name in names.faults(change.raised(before))]
            texts += [f"cleared {name}" for name in names.faults(before.raised(change))]
            if change.command_number != before.command_number:
                outcome = ", refused" if change.refusal else ""
                command = describe_command(self.history.commands[change.tick], names)
                texts.insert(0, f"command {command}{outcome}")
            if change.mode != before.mode:
                texts.append(f"mode {names.mode(change.mode)}")
            if texts:
                events.append((change.tick, ", ".join(texts)))
        near = [event for event in events if abs(event[0] - self.tick) <= CHAIN_TICKS]
        return sorted(sorted(near, key=lambda event: abs(event[0] - self.tick))[:MAX_EVENTS])


def read_history(recordings: Sequence[Recording]) -> History:
    history = History(recordings[-1].header, paths=[recording.path for recording in recordings])
    changes, problems = Changes(), set[str]()
    for recording in recordings:
        for batch in recording.batches(TICKS, STATUS):
            if len(ticks := batch.ticks):
                for before, change in changes.find(ticks):
                    history.changes.append((before, change))
                    history.commands[change.tick] = ticks[ticks["tick"] == change.tick][0].command
                history.last = ticks[-1]
            for status in batch.statuses:
                now = set(status.get("problems", {}).values())
                history.problems += [(status["tick"], problem) for problem in sorted(now - problems)]
                problems = now
    return history


def last_incident(history: History, marked_tick: int | None = None) -> Incident | None:
    """`marked_tick` is the flight recorder's last mark. On the run's last tick, it marks a sudden end."""
    fault, end = _last_fault(history), _sudden_end(history)
    return end if end and end.tick == marked_tick else fault or end


def _last_fault(history: History) -> Incident | None:
    """Go back from the last fault through those before it, for as long as they follow closely."""
    names, found = history.header.names, None
    for before, change in reversed(history.changes):
        if found and (not change.faults or found.tick - change.tick > CHAIN_TICKS):
            break
        if change.is_incident(before):
            causes, earlier = change.raised(before) or change.faults, before.faults & change.faults
            found = Incident(
                history, change.tick, names.mode(before.mode), names.faults(causes), names.faults(earlier)
            )
    return found


def _sudden_end(history: History) -> Incident | None:
    names, last = history.header.names, history.last
    if last is None or last.state.brake or history.header.unattended:
        return None
    state = last.state
    return Incident(history, int(last.tick), names.mode(state.mode), [], names.faults(state.faults))
