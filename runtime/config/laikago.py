"""Settings of the link to the control board. Each fact that the sources dispute is one of them."""

from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import field_validator

from visloco.runtime.config.confirmation import CONFIRMATION_FILE, ConfirmationPath
from visloco.runtime.record_types import Floats
from visloco.runtime.toml_schema import Section, quantity

Port = Annotated[int, quantity(1, 65535)]
Axis = Literal["x", "y", "z", "-x", "-y", "-z"]
Sign = Literal[1, -1]
LegSigns = tuple[Sign, Sign, Sign]
Angle = Annotated[float, quantity(-3.2, 3.2, "rad")]
LegAngles = tuple[Angle, Angle, Angle]
Force = Annotated[float, quantity(-500, 500, "N")]


def axes_matrix(axes: tuple[str, ...]) -> Floats:
    """Body from IMU, given the IMU's axes that point forward, left and up."""
    return np.array([np.eye(3)["xyz".index(axis[-1])] * (-1 if axis[0] == "-" else 1) for axis in axes])


class Laikago(Section):
    address: str
    port: Port = 8007
    local_port: Port = 8008
    confirmation: ConfirmationPath = CONFIRMATION_FILE

    gyro_unit: Literal["deg/s", "rad/s"] = "deg/s"
    quaternion_order: Literal["wxyz", "xyzw"] = "wxyz"
    imu_axes: tuple[Axis, Axis, Axis] = ("x", "y", "z")  # those that point forward, left and up
    accel_sign: Sign = 1  # of the upward reading at rest
    # For each leg and joint: our angle = sign × the board's angle + offset.
    joint_signs: tuple[LegSigns, LegSigns, LegSigns, LegSigns] = ((1, 1, 1),) * 4
    joint_offsets_rad: tuple[LegAngles, LegAngles, LegAngles, LegAngles] = ((0.0, 0.0, 0.0),) * 4

    tick_unit: Literal["ms", "us"] = "ms"
    foot_force_scale: Annotated[float, quantity(0.01, 100, "N per unit")] = 1.0
    foot_force_zero_n: tuple[Force, Force, Force, Force] = (0.0, 0.0, 0.0, 0.0)  # until the first swing
    estop_byte: Annotated[int, quantity(0, 39)] = 3  # of the remote's 40; this is B on later robots
    estop_mask: Annotated[int, quantity(1, 255)] = 0x02

    @property
    def confirmation_file(self) -> Path:
        return self.confirmation

    @field_validator("address")
    @classmethod
    def _one_host(cls, address: str) -> str:
        try:
            host = IPv4Address(address.strip())
        except ValueError:
            raise ValueError(f"{address!r:.60} is not an IPv4 address of four numbers") from None
        if host.is_unspecified or host.is_multicast or host.is_reserved:
            raise ValueError(f"{host} is not the address of one robot")
        return str(host)

    @field_validator("imu_axes")
    @classmethod
    def _right_handed(cls, axes: tuple[str, ...]) -> tuple[str, ...]:
        if np.linalg.det(axes_matrix(axes)) < 0.5:
            raise ValueError("they must be three different axes that make a right-handed frame")
        return axes
