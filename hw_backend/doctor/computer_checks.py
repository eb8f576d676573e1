"""The doctor's checks of whether the computer is quick enough, and punctual."""

from collections.abc import Iterator

import numpy as np

from visloco.hw_backend.doctor.findings import Finding
from visloco.hw_backend.link.supervision import SEND_PERIOD_S
from visloco.hw_backend.priority import realtime, realtime_cure
from visloco.runtime.config import Settings
from visloco.runtime.control.step_timer import step_time_s
from visloco.runtime.daemon.pacer import Pacer
from visloco.runtime.records import CONTROL_PERIOD_S

WAKE_UPS = 1000
MAX_LATE_MS = 1.0
MAX_TICK_MS = 2.0


def check_speed(settings: Settings) -> Finding:
    tick_ms = 1000 * step_time_s(settings)
    text = f"{tick_ms:.2f} ms for a tick that solves the MPC, of the {1000 * CONTROL_PERIOD_S:g} ms period"
    if tick_ms < MAX_TICK_MS:
        return Finding("tick time", True, text)
    return Finding("tick time", False, f"{text}; use a faster computer, or its top power mode")


def check_punctuality() -> Iterator[Finding]:
    with realtime() as granted:
        pacer = Pacer(SEND_PERIOD_S)
        late_ms = 1000 * np.array([pacer.wait() for _ in range(WAKE_UPS)])
    if granted:
        text = "this command gets real-time priority; if the service does not, `visloco status` will say so"
        yield Finding("priority", True, text)
    else:
        yield Finding("priority", False, f"real-time priority is refused; {realtime_cure()}")
    p99_ms = float(np.percentile(late_ms, 99))
    text = f"{p99_ms:.2f} ms late at p99, {late_ms.max():.2f} ms at worst"
    if p99_ms < MAX_LATE_MS:
        yield Finding("wake-ups", True, text)
    else:
        advice = "stop other work, choose the `performance` CPU governor, or use a low-latency kernel"
        yield Finding("wake-ups", False, f"{text}; {advice}")
