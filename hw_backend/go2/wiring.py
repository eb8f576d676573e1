"""Converts between a Go2's packets and our records. Its axes, signs and units are the same as ours."""

import math

from visloco.hw_backend.go2.feet import Foot, sense_feet, zero_feet
from visloco.hw_backend.go2.packets import COMMAND_TIMEOUT_FLAG, LowCommand, LowState, button_mask
from visloco.hw_backend.link.datagram import Packet, seal
from visloco.runtime.config.go2 import Go2
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Records, blank, blanks
from visloco.runtime.records import Sensors, State
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import clamp

# While driving, each motor damps any change from the speed that the controller last read. So this much of
# the controller's own damping acts at once, and not after the link's delay, which could shake a knee.
DRIVING_DAMPING_NMSPRAD = 0.5
LEAST_BATTERY_PERCENT = 1  # To the controller, zero means that the robot reports no battery.


class Wiring:
    """Building one compiles the kernels, so that no tick has to."""

    def __init__(self, settings: Go2, robot: Robot) -> None:
        self._robot, self._estop_mask = robot, button_mask(settings.estop_button)
        self.feet, self._reading = blanks(Foot, 4), Packet(LowState).fields
        self.decode(self._reading, blank(Sensors), 1.0)
        self.encode(blank(State), Packet(LowCommand))
        self.feet = blanks(Foot, 4)
        self.feet["scale"] = settings.foot_force_scale or 0.0

    def decode(self, reading: LowState, sensors: Sensors, step_s: float) -> bool:
        """Fill `sensors` but for its time, and say whether the robot flags a timeout of our commands."""
        self._reading = reading
        return _decode(reading, self.feet, sensors, step_s, self._estop_mask, self._robot)

    def encode(self, state: State, command: Packet[LowCommand]) -> bool:
        """Put the torques in the command and seal it. Return False if one of them is not finite."""
        finite = _encode(state, self._reading, self.feet, command.fields, self._robot)
        seal(command.words)
        return finite


@kernel
def _decode(
    reading: LowState, feet: Records[Foot], sensors: Sensors, step_s: float, estop_mask: int, robot: Robot
) -> bool:
    for axis in range(3):
        sensors.gyro_body_radps[axis] = reading.imu.gyroscope[axis]
        sensors.accel_body_mps2[axis] = reading.imu.accelerometer[axis]
    for index in range(4):
        sensors.quaternion[index] = reading.imu.quaternion[index]
        feet[index].counts = reading.foot_counts[index]
    _decode_motors(reading, sensors)
    _decode_battery(reading, sensors)
    sense_feet(feet, sensors, step_s, robot)
    sensors.estop = (reading.remote.buttons & estop_mask) != 0
    return (reading.bit_flag & COMMAND_TIMEOUT_FLAG) != 0


@kernel
def _decode_motors(reading: LowState, sensors: Sensors) -> None:
    for leg in range(4):
        for joint in range(3):
            motor = reading.motors[3 * leg + joint]
            sensors.joint_rad[leg, joint], sensors.joint_radps[leg, joint] = motor.q, motor.dq
            sensors.joint_torque_nm[leg, joint] = motor.tau_est
            sensors.motor_temperature_c[leg, joint] = motor.temperature
            sensors.motor_fault[leg, joint] = motor.fault_bits


@kernel
def _decode_battery(reading: LowState, sensors: Sensors) -> None:
    sensors.battery_v, sensors.battery_a = reading.power_v, reading.power_a
    sensors.battery_percent = reading.battery.percent
    if reading.battery.percent == 0 and reading.battery.cells_mv[0] > 0:
        sensors.battery_percent = LEAST_BATTERY_PERCENT


@kernel
def _encode(state: State, reading: LowState, feet: Records[Foot], command: LowCommand, robot: Robot) -> bool:
    zero_feet(feet, state)
    for leg in range(4):
        for joint in range(3):
            torque_nm, limit_nm = state.torque_nm[leg, joint], robot.torque_limit_nm[joint]
            if not math.isfinite(torque_nm):
                return False
            motor = command.motors[3 * leg + joint]
            motor.tau = clamp(torque_nm, -limit_nm, limit_nm)
            # The controller rides out a reading that is not plausible, so the motors must not get it either.
            speed_radps = reading.motors[3 * leg + joint].dq
            if abs(speed_radps) < 2 * robot.speed_limit_radps[joint]:
                motor.dq = speed_radps
    return True
