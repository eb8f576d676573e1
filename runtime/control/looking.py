"""Looking first. The cameras face forward, so before the robot steps aside or back onto ground that it has
not seen, it turns on the spot toward that ground, and turns back.

The guard checks each turn like any other command. A turn that meets difficult ground is cut short.
"""

import math
from enum import IntEnum
from typing import Annotated

from visloco.runtime.control.estimate import Estimate, position
from visloco.runtime.control.steering import Steering
from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.records import Mode
from visloco.runtime.safety.modes import Modes
from visloco.runtime.vectors import PITCH, ROLL, YAW, ZERO, Vec, clamp, dot, level, norm, put, turn_z, vec

GROUND_FAULTS = Fault.UNSEEN_GROUND.value | Fault.DROP.value | Fault.WALL.value | Fault.TOO_STEEP.value
IN_VIEW_RAD = 0.25  # A way that lies this near to straight ahead has been looked at already.
LEAST_TURN_RAD = 1.2  # It takes this much to see the ground beside the rear feet.
TURN_RADPS, TURN_GAIN_PER_S = 1.0, 4.0
TURNED_RAD, RETURNED_RAD = 0.15, 0.06
LONGEST_TURN_S = 6.0
GUARD_ANSWERS_S = 0.2  # For this long, the guard's verdict may still be that on the motion before.
SAME_WAY_COSINE = 0.9
NEW_PLACE_M = 0.15  # A second look from nearer than this would show nothing new.
SLOWEST_MPS = 0.02
LEVEL_RAD = 0.15


class Turn(IntEnum):
    NONE = 0
    AWAY = 1
    BACK = 2


class Look(Record):
    turn: int
    turning_s: float
    heading_rad: float  # The robot returns to this heading.
    angle_rad: float
    # These tell of the last look. The way has a length of 1, or of 0 if there has been none.
    command_number: int
    way_heading: Annotated[Floats, 3]
    place_odom_m: Annotated[Floats, 3]


@kernel
def look_in_place_of_halt(
    look: Look,
    faults: int,
    request: Vec,
    is_difficult: bool,
    steering: Steering,
    estimate: Estimate,
    modes: Modes,
) -> int:
    """Take the policy stage's faults, and return those that still end the walk."""
    if modes.mode != Mode.WALKING or modes.goal != Mode.WALKING:
        _abandon(look)
        return faults
    is_open = look.turn == Turn.NONE and not is_difficult
    if is_open and faults == Fault.UNSEEN_GROUND and _is_worthwhile(look, request, estimate):
        _begin(look, request, steering, estimate, modes)
    if look.turn == Turn.NONE:
        return faults
    look.turning_s += estimate.step_s
    is_stopped = faults & GROUND_FAULTS != 0 and look.turning_s > GUARD_ANSWERS_S
    is_stopped |= is_difficult and look.turn == Turn.AWAY
    if not (is_stopped or look.turning_s > LONGEST_TURN_S):
        return faults & ~GROUND_FAULTS
    if look.turn == Turn.BACK:
        return faults or Fault.UNSEEN_GROUND.value
    look.turn, look.turning_s = Turn.BACK.value, 0.0
    return faults & ~GROUND_FAULTS


@kernel
def request_while_looking(look: Look, request: Vec, steering: Steering, modes: Modes) -> Vec:
    """The turn that takes the request's place. Another walk ends the look, facing as it then does."""
    if look.turn == Turn.NONE:
        return request
    if modes.command_number != look.command_number or not _is_same_way(look, request):
        _abandon(look)
        return request
    left_rad = look.heading_rad - steering.yaw_rad + (look.angle_rad if look.turn == Turn.AWAY else 0.0)
    if look.turn == Turn.AWAY and abs(left_rad) < TURNED_RAD:
        look.turn, look.turning_s = Turn.BACK.value, 0.0
    elif look.turn == Turn.BACK and abs(left_rad) < RETURNED_RAD and look.turning_s > GUARD_ANSWERS_S:
        look.turn, steering.yaw_rad = Turn.NONE.value, look.heading_rad
    return Vec(0.0, 0.0, clamp(TURN_GAIN_PER_S * left_rad, -TURN_RADPS, TURN_RADPS))


@kernel
def _abandon(look: Look) -> None:
    if look.turn == Turn.AWAY:
        put(look.way_heading, ZERO)
    look.turn = Turn.NONE.value


@kernel
def _is_same_way(look: Look, request: Vec) -> bool:
    return dot(level(request), vec(look.way_heading)) > SAME_WAY_COSINE * norm(level(request))


@kernel
def _is_worthwhile(look: Look, request: Vec, estimate: Estimate) -> bool:
    """On a stair or a slope, the turn would be a greater risk than the halt."""
    if norm(level(request)) < SLOWEST_MPS or abs(math.atan2(request.y, request.x)) < IN_VIEW_RAD:
        return False
    if math.hypot(estimate.rpy_rad[ROLL], estimate.rpy_rad[PITCH]) > LEVEL_RAD:
        return False
    if norm(level(position(estimate) - vec(look.place_odom_m))) > NEW_PLACE_M:
        return True
    return not _is_same_way(look, turn_z(request, estimate.rpy_rad[YAW] - look.heading_rad))


@kernel
def _begin(look: Look, request: Vec, steering: Steering, estimate: Estimate, modes: Modes) -> None:
    way_rad = math.atan2(request.y, request.x)
    look.turn, look.turning_s, look.command_number = Turn.AWAY.value, 0.0, modes.command_number
    look.heading_rad = steering.yaw_rad
    look.angle_rad = math.copysign(max(abs(way_rad), LEAST_TURN_RAD), way_rad)
    put(look.way_heading, level(request) * (1 / norm(level(request))))
    put(look.place_odom_m, position(estimate))
