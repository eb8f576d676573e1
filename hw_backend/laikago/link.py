"""The Laikago as the control loop's `RobotLink`. It is driven by torque alone."""

from visloco.hw_backend.laikago.packets import BOARD_TIMEOUT_S, BRAKE, SERVO, new_command
from visloco.hw_backend.laikago.port import Port
from visloco.hw_backend.laikago.wiring import Wiring
from visloco.hw_backend.link.datagram import seal
from visloco.hw_backend.link.supervision import SEND_PERIOD_S, Publish, SupervisedLink
from visloco.runtime.config.laikago import Laikago
from visloco.runtime.record_types import Flags
from visloco.runtime.records import Sensors, State
from visloco.runtime.robot.model import Robot

# The board brakes when commands stop, but obeys the next one as if nothing had happened. So we must latch
# first, and the board may see a slightly longer gap than we do.
GAP_S = BOARD_TIMEOUT_S - SEND_PERIOD_S


class LaikagoLink(SupervisedLink):
    port: Port

    def __init__(self, settings: Laikago, robot: Robot, publish: Publish | None = None) -> None:
        self._wiring = Wiring(settings, robot)
        self._brake, self._torque = new_command(BRAKE), new_command(SERVO)
        super().__init__(Port(settings), GAP_S, GAP_S, publish)

    def drive(self, state: State) -> None:
        super().drive(state)
        self._wiring.zero_feet(state)

    def light(self, colours: Flags) -> None:
        for packet in (self._brake, self._torque):
            packet.fields.led = colours
            seal(packet.words)

    def _decode(self, sensors: Sensors) -> bool:
        return self._wiring.decode(self.port.state, sensors)

    def _encode(self, state: State) -> bool:
        return self._wiring.encode(state, self._torque)

    def _transmit(self, driving: bool) -> bool:
        return self.port.send(self._torque if driving else self._brake)
