"""The doctor's checks of the link and of the remote. They send only the brake."""

import math
from collections.abc import Iterator

import numpy as np

from visloco.hw_backend.doctor import gestures
from visloco.hw_backend.doctor.checkup import Checkup, Finding, setting
from visloco.hw_backend.laikago.link_report import DROPS
from visloco.hw_backend.laikago.packets import TICK_S
from visloco.runtime.legacy_records import AnyRecords
from visloco.runtime.records import CONTROL_PERIOD_S

MIN_RATE_HZ = 1 / CONTROL_PERIOD_S
MAX_DROPPED_SHARE = 0.05
STICK_BYTES = slice(4, 24)


def check_link(checkup: Checkup) -> Iterator[Finding]:
    port = checkup.link.port
    checkup.run(0.5)
    before, start_s, start_tick = dict(port.counters), port.state_s, int(port.state.fields["tick"])
    checkup.run(0.8)
    counts = {name: count - before[name] for name, count in port.counters.items()}
    if (problem := checkup.link.problem()) or not before["states"]:
        yield Finding("link", False, problem or "the robot has only just answered; run this again")
        return
    span_s, worst = port.state_s - start_s, max(DROPS, key=counts.__getitem__)
    text = f"{counts['states'] / span_s:.0f} states a second, {sum(map(counts.__getitem__, DROPS))} dropped"
    if counts[worst] > MAX_DROPPED_SHARE * counts["states"]:
        yield Finding("link", False, f"{text}; the robot often {DROPS[worst]}")
    elif counts["states"] / span_s < MIN_RATE_HZ:
        yield Finding("link", False, f"{text}, where 500 are due; use a direct Ethernet cable")
    else:
        yield Finding("link", True, text)

    tick_s = span_s / ((int(port.state.fields["tick"]) - start_tick) % 2**32)
    unit = min(TICK_S, key=lambda unit: abs(math.log(tick_s / TICK_S[unit])))
    ok = unit == checkup.settings.tick_unit
    yield Finding(
        "tick", ok, f"{1 / tick_s:.0f} a second" + ("" if ok else f"; {setting('tick_unit', unit)}")
    )


def check_remote(checkup: Checkup) -> Finding:
    settings = checkup.settings
    ever_set = np.bitwise_or.reduce([_remote(checkup) for _ in checkup.ticks(0.3)])
    ever_set[STICK_BYTES] = 0xFF
    held = 0
    for _ in checkup.until(gestures.BUTTON):
        pressed = _remote(checkup) & ~ever_set
        held = held + 1 if pressed.any() else 0
        if held * CONTROL_PERIOD_S > 0.2:
            break
    byte = int(pressed.argmax())
    ok = bool(pressed[settings.estop_byte] & settings.estop_mask)
    for _ in checkup.until(gestures.RELEASE):
        if not (_remote(checkup) & pressed).any():
            break
    if ok:
        return Finding("remote", True, "that button is the emergency stop")
    return Finding("remote", False, f"{setting('estop_byte', byte)}, and estop_mask = {pressed[byte]:#04x}")


def _remote(checkup: Checkup) -> AnyRecords:
    return np.array(checkup.link.port.state.fields["remote"])
