"""The Go2 as the control loop's `RobotLink`. Its brake is the motors' own damping."""

import time

import numpy as np

from visloco.hw_backend.go2 import feet
from visloco.hw_backend.go2.heartbeat import SILENCE_S, Duty, Heartbeat
from visloco.hw_backend.go2.packets import (
    COMMAND_CDR,
    DAMPING_CDR,
    DAMPING_NMSPRAD,
    JOINT_SLOTS,
    new_command,
    remote_is_heard,
)
from visloco.hw_backend.go2.port import Port
from visloco.hw_backend.go2.wiring import DRIVING_DAMPING_NMSPRAD, Wiring
from visloco.hw_backend.link.datagram import seal
from visloco.hw_backend.link.report import Details
from visloco.hw_backend.link.supervision import CLOSING_BRAKES, Publish, SupervisedLink
from visloco.hw_backend.priority import realtime_cure
from visloco.runtime.config.go2 import Go2
from visloco.runtime.record_types import Flags
from visloco.runtime.records import CONTROL_PERIOD_S, JOINTS, LEGS, Sensors, State
from visloco.runtime.robot.model import Robot

STATE_GAP_S = 0.028
SEND_GAP_S = SILENCE_S - CONTROL_PERIOD_S  # We latch before the watchdog, so no torque follows its damping.
EMULATOR_IDENTITY = "the emulated Go2"
NO_WATCHDOG = (
    "the watchdog does not answer; run `sudo systemctl start visloco-watchdog`, or `visloco watchdog` "
    "with these settings. It serves one program at a time, of its own user or root"
)


class Go2Link(SupervisedLink):
    """`priority` is that of DDS's threads. If it is given, the watchdog must run in real time too."""

    port: Port

    def __init__(
        self, settings: Go2, robot: Robot, publish: Publish | None = None, priority: int | None = None
    ) -> None:
        self.wiring, self.heartbeat = Wiring(settings, robot), Heartbeat(settings)
        self._needs_realtime, self._simulated = priority is not None, settings.simulated
        self._torque = new_command(DRIVING_DAMPING_NMSPRAD)
        self._torque_cdr = self._damping_cdr = DAMPING_CDR
        self._dampings_owed = 0
        self._answering = False  # A reading has been taken, and no command has answered it yet.
        super().__init__(Port(settings, priority), SEND_GAP_S, STATE_GAP_S, publish)

    def read(self, sensors: Sensors) -> None:
        self.heartbeat.take_answers()
        if self.heartbeat.tripped:
            self._latch("watchdog_trips")
        super().read(sensors)
        now_s, session = time.monotonic(), self.port.session
        sensors.other_controller = session is not None and session.others.present(now_s)
        sensors.unguarded = self.heartbeat.tripped or not self.heartbeat.alive(now_s)
        self._answering = True

    def drive(self, state: State) -> None:
        self.heartbeat.beat(Duty.DAMP_AND_LATCH)
        self._answering = False
        super().drive(state)

    def brake(self) -> None:
        """A brake that answers no reading means that control is giving up, so the watchdog stays armed."""
        super().brake()
        if self._answering:
            self.heartbeat.beat(Duty.DAMP if self.port.may_send(time.monotonic()) else Duty.NOTHING)
        self._answering = False

    def reset(self) -> None:
        self.heartbeat.reset()
        self._report()  # A `stand` may follow at once.

    def light(self, colours: Flags) -> None:
        """A Go2's feet have no lights. The emulator reads the doctor's prompts from them all the same."""
        if self.port.emulated():
            damping = new_command(DAMPING_NMSPRAD)
            damping.fields.led = self._torque.fields.led = colours
            seal(damping.words)
            self._damping_cdr = COMMAND_CDR.pack(damping.data)

    def blocker(self) -> str | None:
        session = self.port.session
        return (session.others.blocker(time.monotonic()) if session else None) or self.watchdog_blocker()

    def watchdog_blocker(self) -> str | None:
        if not self.heartbeat.alive(time.monotonic()):
            return NO_WATCHDOG
        if self._needs_realtime and not self.heartbeat.realtime:
            return f"the watchdog was refused real-time priority; {realtime_cure()}"
        if self.heartbeat.tripped:
            return "control fell silent, so the watchdog damped the motors; run `visloco reset`"
        return None

    def identity(self) -> str:
        if self._simulated:
            return EMULATOR_IDENTITY
        return "the Go2 with the serial number {:08x}{:08x}".format(
            *self.port.states.newest.fields.sn.tolist()
        )

    def details(self) -> Details:
        if not self.port.counters["states"]:
            return {}
        state = self.port.states.newest.fields
        motors = state.motors[JOINT_SLOTS]
        faults = {
            f"{LEGS[slot // 3]}_{JOINTS[slot % 3]}_fault": hex(bits)
            for slot, bits in enumerate(motors["fault_bits"].tolist())
            if bits
        }
        volts, amperes = round(float(state.power_v), 1), round(float(state.power_a), 1)
        return {
            "battery": {"percent": int(state.battery.percent), "volts": volts, "amperes": amperes},
            "motors": {"hottest_c": int(motors["temperature"].max()), **faults},
            "remote": {"heard": remote_is_heard(state)},
            "feet": self._feet_details(),
        }

    def close(self) -> None:
        for _ in range(CLOSING_BRAKES):
            self.brake()
        self.heartbeat.close()  # The watchdog acts on this, and closing DDS takes a while.
        self.port.close()

    def _feet_details(self) -> dict[str, object]:
        table = self.wiring.feet
        details: dict[str, object] = {
            "contact_from": ["sensor" if trusted else "joints" for trusted in table["trusted"]],
            "mean_force_n": np.round(table["mean_force_n"], 1).tolist(),
        }
        if table["airborne_ticks"].min() >= feet.ZEROED_TICKS:
            details["mean_counts"] = np.round(table["mean_counts"] - table["zero_counts"], 1).tolist()
        return details

    def _decode(self, sensors: Sensors) -> bool:
        return self.wiring.decode(self.port.states.newest.fields, sensors, self.port.states.step_s)

    def _encode(self, state: State) -> bool:
        finite = self.wiring.encode(state, self._torque)
        self._torque_cdr = COMMAND_CDR.pack(self._torque.data)
        return finite

    def _transmit(self, driving: bool) -> bool:
        """Before we give way to another controller, a few dampings replace our last torque."""
        may_send = self.port.may_send(time.monotonic())
        if driving and may_send:
            self._dampings_owed = CLOSING_BRAKES
            return self.port.send(self._torque_cdr)
        if not (may_send or self._dampings_owed):
            return False
        self._dampings_owed = max(self._dampings_owed - 1, 0)
        return self.port.send(self._damping_cdr)
