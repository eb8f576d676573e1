"""What `visloco doctor` asks a person to do with a hanging robot.

The doctor lights the foot that it means, and hides the gesture's number in that light. The emulator reads
it there, and plays the person.
"""

from typing import Literal, NamedTuple

import numpy as np

from visloco.runtime.legacy_records import AnyRecords
from visloco.runtime.robot.laikago import JOINT_MAX_RAD

LEG_NAMES = ("front right", "front left", "rear right", "rear left")
STRAIGHT_RAD = np.tile([0.0, -JOINT_MAX_RAD[0, 2] / 2, JOINT_MAX_RAD[0, 2]], (4, 1))
AWAY_FROM_STOP = (1.0, 1.0, -1.0)  # for hip, thigh and calf: the direction in which each is moved


class Gesture(NamedTuple):
    kind: Literal["none", "straighten", "tilt", "move", "press", "button"]
    text: str
    leg: int | None = None
    axis: int = 0  # of the body for a tilt; the joint for a move


NONE = Gesture("none", "")
LEVEL = Gesture("none", "Bring it back to where it was.")
PUT_BACK = Gesture("straighten", "Put it back.")
BUTTON = Gesture("button", "Hold down the remote's button that is to be the emergency stop.")
RELEASE = Gesture("none", "Let go.")
TILTS = (
    Gesture("tilt", "Roll the robot by 20°, its RIGHT side DOWN.", axis=0),
    Gesture("tilt", "Tip its NOSE DOWN by 20°.", axis=1),
    Gesture("tilt", "Turn its nose to ITS LEFT by 20°.", axis=2),
)
STRAIGHTENINGS = tuple(
    Gesture(
        "straighten", f"Hold the {name} leg: knee against its stop, foot below the hip. Press Enter.", leg
    )
    for leg, name in enumerate(LEG_NAMES)
)
_MOVES = ("swing the whole leg to the ROBOT'S LEFT", "swing the thigh BACKWARD", "BEND the knee")
MOVES = tuple(
    Gesture("move", f"Now {move} by 30°.", leg, joint)
    for leg in range(4)
    for joint, move in enumerate(_MOVES)
)
PRESSES = tuple(
    Gesture("press", f"Push the {name} foot straight up by 5 cm, from below.", leg)
    for leg, name in enumerate(LEG_NAMES)
)
GESTURES = (NONE, LEVEL, PUT_BACK, BUTTON, RELEASE, *TILTS, *STRAIGHTENINGS, *MOVES, *PRESSES)


def to_lights(gesture: Gesture) -> AnyRecords:
    lights = np.zeros((4, 3), np.uint8)
    lights[0, 2] = GESTURES.index(gesture)
    if gesture.leg is not None:
        lights[gesture.leg, 1] = 255
    return lights


def from_lights(lights: AnyRecords) -> Gesture:
    return GESTURES[lights[0, 2]] if lights[0, 2] < len(GESTURES) else NONE
