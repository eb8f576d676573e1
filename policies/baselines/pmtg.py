"""The end-to-end baseline: a policy modulates a trajectory generator (Iscen et al., 2018), with no MPC.

Lengths and gains are stated for the Laikago, and scale with the robot.
"""

import math
from pathlib import Path
from typing import Annotated

import numpy as np

from visloco.runtime.config import Settings
from visloco.runtime.control.controller import Controller
from visloco.runtime.jit import kernel
from visloco.runtime.policy.contract import (
    AIRBORNE,
    ANGULAR_VELOCITY,
    CONTACT,
    FEET,
    LAST_FOOTHOLD,
    PHASE,
    STATE_SIZE,
    TRUNK_POSE,
    VELOCITY,
)
from visloco.runtime.policy.network import open_session
from visloco.runtime.record_types import Floats, Record, Records, blank
from visloco.runtime.records import CONTROL_PERIOD_S, Action, Command, Image, Mode, Sensors, State, Verb
from visloco.runtime.robot.kinematics import foot_position, jacobian, joint_angles
from visloco.runtime.robot.model import SIDE, Robot
from visloco.runtime.vectors import ZERO, Vec, clamp, cross, euler_angles, put, vec

# The policy gives a residual for each joint, and then moves the generator's four parameters.
JOINT_RESIDUALS, MODULATION_SIZE = 12, 16
FREQUENCY_HZ, STRIDE_M, LIFT_M, HEIGHT_M = range(4)
NOMINAL = np.array([2.3, 0.17, 0.08, 0.33])  # These trot on level ground at about the benchmark's speed.
SPAN = np.array([1.0, 0.15, 0.15, 0.06])
RESIDUAL_RAD = 0.3

SWING_SHARE, EASE_IN_S = 0.4, 0.5
HALF_WIDTH_M, FEET_BACK_M = 0.13, 0.048
LOADED_N = 20.0
TROT_PHASE = np.array([0.4, 0.9, 0.9, 0.4])
# These gains are near the most that the delay allows.
STIFFNESS, DAMPING = np.array([200.0, 200.0, 130.0]), np.array([3.5, 3.5, 1.4])


class Generator(Record):
    modulation: Annotated[Floats, MODULATION_SIZE]
    cycles: float
    walked_s: float


@kernel
def _phase(generator: Generator, leg: int) -> float:
    return float((generator.cycles + TROT_PHASE[leg]) % 1)


@kernel
def _parameter(generator: Generator, index: int) -> float:
    return float(NOMINAL[index] + SPAN[index] * generator.modulation[JOINT_RESIDUALS + index])


@kernel
def _foot_body_m(robot: Robot, generator: Generator, leg: int) -> Vec:
    phase, eased = _phase(generator, leg), min(generator.walked_s / EASE_IN_S, 1.0)
    along, up = 0.5 - (phase - SWING_SHARE) / (1 - SWING_SHARE), 0.0
    if phase < SWING_SHARE:
        angle_rad = math.pi * phase / SWING_SHARE
        along, up = -0.5 * math.cos(angle_rad), math.sin(angle_rad) ** 2
    scale = robot.length_scale
    return Vec(
        robot.hip_body_m[leg, 0]
        - FEET_BACK_M * scale
        + eased * along * _parameter(generator, STRIDE_M) * scale,
        SIDE[leg] * HALF_WIDTH_M * robot.width_scale,
        (eased * up * _parameter(generator, LIFT_M) - _parameter(generator, HEIGHT_M)) * scale,
    )


@kernel
def _drive(torque_nm: Floats, robot: Robot, generator: Generator, sensors: Sensors) -> None:
    generator.cycles += _parameter(generator, FREQUENCY_HZ) * CONTROL_PERIOD_S / robot.time_scale
    generator.walked_s += CONTROL_PERIOD_S
    for leg in range(4):
        target_rad = joint_angles(robot, leg, _foot_body_m(robot, generator, leg))
        for joint in range(3):
            wanted_rad = target_rad[joint] + RESIDUAL_RAD * generator.modulation[3 * leg + joint]
            spring_nm = STIFFNESS[joint] * (wanted_rad - sensors.joint_rad[leg, joint])
            damper_nm = DAMPING[joint] * robot.time_scale * sensors.joint_radps[leg, joint]
            limit_nm = robot.torque_limit_nm[joint]
            torque_nm[leg, joint] = clamp(robot.torque_scale * (spring_nm - damper_nm), -limit_nm, limit_nm)


@kernel
def _observe(state: Floats, robot: Robot, generator: Generator, sensors: Sensors) -> None:
    """Fill the contract's `state`. The height and the velocity come from the loaded legs."""
    spin, height_m, velocity, loaded = vec(sensors.gyro_body_radps), 0.0, ZERO, 0
    for leg in range(4):
        q, dq = vec(sensors.joint_rad[leg]), sensors.joint_radps[leg]
        foot, columns = foot_position(robot, leg, q), jacobian(robot, leg, q)
        contact, phase = sensors.foot_force_n[leg] > LOADED_N * robot.weight_scale, _phase(generator, leg)
        if contact:
            foot_mps = columns[0] * dq[0] + columns[1] * dq[1] + columns[2] * dq[2] + cross(spin, foot)
            height_m, velocity, loaded = height_m - foot.z, velocity - foot_mps, loaded + 1
        put(state[FEET + 3 * leg :], foot * (1 / robot.length_scale))
        state[CONTACT + leg], state[PHASE + leg], state[AIRBORNE + leg] = contact, phase, phase < SWING_SHARE
    if loaded:
        state[TRUNK_POSE] = height_m / loaded / robot.length_scale
        put(state[VELOCITY:], velocity * (1 / loaded / robot.length_scale))
    state[TRUNK_POSE + 1], state[TRUNK_POSE + 2], _ = euler_angles(sensors.quaternion)
    put(state[ANGULAR_VELOCITY:], spin)
    for index in range(MODULATION_SIZE):  # The last modulation takes the place of the last decision.
        state[LAST_FOOTHOLD + index] = generator.modulation[index]


class JointController(Controller):
    """It stands up as usual. Once it walks, joint PD follows the generator, and nothing else runs."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.robot, self.generator = self.memory.robot, blank(Generator)
        self.sensors: Sensors | None = None
        self._walking = blank(State)
        self._walking.mode = Mode.WALKING

    def step(self, sensors: Sensors, action: Action, command: Command) -> State:
        if command.verb != Verb.WALK:
            return super().step(sensors, action, command)
        self.sensors = sensors
        _drive(self._walking.torque_nm, self.robot, self.generator, sensors)
        return self._walking


class JointPilot:
    """Runs an exported `Pmtg` network, and hands its modulation to the controller."""

    def __init__(self, controller: JointController, model: bytes, path: Path) -> None:
        self._controller, self._session = controller, open_session(model, path)
        self._state, self._no_action = np.zeros(STATE_SIZE), blank(Action)

    def step(self, states: Records[State], images: Records[Image]) -> Action:
        controller = self._controller
        if controller.sensors is not None:
            _observe(self._state, controller.robot, controller.generator, controller.sensors)
            depth = np.ascontiguousarray(images["depth_m"])
            inputs = {"depth": depth[None], "state": self._state[None].astype(np.float32)}
            controller.generator.modulation = self._session.run(None, inputs)[0][0]
        return self._no_action
