"""The twelve motors: their delay, strength, limits and heat."""

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.records import CONTROL_PERIOD_S, Floats, Record, blank, floats, layout
from visloco.runtime.robot.laikago import SPEED_LIMIT_RADPS, TORQUE_LIMIT_NM

SUBSTEPS = 2
PHYSICS_STEP_S = CONTROL_PERIOD_S / SUBSTEPS
HISTORY = 8
MAX_DELAY_S = (HISTORY - 1) * CONTROL_PERIOD_S

# Unitree publishes neither the brake's strength nor thermal figures; these are plausible ones.
BRAKE_DAMPING_NMSPRAD = 4.0
BRAKE_FRICTION_NM = 0.5
AMBIENT_C = 25.0
HEATING_CPNM2 = 0.1  # the lasting rise in temperature for a steady torque, squared
COOLING_S = 600.0

MOTORS = layout(
    asked_nm=floats(HISTORY, 4, 3),  # newest first
    share=floats(SUBSTEPS, HISTORY),  # of each physics step that each of those lasts
    strength=floats(4, 3),
    direction=floats(4, 3),
    torque_nm=floats(4, 3),  # given in the last physics step
    temperature_c=floats(4, 3),
    bullet_nm=floats(SUBSTEPS, 12),  # for the coming physics steps, with PyBullet's signs
)


def make_motors(delay_s: float, strength: float, direction: Floats) -> Record:
    if not 0 <= delay_s <= MAX_DELAY_S:
        raise ValueError(f"the delay must be from 0 to {MAX_DELAY_S} s, not {delay_s}")
    motors = blank(MOTORS)
    step_starts_s = PHYSICS_STEP_S * np.arange(SUBSTEPS)[:, None]
    torque_starts_s = delay_s - CONTROL_PERIOD_S * np.arange(HISTORY)
    ends_s = np.minimum(step_starts_s + PHYSICS_STEP_S, torque_starts_s + CONTROL_PERIOD_S)
    motors["share"] = np.maximum(ends_s - np.maximum(step_starts_s, torque_starts_s), 0) / PHYSICS_STEP_S
    motors["strength"], motors["direction"], motors["temperature_c"] = strength, direction, AMBIENT_C
    return motors


@kernel
def drive(motors: Record, torque_nm: Floats, joint_radps: Floats) -> None:
    """Take a new command, and work out the mean torque of each physics step of the coming period."""
    for leg in range(4):
        for joint in range(3):
            for age in range(HISTORY - 1, 0, -1):
                motors.asked_nm[age, leg, joint] = motors.asked_nm[age - 1, leg, joint]
            limit_nm, speed_radps = TORQUE_LIMIT_NM[joint], joint_radps[leg, joint]
            wanted_nm = min(max(torque_nm[leg, joint], -limit_nm), limit_nm) * motors.strength[leg, joint]
            motors.asked_nm[0, leg, joint] = min(max(wanted_nm, -limit_nm), limit_nm)
            given_nm = 0.0
            for substep in range(SUBSTEPS):
                given_nm = 0.0
                for age in range(HISTORY):
                    given_nm += motors.share[substep, age] * motors.asked_nm[age, leg, joint]
                if given_nm * speed_radps > 0 and abs(speed_radps) > SPEED_LIMIT_RADPS[joint]:
                    given_nm = 0.0
                motors.bullet_nm[substep, 3 * leg + joint] = motors.direction[leg, joint] * given_nm
            motors.torque_nm[leg, joint] = given_nm
            warming_c = AMBIENT_C + HEATING_CPNM2 * given_nm**2 - motors.temperature_c[leg, joint]
            motors.temperature_c[leg, joint] += warming_c * CONTROL_PERIOD_S / COOLING_S


def brake_limits_nm(joint_radps: Floats) -> Floats:
    """The most torque with which each braked motor resists. PyBullet applies it without overshoot."""
    return np.minimum(BRAKE_FRICTION_NM + BRAKE_DAMPING_NMSPRAD * np.abs(joint_radps), TORQUE_LIMIT_NM)
