"""How one episode's robot, sensors and ground differ from the nominal ones."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from visloco.runtime.errors import InputError
from visloco.runtime.robot.description import RobotDescription


class Stream(IntEnum):
    """Each use of a seed draws its own numbers, so that changing one leaves the others alone."""

    COURSE = 101
    CONDITIONS = 102
    SENSORS = 103
    SHUTTERS = 104
    FIELD_CONDITIONS = 105


def generator(seed: int, stream: Stream) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    return np.random.default_rng([seed, stream])


@dataclass(frozen=True)
class Conditions:
    """The defaults are nominal. Override part of a draw with `dataclasses.replace`."""

    mass_scale: float = 1.0  # Of every link's mass and inertia.
    load_kg: float = 0.0  # It lies on the middle of the trunk, and the settings do not declare it.
    com_offset_m: tuple[float, ...] = (0.0, 0.0, 0.0)  # Of the whole robot's centre of mass.

    friction: float = 0.5  # Between a foot and ground that has no friction of its own.
    foot_sink_m: float = 0.0  # Of a foot that bears half of the robot's weight, as in a trot.

    # Each of these three is the same for every joint. None leaves the robot's own figures.
    rotor_inertia_kgm2: float | None = None
    joint_friction_nm: float | None = None
    joint_damping_nmsprad: float | None = None

    strength: float = 1.0  # The torque given, over the torque asked for.
    delay_s: float = 0.002  # From a sensor reading to its torque.
    torque_lag_s: float = 0.0  # The time constant with which the torque then follows.

    noise_scale: float = 1.0  # Of the sensors' noise, bias and drift.
    joint_offset_rad: tuple[float, ...] = (0.0,) * 12  # Added to the joints' readings, leg by leg.
    foot_sensor_lag_s: float = 0.0
    foot_sensor_gain: tuple[float, ...] = (1.0,) * 4

    # Each camera draws its own errors within these bounds.
    mount_error_deg: float = 0.5
    mount_error_m: float = 0.003
    stamp_error_s: float = 0.005

    @classmethod
    def draw(cls, seed: int) -> "Conditions":
        """The paper's conditions."""
        random = generator(seed, Stream.CONDITIONS)
        return cls(
            mass_scale=random.uniform(0.9, 1.1),
            friction=random.uniform(0.45, 0.55),
            strength=random.uniform(0.95, 1.05),
            delay_s=random.uniform(0.002, 0.005),
        )

    @classmethod
    def draw_field(cls, seed: int, robot: RobotDescription) -> "Conditions":
        """The field's conditions, which replace some of the paper's and add to the rest."""
        random = generator(seed, Stream.FIELD_CONDITIONS)
        direction = random.standard_normal(3)
        com_offset_m = random.uniform(0.0, 0.02) * direction / np.linalg.norm(direction)
        return replace(
            cls.draw(seed),
            load_kg=random.uniform(0.0, 0.1) * float(robot.record().mass_kg),
            com_offset_m=tuple(com_offset_m.tolist()),
            friction=random.uniform(0.4, 1.0),
            foot_sink_m=random.uniform(0.002, 0.010),
            rotor_inertia_kgm2=random.uniform(0.005, 0.03),
            joint_friction_nm=random.uniform(0.1, 0.6),
            joint_damping_nmsprad=random.uniform(0.05, 0.2),
            strength=random.uniform(0.85, 1.05),
            delay_s=random.uniform(0.002, 0.012),
            torque_lag_s=random.uniform(0.0, 0.004),
            joint_offset_rad=tuple(random.uniform(-0.02, 0.02, 12).tolist()),
            foot_sensor_lag_s=random.uniform(0.0, 0.02),
            foot_sensor_gain=tuple(random.uniform(0.7, 1.3, 4).tolist()),
            mount_error_deg=1.5,
            mount_error_m=0.005,
            stamp_error_s=0.015,
        )
