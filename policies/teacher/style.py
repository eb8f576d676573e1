"""The numbers that make up the teacher's way of walking. Lengths are those of a Laikago."""

from typing import Annotated

from visloco.runtime.record_types import Floats, Record, blank


class Style(Record):
    margin_m: float  # Closer than this to an edge, the cost rises steeply.
    edge_cost: float
    room_m: float  # Where it can, a foot keeps this far from an edge.
    room_cost: float
    roll_m: float  # A foot rolls forward by this much as it stands.
    foresight_s: float  # How far ahead moving stones are foreseen. The student could not guess further.
    calf_lean: float  # How far the calf leans back for each metre of height.
    calf_cost: float

    # Each pair is for ahead and aside.
    pull: Annotated[Floats, 2]  # The cost of each m² from the preferred point.
    loyalty: float  # The present target pulls so many times as hard, at the end of a swing.
    stride_share: Annotated[Floats, 2]  # The preferred point takes this share of the foot's last offset,
    diagonal_share: Annotated[Floats, 2]  # and these shares of the other feet's offsets.
    beside_share: Annotated[Floats, 2]
    inline_share: Annotated[Floats, 2]

    height_m: float
    swing_scale: float
    dwell_scale: Annotated[Floats, 3]  # For each gait.
    urgency_per_mps: float  # How soon speed, or an error of speed, makes the steps quick.


def default_style() -> Style:
    style = blank(Style)
    style.margin_m, style.edge_cost = 0.09, 45.0
    style.room_m, style.room_cost = 0.18, 35.0
    style.roll_m, style.foresight_s = 0.008, 0.25
    style.calf_lean, style.calf_cost = 1.0, 1000.0
    style.pull[:], style.loyalty = (600.0, 750.0), 3.0
    style.stride_share[:] = 0.06, 0.0
    style.diagonal_share[:] = -0.25, 0.14
    style.beside_share[:] = -0.04, 0.2
    style.inline_share[:] = 0.0, 0.3
    style.height_m, style.swing_scale = 0.355, 1.0
    style.dwell_scale[:], style.urgency_per_mps = (2.9, 1.3, 1.0), 2.0
    return style
