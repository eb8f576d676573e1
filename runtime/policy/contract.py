"""What a policy is given and what it returns. docs/policy.md explains each number."""

import numpy as np

from visloco.runtime.action_ranges import BODY_SIZE
from visloco.runtime.legacy_records import layout
from visloco.runtime.records import IMAGE_HEIGHT, IMAGE_WIDTH

FORMAT_VERSION = 1

# Each leg's patch of ground is centred on its neutral foothold. Rows run forward and columns to the left.
PATCH_ROWS, PATCH_COLUMNS, PATCH_CELL_M = 21, 17, 0.025
PATCH_AHEAD_M = (np.arange(PATCH_ROWS) - PATCH_ROWS // 2) * PATCH_CELL_M
PATCH_LEFT_M = (np.arange(PATCH_COLUMNS) - PATCH_COLUMNS // 2) * PATCH_CELL_M
PATCH_DEPTH_M = 0.4  # heights are cut off this far above and below the foot
HEIGHT, SEEN, FRESH = range(3)  # the patch's channels

# Columns of `legs`.
NEUTRAL, LIFT_OFF, TARGET, TOUCHDOWN_IN, SWING_PHASE, LEG_FEATURES = 0, 3, 6, 9, 10, 11

STATE_SIZE = 33 + 8 + BODY_SIZE


def _tensors(**shapes: tuple[int, ...]) -> np.dtype[np.void]:
    return layout(**{name: (np.float32, shape) for name, shape in shapes.items()})


OBSERVATION = _tensors(
    depth=(2, IMAGE_HEIGHT, IMAGE_WIDTH),
    valid=(2, IMAGE_HEIGHT, IMAGE_WIDTH),
    state=(STATE_SIZE,),
    command=(6,),
    legs=(4, LEG_FEATURES),
    ground=(4, 3, PATCH_ROWS, PATCH_COLUMNS),
    motion=(4, PATCH_ROWS, PATCH_COLUMNS),
)

# A policy gives `body`, and either `scores` or `foothold`.
DECISION = _tensors(scores=(4, PATCH_ROWS, PATCH_COLUMNS), foothold=(4, 2), body=(BODY_SIZE,))
