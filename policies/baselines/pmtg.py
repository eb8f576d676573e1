"""The end-to-end baseline: a policy modulates a trajectory generator (Iscen et al., 2018), with no MPC."""

import math
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from visloco.runtime.config import Settings
from visloco.runtime.control.controller import Controller
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import ACTION, STATE, AnyRecord, AnyRecords, blank, floats, layout
from visloco.runtime.policy.contract import Observation
from visloco.runtime.policy.network import open_session
from visloco.runtime.policy.stage import Decider
from visloco.runtime.records import CONTROL_PERIOD_S, Mode, Verb
from visloco.runtime.robot.laikago import FORE, HIP_X_M, SIDE, TORQUE_LIMIT_NM
from visloco.runtime.robot.legacy_kinematics import jacobian, joint_angles, leg_points
from visloco.runtime.vectors import ZERO, Vec, clamp, cross, put, vec

# The generator's frequency (Hz), stride (m), lift (m) and height (m), and how far the policy can move each.
# Left alone, it trots on level ground at about the benchmark's speed.
NOMINAL, SPAN = np.array([2.3, 0.17, 0.08, 0.33]), np.array([1.0, 0.15, 0.15, 0.06])
RESIDUAL_RAD = 0.3
SWING_SHARE, HALF_WIDTH_M, FEET_BACK_M, EASE_IN_S, LOADED_N = 0.4, 0.13, 0.048, 0.5, 20.0
TROT_PHASE = np.array([0.4, 0.9, 0.9, 0.4])
# Near the most that the delay allows.
STIFFNESS, DAMPING = np.array([200.0, 200.0, 130.0]), np.array([3.5, 3.5, 1.4])

GENERATOR = layout(modulation=floats(16), cycles=float, walked_s=float)


@kernel
def _phase(generator: AnyRecord, leg: int) -> float:
    return float((generator.cycles + TROT_PHASE[leg]) % 1)


@kernel
def _setting(generator: AnyRecord, index: int) -> float:
    return float(NOMINAL[index] + SPAN[index] * generator.modulation[12 + index])


@kernel
def _foot_body_m(generator: AnyRecord, leg: int) -> Vec:
    phase, eased = _phase(generator, leg), min(generator.walked_s / EASE_IN_S, 1.0)
    along, up = 0.5 - (phase - SWING_SHARE) / (1 - SWING_SHARE), 0.0
    if phase < SWING_SHARE:
        angle_rad = math.pi * phase / SWING_SHARE
        along, up = -0.5 * math.cos(angle_rad), math.sin(angle_rad) ** 2
    return Vec(
        FORE[leg] * HIP_X_M - FEET_BACK_M + eased * along * _setting(generator, 1),
        SIDE[leg] * HALF_WIDTH_M,
        eased * up * _setting(generator, 2) - _setting(generator, 3),
    )


@kernel
def _drive(state: AnyRecord, generator: AnyRecord, sensors: AnyRecord) -> None:
    generator.cycles += _setting(generator, 0) * CONTROL_PERIOD_S
    generator.walked_s += CONTROL_PERIOD_S
    for leg in range(4):
        target_rad = joint_angles(leg, _foot_body_m(generator, leg))
        for joint in range(3):
            wanted_rad = target_rad[joint] + RESIDUAL_RAD * generator.modulation[3 * leg + joint]
            torque_nm = (
                STIFFNESS[joint] * (wanted_rad - sensors.joint_rad[leg, joint])
                - DAMPING[joint] * sensors.joint_radps[leg, joint]
            )
            state.torque_nm[leg, joint] = clamp(torque_nm, -TORQUE_LIMIT_NM[joint], TORQUE_LIMIT_NM[joint])


@kernel
def _observe(out: AnyRecords, generator: AnyRecord, sensors: AnyRecord) -> None:
    """The contract's `state`, less roll and pitch. Height and velocity come from the loaded legs."""
    spin, height_m, velocity, loaded = vec(sensors.gyro_body_radps), 0.0, ZERO, 0
    for leg in range(4):
        q, dq = vec(sensors.joint_rad[leg]), sensors.joint_radps[leg]
        foot, columns = leg_points(leg, q)[2], jacobian(leg, q)
        contact, phase = sensors.foot_force_n[leg] > LOADED_N, _phase(generator, leg)
        if contact:
            foot_mps = columns[0] * dq[0] + columns[1] * dq[1] + columns[2] * dq[2] + cross(spin, foot)
            height_m, velocity, loaded = height_m - foot.z, velocity - foot_mps, loaded + 1
        put(out[9 + 3 * leg :], foot)
        out[21 + leg], out[25 + leg], out[29 + leg] = contact, phase, phase < SWING_SHARE
    if loaded:
        out[0] = height_m / loaded
        put(out[3:], velocity * (1 / loaded))
    put(out[6:], spin)
    for i in range(16):
        out[33 + i] = generator.modulation[i]


class Modulator:
    """Runs an exported `Pmtg` network."""

    scored = False

    def __init__(self, model: bytes, path: Path) -> None:
        self._session = open_session(model, path)

    def decide(self, observation: AnyRecord, decision: AnyRecord) -> None:
        inputs = {name: observation[name][None] for name in ("depth", "state")}
        decision["modulation"] = self._session.run(None, inputs)[0][0]


class JointController(Controller):
    """Stands up as usual. From the command to walk, joint PD follows the generator, and nothing else runs."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.generator, self.sensors = blank(GENERATOR), None
        self._walking = blank(STATE)
        self._walking["mode"] = Mode.WALKING

    def step(self, sensors: AnyRecord, action: AnyRecord, command: AnyRecord) -> AnyRecord:
        if command["verb"] != Verb.WALK:
            return super().step(sensors, action, command)
        self.sensors = sensors
        _drive(self._walking, self.generator, sensors)
        return self._walking


class JointPilot:
    def __init__(self, controller: JointController, network: Decider) -> None:
        self._controller, self._network = controller, network
        self._observation, self._no_action = blank(Observation.layout), blank(ACTION)

    def step(self, states: AnyRecords, images: AnyRecords) -> AnyRecord:
        generator, sensors = self._controller.generator, self._controller.sensors
        if sensors is not None:
            state, self._observation["depth"] = self._observation["state"], images["depth_m"]
            _observe(state, generator, sensors)
            state[1:3] = Rotation.from_quat(np.roll(sensors["quaternion"], -1)).as_euler("xyz")[:2]
            self._network.decide(self._observation, generator)
        return self._no_action
