"""The twelve motors: their delay, strength, limits and heat."""

import numpy as np

from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecords, floats, layout
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.laikago import SPEED_LIMIT_RADPS, TORQUE_LIMIT_NM

PHYSICS_STEP_S = 0.002
HISTORY = 32
MAX_DELAY_S = (HISTORY - 2) * PHYSICS_STEP_S

# Unitree publishes neither the brake's strength nor thermal figures; these are plausible ones.
BRAKE_DAMPING_NMSPRAD = 4.0
BRAKE_FRICTION_NM = 0.5
AMBIENT_C = 25.0
HEATING_CPNM2 = 0.1  # the lasting rise in temperature for a steady torque, squared
COOLING_S = 600.0

MOTORS = layout(
    asked_nm=floats(HISTORY, 4, 3),  # a ring, with a row for each physics step
    newest=np.int64,
    delay_steps=float,
    strength=floats(4, 3),
    direction=floats(4, 3),
    torque_nm=floats(4, 3),  # given in the last physics step
    temperature_c=floats(4, 3),
)


def make_motors(delay_s: float, strength: float, direction: Floats) -> AnyRecords:
    if not 0 <= delay_s <= MAX_DELAY_S:
        raise ValueError(f"the delay must be from 0 to {MAX_DELAY_S} s, not {delay_s}")
    motors = np.zeros(1, MOTORS)
    motors["delay_steps"] = delay_s / PHYSICS_STEP_S
    motors["strength"], motors["direction"], motors["temperature_c"] = strength, direction, AMBIENT_C
    return motors


@kernel
def drive(motor_array: AnyRecords, torque_nm: Floats, joint_radps: Floats, bullet_nm: Floats) -> None:
    """Take a command, and fill `bullet_nm` with the mean torques of each physics step that it lasts."""
    motors = motor_array[0]
    old_share = motors.delay_steps % 1  # of a step, before the delayed command takes over
    for step in range(len(bullet_nm)):
        motors.newest = (motors.newest + 1) % HISTORY
        new = (motors.newest - int(motors.delay_steps)) % HISTORY
        for leg in range(4):
            for joint in range(3):
                asked_nm, speed_radps = motors.asked_nm[:, leg, joint], joint_radps[leg, joint]
                limit_nm = TORQUE_LIMIT_NM[joint]
                wanted_nm = min(max(torque_nm[leg, joint], -limit_nm), limit_nm) * motors.strength[leg, joint]
                asked_nm[motors.newest] = min(max(wanted_nm, -limit_nm), limit_nm)
                given_nm = (1 - old_share) * asked_nm[new] + old_share * asked_nm[new - 1]
                if given_nm * speed_radps > 0 and abs(speed_radps) > SPEED_LIMIT_RADPS[joint]:
                    given_nm = 0.0
                motors.torque_nm[leg, joint] = given_nm
                bullet_nm[step, 3 * leg + joint] = motors.direction[leg, joint] * given_nm
                warming_c = AMBIENT_C + HEATING_CPNM2 * given_nm**2 - motors.temperature_c[leg, joint]
                motors.temperature_c[leg, joint] += warming_c * PHYSICS_STEP_S / COOLING_S


def brake_limits_nm(joint_radps: Floats) -> Floats:
    """The most torque with which each braked motor resists. PyBullet applies it without overshoot."""
    resisting_nm: Floats = BRAKE_FRICTION_NM + BRAKE_DAMPING_NMSPRAD * np.abs(joint_radps)
    return resisting_nm.clip(max=TORQUE_LIMIT_NM)
