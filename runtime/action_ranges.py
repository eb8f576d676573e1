"""How far a policy may move the body. The policy stage clamps to these ranges, and control checks them."""

import numpy as np

BODY_RANGES = {
    "height_m": (0.26, 0.42),
    "roll_rad": (-0.15, 0.15),
    "pitch_offset_rad": (-0.3, 0.3),
    "forward_offset_mps": (-0.3, 0.3),
    "sideways_offset_mps": (-0.3, 0.3),
    "yaw_rate_offset_radps": (-0.2, 0.2),
    "swing_scale": (0.6, 1.8),
    "dwell_scale": (0.1, 5.0),
}
BODY_LOW, BODY_HIGH = np.array(list(BODY_RANGES.values())).T.copy()
BODY_SIZE = len(BODY_RANGES)
# Where each is in a policy's `body`. The height is that of a Laikago, and scales with the length of a leg.
(
    BODY_HEIGHT,
    ROLL,
    PITCH_OFFSET,
    FORWARD_OFFSET,
    SIDEWAYS_OFFSET,
    YAW_RATE_OFFSET,
    SWING_SCALE,
    DWELL_SCALE,
) = range(8)
