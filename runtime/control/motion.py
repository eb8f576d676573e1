"""What rising, standing, walking and sitting remember between ticks, and tell the rest of the tick."""

from typing import Annotated

from visloco.runtime.control.crouch import Crouch
from visloco.runtime.record_types import Floats, Record


class Motion(Record):
    elapsed_s: float  # The time spent in the present mode.
    done: bool  # The robot has risen, has sat down, has ended its last step or has come to a stand.
    strength: float  # It scales every torque, so that the motors take up and let go gently.

    # Walking
    stepping: bool  # More beats will follow.
    request: Annotated[Floats, 3]  # The command that the robot is to reach. It is zero during a halt.

    # Holding a pose, in place of balancing by the MPC
    holding: bool
    held_rad: Annotated[Floats, 4, 3]
    held_load_odom_n: Annotated[Floats, 4, 3]  # What each held leg bears.

    # Rising and sitting
    crouch: Crouch
    resting_rad: Annotated[Floats, 4, 3]  # The pose in which the robot lay.
    resting_roll_rad: float
    tucked: bool  # The feet are where they can bear the trunk.
    unsteady: bool  # This rise would end in a fall.
    folding: bool  # It sits by folding its legs, and lets the feet slide.
    releasing: bool
