"""What a policy is given and what it returns. docs/policy.md explains each number.

Lengths and speeds are those of a Laikago. For another robot they are divided by its `length_scale`.
"""

from typing import Annotated

import numpy as np

from visloco.runtime.action_ranges import BODY_SIZE
from visloco.runtime.record_types import Floats32, Record
from visloco.runtime.records import IMAGE_HEIGHT, IMAGE_WIDTH, MAX_CAMERAS

FORMAT_VERSION = 2

# Each leg's patch of ground is centred on its neutral foothold. Rows run forward and columns to the left.
PATCH_ROWS, PATCH_COLUMNS, PATCH_CELL_M = 21, 17, 0.025
PATCH_AHEAD_M = (np.arange(PATCH_ROWS) - PATCH_ROWS // 2) * PATCH_CELL_M
PATCH_LEFT_M = (np.arange(PATCH_COLUMNS) - PATCH_COLUMNS // 2) * PATCH_CELL_M
PATCH_DEPTH_M = 0.4  # Heights are cut off this far above and below the foot.
HEIGHT, SEEN, FRESH = range(3)  # The channels of a patch.

# Where each part begins in a row of `legs`.
NEUTRAL, LIFT_OFF, TARGET, TOUCHDOWN_IN, SWING_PHASE, LEG_FEATURES = 0, 3, 6, 9, 10, 11

# Where each part begins in `state`.
TRUNK_POSE, VELOCITY, ANGULAR_VELOCITY, FEET, CONTACT, PHASE, AIRBORNE = 0, 3, 6, 9, 21, 25, 29
LAST_FOOTHOLD, LAST_BODY = 33, 41
STATE_SIZE = LAST_BODY + BODY_SIZE

# `command` holds three velocities, and then a 1 for the gait in use.
GAIT, COMMAND_SIZE = 3, 6


class Observation(Record):
    # A policy's tensor has one image for each mounted camera. They fill these two from the start.
    depth: Annotated[Floats32, MAX_CAMERAS, IMAGE_HEIGHT, IMAGE_WIDTH]
    valid: Annotated[Floats32, MAX_CAMERAS, IMAGE_HEIGHT, IMAGE_WIDTH]
    state: Annotated[Floats32, STATE_SIZE]
    command: Annotated[Floats32, COMMAND_SIZE]
    legs: Annotated[Floats32, 4, LEG_FEATURES]
    ground: Annotated[Floats32, 4, 3, PATCH_ROWS, PATCH_COLUMNS]
    motion: Annotated[Floats32, 4, PATCH_ROWS, PATCH_COLUMNS]


class Decision(Record):
    """A policy gives `body`, and either `scores` or `foothold`."""

    scores: Annotated[Floats32, 4, PATCH_ROWS, PATCH_COLUMNS]
    foothold: Annotated[Floats32, 4, 2]
    body: Annotated[Floats32, BODY_SIZE]


def input_shape(name: str, cameras: int) -> tuple[int, ...]:
    """The shape of one of a policy's inputs, without its first dimension of 1."""
    shape = Observation.layout[name].shape
    return (cameras, *shape[1:]) if name in ("depth", "valid") else shape
