"""The Laikago as the control loop's `Robot`: pure torque at 500 Hz, and a brake that latches.

The board brakes when commands stop, but obeys the next one as if nothing had happened. By then the robot
has sagged, and a torque meant for its old pose would throw it. So after a gap only the brake is sent, until
the controller has itself asked for the brake; it then needs a new `stand` to drive again.
"""

import time
from collections.abc import Callable

import numpy as np

from visloco.hw_backend.laikago.link_report import LINK_REPORT
from visloco.hw_backend.laikago.packets import BOARD_TIMEOUT_S, BRAKE, SEND_PERIOD_S, SERVO, new_command, seal
from visloco.hw_backend.laikago.port import Port
from visloco.hw_backend.laikago.wiring import Wiring
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.daemon.pacer import Pacer
from visloco.runtime.legacy_records import AnyRecord, AnyRecords
from visloco.runtime.records import CONTROL_PERIOD_S

GAP_S = BOARD_TIMEOUT_S - SEND_PERIOD_S  # the board may see a slightly longer gap than we do
REPEAT_S = 0.010
REOPEN_PERIOD_S = 1.0
REPORT_PERIOD_S = 0.1


class Link:
    def __init__(self, settings: Laikago, publish: Callable[[AnyRecord], None] = lambda report: None) -> None:
        self._publish, self._published_s = publish, 0.0
        self._wiring = Wiring(settings)
        self._brake, self._torque = new_command(BRAKE), new_command(SERVO)
        self.port = Port(settings)
        self._pacer = Pacer(CONTROL_PERIOD_S)
        self._latched = True
        self._driving = False  # what the controller last asked for
        self._obeyed = False  # the motors have reported their servo mode since it began to
        self._tick_s = self._asked_s = self._sent_s = self._opened_s = time.monotonic()

    def wait(self) -> float:
        if self._tick_s - self._published_s >= REPORT_PERIOD_S:
            self._report()
        halfway_s = self._tick_s + SEND_PERIOD_S - time.monotonic()
        if halfway_s > 0:
            time.sleep(halfway_s)
            if time.monotonic() - self._asked_s < REPEAT_S:
                self._send()
        late_s = self._pacer.wait()
        self._tick_s = time.monotonic()
        return late_s

    def read(self, sensors: AnyRecord) -> None:
        port, now_s = self.port, time.monotonic()
        if now_s - self._sent_s >= GAP_S:
            self._latch("send_gaps")
        if port.drain():
            braked = self._wiring.decode(port.state, sensors)
            sensors["time_s"] = port.state_s
            if braked and self._obeyed:  # our commands were lost on the way
                self._latch("board_brakes")
            self._obeyed = self._driving and not braked
        if now_s - port.state_s >= GAP_S:
            self._latch("state_gaps")
        if now_s - max(port.state_s, self._opened_s) > REOPEN_PERIOD_S:
            port.reopen()
            self._opened_s = now_s
        sensors["brake_latched"] = self._latched and self._driving

    def drive(self, state: AnyRecord) -> None:
        self._driving, self._asked_s = True, time.monotonic()
        if not self._wiring.encode(state, self._torque):
            self._latch("bad_torques")
        self._send()
        self._wiring.zero_feet(state)

    def brake(self) -> None:
        self._driving, self._obeyed, self._asked_s = False, False, time.monotonic()
        self._send()
        self._latched = False

    def light(self, colours: AnyRecords) -> None:
        """Set the red, green and blue of each foot."""
        for packet in (self._brake, self._torque):
            packet.fields["led"] = colours
            seal(packet.words)

    def problem(self) -> str | None:
        return self.port.problem()

    def close(self) -> None:
        for _ in range(3):  # one may be lost
            self.brake()
        self.port.close()

    def _send(self) -> None:
        if time.monotonic() - self._sent_s >= GAP_S:
            self._latch("send_gaps")
        driving = self._driving and not self._latched
        if not self.port.send(self._torque if driving else self._brake):
            return
        now_s = time.monotonic()
        if driving and now_s - self._sent_s >= GAP_S:  # we were held up between the check and the send
            self._latch("send_gaps")
            self.port.send(self._brake)
        self._sent_s = now_s

    def _latch(self, cause: str) -> None:
        self.port.counters[cause] += self._driving and not self._latched
        self._latched = True

    def _report(self) -> None:
        port, self._published_s = self.port, self._tick_s
        report = (*port.counters.values(), port.emulated(), (port.problem() or "").encode())
        self._publish(np.array([report], LINK_REPORT)[0])
