"""What passes between the simulator's process and the daemon, in place of a robot's cables."""

import time
from typing import Annotated

from visloco.runtime.bus.rings import MAX_FRAME_BYTES, unpack_frame
from visloco.runtime.bus.shared import Shared
from visloco.runtime.daemon.command_arbiter import scripted_commands
from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.record_types import Floats, Record, blank
from visloco.runtime.records import MAX_CAMERAS, Sensors, State

WAIT_S = 0.1
MAX_TOUCHDOWNS = 1 << 16  # That is two hours of trotting.
MAX_ACCOUNT_BYTES = 16 << 20


class Reading(Record):
    number: int
    due_monotonic_s: float
    sensors: Sensors


class Response(Record):
    number: int  # Of the reading that it answers.
    brake: bool
    torque_nm: Annotated[Floats, 4, 3]


class Touchdown(Record):
    time_s: float
    leg: int
    x_m: float
    y_m: float
    z_m: float


class FramesTaken(Record):
    total: int  # Over all cameras.


class Link:
    def __init__(self, shared: Shared) -> None:
        self.readings = shared.ring("sim-readings", Reading, 4)
        self.commands = scripted_commands(shared)
        self.responses = shared.ring("sim-responses", Response, 4)
        self.frames = [
            shared.byte_ring(f"sim-frames-{camera}", MAX_FRAME_BYTES, 4) for camera in range(MAX_CAMERAS)
        ]
        self.frames_taken = shared.ring("sim-frames-taken", FramesTaken, 4)
        self.touchdowns = shared.ring("sim-touchdowns", Touchdown, MAX_TOUCHDOWNS)
        self.verdicts = shared.byte_ring("sim-verdicts", 1024, 4)  # For the status, in the wire format.
        self.accounts = shared.byte_ring("sim-accounts", MAX_ACCOUNT_BYTES, 1)  # For the report, as JSON.
        self.wake_control = shared.wakeup("sim-wake-control")
        self.wake_camera = shared.wakeup("sim-wake-camera")
        self.wake_simulator = shared.wakeup("sim-wake-simulator")


class SimRobot:
    """Control ticks whenever the simulator has a new reading."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._reading, self._response = blank(Reading), blank(Response)
        self.brake()  # This first response answers no reading, and sets the simulator going.

    def wait(self) -> float | None:
        # Answering only now keeps the simulator still while control, in lockstep, waits for the policy.
        self._send()
        self._link.wake_control.wait(WAIT_S)
        reading = self._link.readings.newest()
        if reading is None or reading.number == self._response.number:
            return None
        self._reading, self._response.number = reading, reading.number
        return max(time.monotonic() - float(reading.due_monotonic_s), 0.0)

    def read(self, sensors: Sensors) -> None:
        sensors.base[0] = self._reading.sensors  # type: ignore[attr-defined]

    def drive(self, state: State) -> None:
        self._response.brake, self._response.torque_nm = False, state.torque_nm

    def brake(self) -> None:
        self._response.brake = True

    def reset(self) -> None:
        pass

    def problem(self) -> str | None:
        return None

    def close(self) -> None:
        self._send()

    def _send(self) -> None:
        self._link.responses.put(self._response)
        self._link.wake_simulator.notify()


class SimDepthCamera:
    def __init__(self, link: Link, index: int) -> None:
        self._frames = link.frames[index]
        self.taken = 0

    def read(self) -> DepthFrame | None:
        count = self._frames.count
        entry = self._frames.read(count - 1) if count > self.taken else None
        if entry is None:
            return None
        self.taken = count
        return unpack_frame(entry)

    def problem(self) -> str | None:
        return None

    def close(self) -> None:
        pass
