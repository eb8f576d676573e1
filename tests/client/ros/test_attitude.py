"""The bridge's rotations, against SciPy's."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from visloco.client.ros.attitude import in_body_frame, quaternions


def test_any_attitude_even_after_many_turns():
    rpy_rad, vectors = np.random.default_rng(0).uniform(-20, 20, (2, 100, 3))
    expected = Rotation.from_euler("xyz", rpy_rad)
    assert abs((quaternions(rpy_rad) * expected.as_quat()).sum(axis=1)) == pytest.approx(1)
    assert in_body_frame(rpy_rad, vectors) == pytest.approx(expected.inv().apply(vectors))
