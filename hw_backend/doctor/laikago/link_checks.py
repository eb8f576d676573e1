"""The doctor's checks of the link and of the remote. They send only the brake."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from visloco.hw_backend.doctor import prompts
from visloco.hw_backend.doctor.findings import Finding, setting
from visloco.hw_backend.laikago.packets import TICK_S, TICK_WRAP, LowState
from visloco.hw_backend.laikago.port import DROPS
from visloco.hw_backend.link.datagram import LOW_LEVEL
from visloco.runtime.record_types import Flags
from visloco.runtime.records import CONTROL_PERIOD_S

if TYPE_CHECKING:
    from visloco.hw_backend.doctor.laikago.under_test import LaikagoUnderTest

MIN_RATE_HZ = 1 / CONTROL_PERIOD_S
MAX_DROPPED_SHARE = 0.05
STICK_BYTES = slice(4, 24)
BUTTON_HELD_S = 0.2
# The vendor's library checks only the CRC, so no source says that a sound board passes our other tests.
UNVERIFIED = "this board differs from what visloco assumes, so please report this line"


def check_link(robot: "LaikagoUnderTest") -> Iterator[Finding]:
    port = robot.link.port
    robot.run(0.5)
    before, start_s, start_tick = dict(port.counters), port.state_s, int(port.state.fields.tick)
    dropped = [state.copy() for _ in robot.ticks(0.8) if (state := port.dropped_state()) is not None]
    counts = {name: count - before[name] for name, count in port.counters.items()}
    if (problem := robot.link.problem()) or not before["states"]:
        yield Finding("link", False, problem or "the robot has only just answered; run this again")
        if len(dropped) > 1:
            yield _judge_level_flag(dropped)
            yield _judge_dropped_ticks(dropped)
        return
    span_s, worst = port.state_s - start_s, max(DROPS, key=counts.__getitem__)
    text = f"{counts['states'] / span_s:.0f} states a second, {sum(map(counts.__getitem__, DROPS))} dropped"
    if counts[worst] > MAX_DROPPED_SHARE * counts["states"]:
        yield Finding("link", False, f"{text}; the robot often {DROPS[worst]}")
    elif counts["states"] / span_s < MIN_RATE_HZ:
        yield Finding("link", False, f"{text}, where 500 are due; use a direct Ethernet cable")
    else:
        yield Finding("link", True, text)

    tick_s = span_s / ((int(port.state.fields.tick) - start_tick) % TICK_WRAP)
    unit = min(TICK_S, key=lambda unit: abs(math.log(tick_s / TICK_S[unit])))
    ok = unit == robot.settings.tick_unit
    yield Finding(
        "tick",
        ok,
        f"{1 / tick_s:.0f} a second" + ("" if ok else f"; {setting('laikago', 'tick_unit', unit)}"),
    )


def _judge_level_flag(states: list[LowState]) -> Finding:
    wrong = sorted({int(state.level) for state in states} - {LOW_LEVEL})
    if not wrong:
        return Finding("level flag", True, f"{LOW_LEVEL:#04x}, which means low level")
    text = f"{wrong[0]:#04x} in sound low-level states, where {LOW_LEVEL:#04x} is expected"
    return Finding("level flag", False, f"{text}; if a restart does not cure it, {UNVERIFIED}")


def _judge_dropped_ticks(states: list[LowState]) -> Finding:
    """Tell a board that hangs from one that is alive but does not count as we assume."""
    first, last = states[0], states[-1]
    advance = (int(last.tick) - int(first.tick)) % TICK_WRAP
    if 0 < advance < TICK_WRAP // 2:
        return Finding("tick", True, "it advances")
    if advance:
        return Finding("tick", False, f"it runs backwards; {UNVERIFIED}")
    if all(state.crc == first.crc for state in states):
        return Finding("tick", False, "the board hangs and repeats one state; switch it off and on again")
    return Finding("tick", False, f"it stays at {first.tick} although the readings change; {UNVERIFIED}")


def check_remote(robot: "LaikagoUnderTest") -> Finding:
    settings = robot.settings
    ever_set = np.bitwise_or.reduce([_remote(robot) for _ in robot.ticks(0.3)])
    ever_set[STICK_BYTES] = 0xFF
    held = 0
    for _ in robot.until(prompts.BUTTON):
        pressed = _remote(robot) & ~ever_set
        held = held + 1 if pressed.any() else 0
        if held * CONTROL_PERIOD_S > BUTTON_HELD_S:
            break
    byte = int(pressed.argmax())
    ok = bool(pressed[settings.estop_byte] & settings.estop_mask)
    for _ in robot.until(prompts.RELEASE):
        if not (_remote(robot) & pressed).any():
            break
    if ok:
        return Finding("remote", True, "that button is the emergency stop")
    return Finding(
        "remote", False, f"{setting('laikago', 'estop_byte', byte)}, and estop_mask = {pressed[byte]:#04x}"
    )


def _remote(robot: "LaikagoUnderTest") -> Flags:
    return np.array(robot.link.port.state.fields.remote)
