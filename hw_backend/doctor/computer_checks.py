"""The doctor's checks of the computer: whether it is quick enough, and punctual."""

import time
from collections.abc import Iterator

import numpy as np

from visloco.hw_backend.doctor.checkup import Finding
from visloco.hw_backend.laikago.packets import SEND_PERIOD_S
from visloco.hw_backend.priority import realtime
from visloco.runtime.config import Settings
from visloco.runtime.control.controller import Controller
from visloco.runtime.daemon.pacer import Pacer
from visloco.runtime.policy.network import load_policy
from visloco.runtime.policy.stage import PolicyStage
from visloco.runtime.records import CONTROL_PERIOD_S
from visloco.sim_backend.evaluation.episode import Episode
from visloco.sim_backend.terrain.generators import make_course

WAKE_UPS = 1000
MAX_LATE_MS = 1.0
WALK_S = 3.0
MAX_TICK_MS = 2.0


def check_speed(settings: Settings) -> Finding:
    """Times a second controller on the inputs of a simulated walk, so that the physics is left out."""
    pilot, controller = PolicyStage(settings, load_policy("stock", settings)), Controller(settings)
    ticks_ms = []
    with Episode(make_course("flat", 0), 0, settings, pilot) as episode:
        while episode.judge.walked_s < WALK_S:
            start_s = time.thread_time()
            controller.step(episode.world.sensors, episode.action, episode.command)
            ticks_ms.append(1000 * (time.thread_time() - start_s))
            if outcome := episode.tick():
                return Finding("tick time", False, f"a simulated walk ended in {outcome}; check the settings")
    p99_ms = np.percentile(ticks_ms, 99)
    text = f"{p99_ms:.2f} ms at p99, of the {1000 * CONTROL_PERIOD_S:g} ms period"
    ok = bool(p99_ms < MAX_TICK_MS)
    return Finding("tick time", ok, text if ok else f"{text}; use a faster computer, or its top power mode")


def check_punctuality() -> Iterator[Finding]:
    with realtime() as granted:
        pacer = Pacer(SEND_PERIOD_S)
        late_ms = 1000 * np.array([pacer.wait() for _ in range(WAKE_UPS)])
    advice = (
        "not allowed to this user; the service has it, so use sudo here, or allow rtprio 60 in limits.conf"
    )
    yield Finding("priority", granted, "real-time priority is allowed" if granted else advice)
    p99_ms = np.percentile(late_ms, 99)
    text = f"{p99_ms:.2f} ms late at p99, {late_ms.max():.2f} ms at worst"
    advice = "; stop other work, choose the `performance` CPU governor, or use a low-latency kernel"
    yield Finding("wake-ups", p99_ms < MAX_LATE_MS, text + ("" if p99_ms < MAX_LATE_MS else advice))
