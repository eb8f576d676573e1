"""Rotations from rows of roll, pitch and yaw. For the live bridge's single rows, SciPy's cost much more."""

import numpy as np

from visloco.runtime.record_types import Floats


def quaternions(rpy_rad: Floats) -> Floats:
    """Rows of x, y, z and w."""
    (cos_r, cos_p, cos_y), (sin_r, sin_p, sin_y) = np.cos(rpy_rad.T / 2), np.sin(rpy_rad.T / 2)
    x, y, z, w = sin_r * cos_p, cos_r * sin_p, -sin_r * sin_p, cos_r * cos_p  # This is all but the yaw.
    return np.array(
        [cos_y * x - sin_y * y, cos_y * y + sin_y * x, cos_y * z + sin_y * w, cos_y * w - sin_y * z]
    ).T


def in_body_frame(rpy_rad: Floats, vectors_odom: Floats) -> Floats:
    """Undo the yaw, then the pitch, then the roll."""
    (cos_r, cos_p, cos_y), (sin_r, sin_p, sin_y) = np.cos(rpy_rad.T), np.sin(rpy_rad.T)
    x, y, z = vectors_odom.T
    x, y = cos_y * x + sin_y * y, cos_y * y - sin_y * x
    z, x = cos_p * z + sin_p * x, cos_p * x - sin_p * z
    y, z = cos_r * y + sin_r * z, cos_r * z - sin_r * y
    return np.array([x, y, z]).T
