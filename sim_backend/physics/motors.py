"""The twelve motors: their delay, lag, strength, limits, brake and heat."""

from typing import Annotated

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record, blank
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import clamp
from visloco.sim_backend.conditions import Conditions
from visloco.sim_backend.physics.engine import PHYSICS_STEP_S

HISTORY_STEPS = 32
MAX_DELAY_S = (HISTORY_STEPS - 2) * PHYSICS_STEP_S

# Unitree publishes neither the brake's strength nor thermal figures. These are plausible for a Laikago.
BRAKE_DAMPING_NMSPRAD = 4.0
BRAKE_FRICTION_NM = 0.5
AMBIENT_C = 25.0
HEATING_CPNM2 = 0.1  # The lasting rise in temperature, over the square of a steady torque.
COOLING_S = 600.0


class Motors(Record):
    torque_limit_nm: Annotated[Floats, 3]
    speed_limit_radps: Annotated[Floats, 3]
    torque_scale: float  # The torque that it takes to carry this robot, over the Laikago's.
    strength: Annotated[Floats, 4, 3]
    delay_steps: float
    lag_share: float  # The share of its last torque that a motor keeps for another physics step.

    asked_nm: Annotated[Floats, HISTORY_STEPS, 4, 3]  # A ring, with a row for each physics step.
    newest: int
    torque_nm: Annotated[Floats, 4, 3]  # What was given in the last physics step.
    temperature_c: Annotated[Floats, 4, 3]


def make_motors(robot: Robot, conditions: Conditions) -> Motors:
    motors = blank(Motors)
    motors.torque_limit_nm, motors.speed_limit_radps = robot.torque_limit_nm, robot.speed_limit_radps
    motors.torque_scale = robot.torque_scale
    motors.strength[:], motors.temperature_c[:] = conditions.strength, AMBIENT_C
    motors.lag_share = conditions.torque_lag_s / (conditions.torque_lag_s + PHYSICS_STEP_S)
    set_delay(motors, conditions.delay_s)
    return motors


def set_delay(motors: Motors, delay_s: float) -> None:
    if not 0 <= delay_s <= MAX_DELAY_S:
        raise ValueError(f"the delay must be from 0 to {MAX_DELAY_S} s, not {delay_s}")
    motors.delay_steps = delay_s / PHYSICS_STEP_S


def brake_limits_nm(motors: Motors, joint_radps: Floats) -> Floats:
    """The most torque with which each braked motor resists. An engine applies it without overshoot."""
    resisting_nm = motors.torque_scale * (BRAKE_FRICTION_NM + BRAKE_DAMPING_NMSPRAD * np.abs(joint_radps))
    limits_nm: Floats = np.minimum(resisting_nm, motors.torque_limit_nm)
    return limits_nm


@kernel
def drive(motors: Motors, torque_nm: Floats, joint_radps: Floats, given_nm: Floats) -> None:
    """Take a command, and fill each row of `given_nm` with the twelve mean torques of one physics step."""
    for step in range(len(given_nm)):
        motors.newest = (motors.newest + 1) % HISTORY_STEPS
        for leg in range(4):
            for joint in range(3):
                _ask(motors, leg, joint, torque_nm[leg, joint])
                _give(motors, leg, joint, joint_radps[leg, joint])
                _warm(motors, leg, joint)
                given_nm[step, 3 * leg + joint] = motors.torque_nm[leg, joint]


@kernel
def _ask(motors: Motors, leg: int, joint: int, torque_nm: float) -> None:
    limit_nm = motors.torque_limit_nm[joint]
    wanted_nm = clamp(torque_nm, -limit_nm, limit_nm) * motors.strength[leg, joint]
    motors.asked_nm[motors.newest, leg, joint] = clamp(wanted_nm, -limit_nm, limit_nm)


@kernel
def _give(motors: Motors, leg: int, joint: int, speed_radps: float) -> None:
    # The delayed command takes over part of the way through the step.
    row, old_share = (motors.newest - int(motors.delay_steps)) % HISTORY_STEPS, motors.delay_steps % 1
    new_nm, old_nm = motors.asked_nm[row, leg, joint], motors.asked_nm[row - 1, leg, joint]
    torque_nm = (1 - old_share) * new_nm + old_share * old_nm
    torque_nm += motors.lag_share * (motors.torque_nm[leg, joint] - torque_nm)
    if torque_nm * speed_radps > 0 and abs(speed_radps) > motors.speed_limit_radps[joint]:
        torque_nm = 0.0
    motors.torque_nm[leg, joint] = torque_nm


@kernel
def _warm(motors: Motors, leg: int, joint: int) -> None:
    lasting_c = AMBIENT_C + HEATING_CPNM2 * (motors.torque_nm[leg, joint] / motors.torque_scale) ** 2
    warming_c = lasting_c - motors.temperature_c[leg, joint]
    motors.temperature_c[leg, joint] += warming_c * PHYSICS_STEP_S / COOLING_S
