"""What passes between the simulator's process and the daemon: its cable and its camera leads."""

import time
from typing import Annotated, Any

from visloco.runtime.bus.rings import MAX_FRAME_BYTES, unpack_frame
from visloco.runtime.bus.shared import Shared
from visloco.runtime.legacy_records import CAMERAS, AnyRecord, blank
from visloco.runtime.pinhole import DepthFrame
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.records import Sensors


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
    count: int


READING, RESPONSE, TOUCHDOWN, FRAMES_TAKEN = (
    kind.layout for kind in (Reading, Response, Touchdown, FramesTaken)
)
WAIT_S = 0.1


class Link:
    def __init__(self, shared: Shared) -> None:
        self.readings = shared.ring("sim-readings", Reading, 4)
        self.responses = shared.ring("sim-responses", Response, 4)
        self.frames = [shared.byte_ring(f"sim-frames-{name}", MAX_FRAME_BYTES, 4) for name in CAMERAS]
        self.frames_taken = shared.ring("sim-frames-taken", FramesTaken, 4)
        self.touchdowns = shared.ring("sim-touchdowns", Touchdown, 1 << 16)  # two hours of trotting
        self.verdicts = shared.byte_ring("sim-verdicts", 1024, 4)  # wire format
        self.control_bell = shared.wakeup("sim-wake-control")
        self.camera_bell = shared.wakeup("sim-wake-camera")
        self.simulator_bell = shared.wakeup("sim-wake-simulator")


class SimRobot:
    """Control ticks whenever the simulator has a new reading."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._reading: Any = None
        self._response = blank(RESPONSE)
        self.brake()  # the answer to no reading, which sets the simulator going

    def wait(self) -> float | None:
        # Answering only now keeps the simulator still while control, in lockstep, waits for the policy.
        self._send()
        self._link.control_bell.wait(WAIT_S)
        reading = self._link.readings.newest()
        if reading is None or reading["number"] == self._response["number"]:
            return None
        self._reading, self._response["number"] = reading, reading["number"]
        return max(time.monotonic() - float(reading["due_monotonic_s"]), 0.0)

    def read(self, sensors: AnyRecord) -> None:
        sensors.base[0] = self._reading["sensors"]

    def drive(self, state: AnyRecord) -> None:
        self._response["brake"], self._response["torque_nm"] = False, state["torque_nm"]

    def brake(self) -> None:
        self._response["brake"] = True

    def problem(self) -> str | None:
        return None

    def close(self) -> None:
        self._send()

    def _send(self) -> None:
        self._link.responses.put(self._response)
        self._link.simulator_bell.notify()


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
