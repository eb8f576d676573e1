"""How the field judge tells a misstep from a step. Every height is that of a foot's centre."""

import math
from typing import Annotated

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Floats, Record
from visloco.runtime.vectors import put
from visloco.sim_backend.evaluation.judge import CHATTER_S, LOADED_N, foot_m, is_up
from visloco.sim_backend.truth import Truth

SINK_M = 0.08
LONG_DROP_M = 0.35
LIFT_M = 0.015  # A foot that rises this far off its ground is taking a step, and has not slipped off.
GRAZE_S = 0.014  # A swinging foot that is loaded for less than this has only brushed something.
SLIDING_MPS = 0.6  # A foot that goes down faster is not borne. The moving stones stay under this speed.
HANGING_S = 0.5  # This is longer than any swing.


class FootWatch(Record):
    ground_m: float  # The height at which the foot was last borne. It is NaN if that no longer matters.
    borne_s: float
    unloaded_s: float  # When the foot last had no load from the ground.
    lifted: bool
    lowest_m: Annotated[Floats, 3]  # Its lowest place since it was borne, while the robot stood or walked.
    lowest_s: float
    last_m: float
    last_s: float


@kernel
def _is_borne(foot: FootWatch, truth: Truth, leg: int) -> bool:
    """Friction on the wall of a gap can load a foot too, but a wall is not ground that bears it."""
    height_m, time_s = foot_m(truth, leg).z, truth.time_s
    sliding = foot.last_m - height_m > SLIDING_MPS * (time_s - foot.last_s)
    foot.last_m, foot.last_s = height_m, time_s
    from_ground_n = truth.foot_contact_n[leg] - truth.foot_obstacle_n[leg]
    if sliding or min(truth.foot_load_n[leg], from_ground_n) <= LOADED_N:
        foot.unloaded_s = time_s
        return False
    return time_s - foot.borne_s <= CHATTER_S or time_s - foot.unloaded_s > GRAZE_S


@kernel
def _mark_lowest(foot: FootWatch, truth: Truth, leg: int) -> None:
    put(foot.lowest_m, foot_m(truth, leg))
    foot.lowest_s = truth.time_s


@kernel
def missteps(foot: FootWatch, truth: Truth, leg: int, mode: int) -> bool:
    """Call on every tick. If it returns True, `lowest_m` and `lowest_s` tell where and when."""
    height_m = foot_m(truth, leg).z
    was_borne = foot.borne_s == foot.last_s
    if was_borne or (is_up(mode) and height_m < foot.lowest_m[2]):
        _mark_lowest(foot, truth, leg)
    if was_borne and not is_up(mode):
        foot.lowest_m[2] = foot.ground_m

    if _is_borne(foot, truth, leg):
        sank = foot.lowest_m[2] < min(foot.ground_m, height_m) - SINK_M and not math.isnan(foot.ground_m)
        dropped = is_up(mode) and height_m < foot.ground_m - LONG_DROP_M
        foot.ground_m, foot.borne_s, foot.lifted = height_m, truth.time_s, False
        return bool(sank or dropped)

    if height_m > foot.ground_m + LIFT_M:
        foot.lifted = True
    if not is_up(mode) and truth.time_s - foot.borne_s > HANGING_S and not hangs(foot, truth.time_s):
        foot.ground_m = math.nan  # The robot lies, and this foot has long been free of its weight.
    slipped_off = not foot.lifted and height_m < foot.ground_m - SINK_M
    if slipped_off:
        _mark_lowest(foot, truth, leg)
    return bool(slipped_off)


@kernel
def hangs(foot: FootWatch, time_s: float) -> bool:
    """Whether the foot has sunk below the ground that it left, and no other ground has borne it since."""
    return bool(foot.lowest_m[2] < foot.ground_m - SINK_M and time_s - foot.borne_s > HANGING_S)
