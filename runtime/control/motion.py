"""What rising, standing, walking and sitting remember between ticks, and tell the rest of the tick."""

from typing import Annotated

from visloco.runtime.record_types import Floats, Record


class Motion(Record):
    elapsed_s: float  # The time spent in the present mode.
    done: bool  # The robot has risen, has sat down or has ended its last step.
    strength: float  # It scales every torque, so that the motors take up and let go gently.

    # Walking
    stepping: bool  # More beats will follow.
    request: Annotated[Floats, 3]  # The command that the robot is to reach. It is zero during a halt.

    # Holding a pose, in place of balancing by the MPC
    holding: bool
    held_rad: Annotated[Floats, 4, 3]
    held_load_odom_n: Annotated[Floats, 4, 3]  # What each held leg bears.

    # Rising
    resting_rad: Annotated[Floats, 4, 3]  # The pose in which the robot lay.
    tucked: bool  # The feet have come in under the trunk.

    # Sitting
    folding: bool
    releasing: bool
    slope_rad: float  # The trunk's pitch when it last balanced.
    balanced_load_odom_n: Annotated[Floats, 4, 3]  # What each leg bore then.
    unsupported_n: float  # The part of the robot's weight that the feet do not feel.
