"""From the truth to noisy readings of the IMU, the joints and the feet."""

import math
from typing import Annotated

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record, blank
from visloco.runtime.records import Sensors
from visloco.runtime.robot.model import GRAVITY_MPS2
from visloco.runtime.vectors import UP, dot, put, unrotate, vec
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.physics.engine import PHYSICS_STEP_S
from visloco.sim_backend.physics.motors import Motors
from visloco.sim_backend.physics.quaternions import Quaternion, about_z, from_wxyz, multiply
from visloco.sim_backend.truth import Truth

# These say where each sensor's channels begin in a row of noise.
ATTITUDE, GYRO, ACCEL, JOINT_SPEED, FOOT_FORCE = 0, 3, 6, 9, 21
NOISE_SIGMA = np.repeat([0.01, 0.05, 0.3, 0.1, 5.0], [3, 3, 3, 12, 4])
NOISE_ROWS = 256  # This many are drawn at a time.
BIAS_SHARE = 0.2
YAW_DRIFT_RADPS = math.radians(1) / 60
HISTORY_STEPS = 32
MAX_FOOT_LAG_S = (HISTORY_STEPS - 1) * PHYSICS_STEP_S


class SensorErrors(Record):
    """What is wrong with the sensors, besides their noise. A change takes effect with the next reading."""

    yaw_drift_radps: float
    heading_offset_rad: float  # It is added to the IMU's heading, but not to its gyroscope.
    joint_offset_rad: Annotated[Floats, 4, 3]
    foot_gain: Annotated[Floats, 4]
    foot_lag_steps: int
    stuck_force_n: Annotated[Floats, 4]  # What a stuck foot sensor reads. It is NaN for a sound one.


class History(Record):
    velocity_mps: Annotated[Floats, 3]  # At the last reading.
    foot_normal_n: Annotated[Floats, HISTORY_STEPS, 4]  # A ring, with a row for each physics step.
    newest: int


class Proprioception:
    """Each `measure` overwrites `sensors`."""

    def __init__(
        self,
        truth: Truth,
        motors: Motors,
        conditions: Conditions,
        random: np.random.Generator,
    ) -> None:
        lag_s = conditions.foot_sensor_lag_s
        if not 0 <= lag_s <= MAX_FOOT_LAG_S:
            raise ValueError(f"the foot sensors' lag must be from 0 to {MAX_FOOT_LAG_S} s, not {lag_s}")
        self.errors, self._history, self.sensors = blank(SensorErrors), blank(History), blank(Sensors)
        self._records = truth, motors, self.errors, self._history, self.sensors
        self._random, self._sigma = random, conditions.noise_scale * NOISE_SIGMA
        self._bias = self._sigma * random.uniform(-BIAS_SHARE, BIAS_SHARE, len(NOISE_SIGMA))
        self._noise_rows: list[Floats] = []
        self.errors.yaw_drift_radps = conditions.noise_scale * YAW_DRIFT_RADPS * random.choice([-1.0, 1.0])
        self.errors.joint_offset_rad = np.reshape(conditions.joint_offset_rad, (4, 3))
        self.errors.foot_gain[:], self.errors.stuck_force_n[:] = conditions.foot_sensor_gain, np.nan
        self.errors.foot_lag_steps = round(lag_s / PHYSICS_STEP_S)

    def measure(self, time_s: float, elapsed_s: float) -> None:
        """Stamp the truth with its time, and read the sensors from it."""
        if not self._noise_rows:
            noise = self._random.standard_normal((NOISE_ROWS, len(NOISE_SIGMA)))
            self._noise_rows = list(self._bias + self._sigma * noise)
        _measure(*self._records, time_s, elapsed_s, self._noise_rows.pop())

    def forget_motion(self) -> None:
        """The robot has been put down at rest, which the accelerometer must not feel as a jolt."""
        self._history.velocity_mps[:] = 0.0


@kernel
def _measure(
    truth: Truth,
    motors: Motors,
    errors: SensorErrors,
    history: History,
    sensors: Sensors,
    time_s: float,
    elapsed_s: float,
    noise: Floats,
) -> None:
    """Readings are rounded to 32 bits, as the robot's packets give them."""
    truth.time_s = sensors.time_s = time_s
    _measure_attitude(sensors, truth, errors, noise)
    _measure_motion(sensors, truth, history, elapsed_s, noise)
    _measure_joints(sensors, truth, motors, errors, noise)
    _remember_feet(history, truth, round(elapsed_s / PHYSICS_STEP_S))
    _measure_feet(sensors, history, errors, noise)


@kernel
def _measure_attitude(sensors: Sensors, truth: Truth, errors: SensorErrors, noise: Floats) -> None:
    heading_error = about_z(errors.yaw_drift_radps * truth.time_s + errors.heading_offset_rad)
    half_rad = vec(noise[ATTITUDE:]) * 0.5
    scale = 1 / math.sqrt(1 + dot(half_rad, half_rad))
    jitter = Quaternion(scale, scale * half_rad.x, scale * half_rad.y, scale * half_rad.z)
    for index, component in enumerate(multiply(multiply(heading_error, from_wxyz(truth.quaternion)), jitter)):
        sensors.quaternion[index] = np.float32(component)


@kernel
def _measure_motion(
    sensors: Sensors, truth: Truth, history: History, elapsed_s: float, noise: Floats
) -> None:
    accel_mps2 = (vec(truth.velocity_mps) - vec(history.velocity_mps)) * (1 / elapsed_s)
    put(history.velocity_mps, vec(truth.velocity_mps))
    felt_body_mps2 = unrotate(truth.rotation, accel_mps2 + UP * GRAVITY_MPS2)
    for axis in range(3):
        gyro_radps = truth.angular_velocity_body_radps[axis] + noise[GYRO + axis]
        sensors.gyro_body_radps[axis] = np.float32(gyro_radps)
        sensors.accel_body_mps2[axis] = np.float32(felt_body_mps2[axis] + noise[ACCEL + axis])


@kernel
def _measure_joints(
    sensors: Sensors, truth: Truth, motors: Motors, errors: SensorErrors, noise: Floats
) -> None:
    for leg in range(4):
        for joint in range(3):
            angle_rad = truth.joint_rad[leg, joint] + errors.joint_offset_rad[leg, joint]
            speed_radps = truth.joint_radps[leg, joint] + noise[JOINT_SPEED + 3 * leg + joint]
            sensors.joint_rad[leg, joint] = np.float32(angle_rad)
            sensors.joint_radps[leg, joint] = np.float32(speed_radps)
            sensors.joint_torque_nm[leg, joint] = np.float32(motors.torque_nm[leg, joint])
            sensors.motor_temperature_c[leg, joint] = np.float32(motors.temperature_c[leg, joint])


@kernel
def _remember_feet(history: History, truth: Truth, steps: int) -> None:
    """The forces are known only at readings, so the steps between two get a straight line."""
    for steps_left in range(steps, 0, -1):
        before_n = history.foot_normal_n[history.newest]
        history.newest = (history.newest + 1) % HISTORY_STEPS
        for leg in range(4):
            to_come_n = (truth.foot_normal_n[leg] - before_n[leg]) * (steps_left - 1) / steps_left
            history.foot_normal_n[history.newest, leg] = truth.foot_normal_n[leg] - to_come_n


@kernel
def _measure_feet(sensors: Sensors, history: History, errors: SensorErrors, noise: Floats) -> None:
    felt_n = history.foot_normal_n[(history.newest - errors.foot_lag_steps) % HISTORY_STEPS]
    for leg in range(4):
        force_n = errors.stuck_force_n[leg]
        if math.isnan(force_n):
            force_n = errors.foot_gain[leg] * felt_n[leg] + noise[FOOT_FORCE + leg]
        sensors.foot_force_n[leg] = np.float32(force_n)
