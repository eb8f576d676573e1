"""The Laikago, from Unitree's `laikago_description`. Controller and simulator both read it here."""

import numpy as np

GRAVITY_MPS2 = 9.81
LEGS = ("FR", "FL", "RR", "RL")
JOINTS = ("hip", "thigh", "calf")
FORE = np.array([1.0, 1.0, -1.0, -1.0])  # +1 for front legs
SIDE = np.array([-1.0, 1.0, -1.0, 1.0])  # +1 for left legs

HIP_X_M, HIP_Y_M = 0.21935, 0.0875
THIGH_OFFSET_M = 0.037  # from the hip joint, outboard
LINK_M = 0.25  # thigh and calf alike
FOOT_RADIUS_M = 0.0265
TRUNK_SIZE_M = (0.5616, 0.172, 0.1875)
TRUNK_CENTRE_BODY_M = (0.0, 0.0, 0.01675)
HIP_BODY_M = np.column_stack([FORE * HIP_X_M, SIDE * HIP_Y_M, np.zeros(4)])

# Unitree's figures give no thickness for the legs; these capsules are our estimate.
THIGH_RADIUS_M = 0.02
CALF_RADIUS_M = 0.01

JOINT_MIN_RAD = np.array([[-0.873 if side > 0 else -1.047, -0.524, -2.775] for side in SIDE])
JOINT_MAX_RAD = np.array([[1.047 if side > 0 else 0.873, 3.927, -0.611] for side in SIDE])
TORQUE_LIMIT_NM = np.array([18.954, 40.0, 40.0])
SPEED_LIMIT_RADPS = np.array([27.0, 12.794, 12.794])


def _inertia(xx: float, yy: float, zz: float, xy: float, xz: float, yz: float) -> list[list[float]]:
    return [[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]


TRUNK_MASS_KG = 13.733
TRUNK_COM_M = np.array([0.002284, -0.000041, 0.025165])
TRUNK_INERTIA_KGM2 = 1e-3 * np.array(_inertia(73.349, 250.685, 254.469, 0.30338, 1.91822, -0.0754))

# Hip, thigh, calf and foot of the front left leg, each in its own joint's frame.
LINK_MASS_KG = np.array([1.096, 1.528, 0.241, 0.060])
_COM_M = 1e-3 * np.array(
    [[-1.568, -8.134, 0.864], [-0.482, 20.010, -31.996], [-2.196, -0.381, -123.380], [0, 0, 0]]
)
_INERTIA_KGM2 = 1e-3 * np.array(
    [
        _inertia(0.8221, 0.9832, 0.8648, -0.00498, -0.03672, 0.00281),
        _inertia(9.9161, 9.2801, 1.7826, 0.01039, 0.25043, -0.08511),
        _inertia(6.1820, 6.1965, 0.0348, 0.00024, -0.00299, 0.00514),
        _inertia(0.0169, 0.0169, 0.0169, 0, 0, 0),
    ]
)

# Right hips and thighs mirror in y, and rear hips also in x. Indexed by leg, then link.
_MIRROR = np.array(
    [[[fore, side, 1], [1, side, 1], [1, 1, 1], [1, 1, 1]] for fore, side in zip(FORE, SIDE, strict=True)]
)
LINK_COM_M = _MIRROR * _COM_M
LINK_INERTIA_KGM2 = _MIRROR[..., :, None] * _MIRROR[..., None, :] * _INERTIA_KGM2

MASS_KG = TRUNK_MASS_KG + 4 * float(LINK_MASS_KG.sum())
