"""Settings of the two depth cameras."""

import math
from typing import Annotated

import numpy as np

from visloco.runtime.config.section import Section, quantity
from visloco.runtime.records import Floats

Offset = Annotated[float, quantity(-0.6, 0.6, "m")]
Angle = Annotated[float, quantity(-180, 180, "degrees")]


class Camera(Section):
    """With all angles zero a camera looks forward, upright. Positive pitch looks down."""

    serial: str | None = None
    position_m: tuple[Offset, Offset, Offset]  # of the left imager, in the body frame
    roll_deg: Angle = 0.0
    pitch_deg: Angle
    yaw_deg: Angle = 0.0

    def rotation_body_from_optical(self) -> Floats:
        angles_rad = [math.radians(angle) for angle in (self.roll_deg, self.pitch_deg, self.yaw_deg)]
        (cr, cp, cy), (sr, sp, sy) = np.cos(angles_rad), np.sin(angles_rad)
        ahead = np.array([cy * cp, sy * cp, -sp])
        left = np.array([cy * sp * sr - sy * cr, sy * sp * sr + cy * cr, cp * sr])
        return np.column_stack([-left, np.cross(left, ahead), ahead])


class FrontCamera(Camera):
    position_m: tuple[Offset, Offset, Offset] = (0.32, 0.0, 0.02)
    pitch_deg: Angle = 68.0


class RearCamera(Camera):
    position_m: tuple[Offset, Offset, Offset] = (-0.2, 0.0, -0.10)
    pitch_deg: Angle = 65.0


class Cameras(Section):
    front: FrontCamera = FrontCamera()
    rear: RearCamera = RearCamera()

    def both(self) -> tuple[Camera, Camera]:
        return self.front, self.rear
