"""What `visloco doctor` asks the operator to do with a hanging robot.

The doctor lights the foot that it means, and hides the prompt's number in that light. The emulator reads
it there, and plays the operator.
"""

from typing import Literal, NamedTuple

import numpy as np

from visloco.runtime.record_types import Flags, Floats
from visloco.runtime.robot.model import CALF, Robot

LEG_NAMES = ("front right", "front left", "rear right", "rear left")
AWAY_FROM_STOP = (1.0, 1.0, -1.0)  # The hip, the thigh and the calf are moved in these directions.
GREEN, BLUE = 1, 2
NUMBER_LIGHT = 0, BLUE


class Prompt(NamedTuple):
    kind: Literal["none", "straighten", "tilt", "move", "press", "button"]
    text: str
    leg: int | None = None
    axis: int = 0  # This is the body's axis for a tilt, and the joint for a move.


NONE = Prompt("none", "")
LEVEL = Prompt("none", "Bring it back to where it was.")
PUT_BACK = Prompt("straighten", "Put it back.")
BUTTON = Prompt("button", "Hold down the remote's button that is to be the emergency stop.")
RELEASE = Prompt("none", "Let go.")
TILTS = (
    Prompt("tilt", "Roll the robot by 20°, its RIGHT side DOWN.", axis=0),
    Prompt("tilt", "Tip its NOSE DOWN by 20°.", axis=1),
    Prompt("tilt", "Turn its nose to ITS LEFT by 20°.", axis=2),
)
STRAIGHTENINGS = tuple(
    Prompt(
        "straighten",
        f"Straighten the {name} knee against its stop. Hold the foot below the top of the thigh, to 5 mm by "
        "a plumb line, as seen from the front and from the side. Press Enter, and keep still.",
        leg,
    )
    for leg, name in enumerate(LEG_NAMES)
)
_MOVES = ("swing the whole leg to the ROBOT'S LEFT", "swing the thigh BACKWARD", "BEND the knee")
MOVES = tuple(
    Prompt("move", f"Now {move} by 30°.", leg, joint) for leg in range(4) for joint, move in enumerate(_MOVES)
)
PRESSES = tuple(
    Prompt("press", f"Push the {name} foot straight up by 5 cm, from below.", leg)
    for leg, name in enumerate(LEG_NAMES)
)
PROMPTS = (NONE, LEVEL, PUT_BACK, BUTTON, RELEASE, *TILTS, *STRAIGHTENINGS, *MOVES, *PRESSES)


def plumb_pose_rad(robot: Robot, up_body: Floats) -> Floats:
    """Return the joint angles of legs that are held as STRAIGHTENINGS asks, however the trunk hangs."""
    forward, left, up = up_body
    calf_rad = robot.joint_max_rad[:, CALF]
    hip_rad = np.full(4, np.arctan2(-left, up))
    lean_rad = np.arctan2(-robot.calf_m * np.sin(calf_rad), robot.thigh_m + robot.calf_m * np.cos(calf_rad))
    return np.column_stack([hip_rad, lean_rad + np.arctan2(forward, np.hypot(left, up)), calf_rad])


def to_lights(prompt: Prompt) -> Flags:
    lights = np.zeros((4, 3), np.uint8)
    lights[NUMBER_LIGHT] = PROMPTS.index(prompt)
    if prompt.leg is not None:
        lights[prompt.leg, GREEN] = 255
    return lights


def from_lights(lights: Flags) -> Prompt:
    number = int(lights[NUMBER_LIGHT])
    return PROMPTS[number] if number < len(PROMPTS) else NONE
