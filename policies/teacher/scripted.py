"""The privileged teacher: it sees the true terrain, and scores footholds as the stock network learns to."""

import math

import numpy as np

from visloco.policies.teacher.terrain_cost import SURVEY, terrain_cost
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import AnyRecord, AnyRecords, blank, layout
from visloco.runtime.policy.contract import (
    LIFT_OFF,
    NEUTRAL,
    PATCH_AHEAD_M,
    PATCH_COLUMNS,
    PATCH_LEFT_M,
    PATCH_ROWS,
    SWING_PHASE,
    TARGET,
    TOUCHDOWN_IN,
)
from visloco.runtime.record_types import Floats
from visloco.runtime.robot.laikago import FOOT_RADIUS_M
from visloco.runtime.vectors import UP, Vec, clamp, turn_z, vec
from visloco.sim_backend.world import World

STYLE: dict[str, float | tuple[float, ...]] = {
    "margin_m": 0.09,  # from an edge, within which the cost rises steeply
    "edge_cost": 45.0,
    "room_m": 0.18,  # where there is room, it keeps further from an edge
    "room_cost": 35.0,
    "roll_m": 0.008,  # a foot rolls forward as it stands
    "foresight_s": 0.25,  # of moving stones; the student could not guess further
    "calf_lean": 1.0,
    "calf_cost": 1000.0,
    "pull": (600.0, 750.0),  # toward the preferred point, for each m² ahead and aside
    "loyalty": 3.0,  # to the present target, at the end of a swing
    "stride_share": (0.06, 0.0),
    "diagonal_share": (-0.25, 0.14),
    "beside_share": (-0.04, 0.2),
    "inline_share": (0.0, 0.3),
    "height_m": 0.355,
    "swing_scale": 1.0,
    "dwell_scale": (2.9, 1.3, 1.0),  # for each gait
    "hurry": 2.0,
}
STYLE_LAYOUT = layout(**{name: (float, np.shape(value)) for name, value in STYLE.items()})


@kernel
def _preferred(legs: Floats, leg: int, axis: int, style: AnyRecord) -> float:
    """The offset from the neutral point that suits the other legs' choices."""
    diagonal, beside, inline = legs[3 - leg], legs[leg ^ 1], legs[leg ^ 2]
    return float(
        style.diagonal_share[axis] * diagonal[TARGET + axis]
        + style.beside_share[axis] * beside[TARGET + axis]
        + style.inline_share[axis] * inline[TARGET + axis]
        + style.stride_share[axis] * legs[leg, LIFT_OFF + axis]
    )


@kernel
def _score(scores: Floats, cost: Floats, legs: Floats, leg: int, style: AnyRecord) -> None:
    """Good ground near the preferred point; and the further a swing has gone, near its present target."""
    ahead_m, left_m = _preferred(legs, leg, 0, style), _preferred(legs, leg, 1, style)
    loyalty = style.loyalty * legs[leg, SWING_PHASE]
    for row in range(PATCH_ROWS):
        for column in range(PATCH_COLUMNS):
            x_m, y_m = PATCH_AHEAD_M[row], PATCH_LEFT_M[column]
            along = (x_m - ahead_m) ** 2 + loyalty * (x_m - legs[leg, TARGET]) ** 2
            across = (y_m - left_m) ** 2 + loyalty * (y_m - legs[leg, TARGET + 1]) ** 2
            scores[leg, row, column] = -cost[row, column] - style.pull[0] * along - style.pull[1] * across


@kernel
def _choose_body(body: Floats, observation: AnyRecord, style: AnyRecord) -> None:
    """Dwell on four feet when there is time, and step quickly when fast or off balance."""
    command, state = observation.command, observation.state
    gait = int(command[4] + 2 * command[5])
    speed_mps = math.hypot(command[0], command[1])
    error_mps = math.hypot(state[3] - command[0], state[4] - command[1])
    hurry = clamp(style.hurry * (max(speed_mps - 0.4, 0.0) + max(error_mps - 0.3, 0.0)), 0.0, 1.0)
    for i in range(len(body)):
        body[i] = 0.0
    body[0] = style.height_m
    body[6] = style.swing_scale * (1 - 0.3 * hurry)
    body[7] = style.dwell_scale[gait] * (1 - 0.8 * hurry)


@kernel
def _teach_leg(
    decision: AnyRecord,
    cost: Floats,
    leg: int,
    legs: Floats,
    truth: AnyRecord,
    boxes: AnyRecords,
    survey: AnyRecord,
    style: AnyRecord,
) -> None:
    yaw_rad = math.atan2(truth.rotation[1, 0], truth.rotation[0, 0])
    rolled = vec(legs[leg, NEUTRAL:]) + Vec(style.roll_m, 0.0, 0.0)
    neutral = vec(truth.position_m) + turn_z(rolled, yaw_rad)
    terrain_cost(cost[leg], survey, boxes, neutral - UP * FOOT_RADIUS_M, yaw_rad, style)
    _score(decision.scores, cost[leg], legs, leg, style)


class Teacher:
    """Takes the network's place in the policy stage. `cost` is the terrain's part of its last scores."""

    scored = True

    def __init__(self, world: World) -> None:
        self.world = world
        self.style = np.array([tuple(STYLE.values())], STYLE_LAYOUT)[0]
        self.cost = np.zeros((4, PATCH_ROWS, PATCH_COLUMNS))
        self._survey = blank(SURVEY)

    def _boxes_in(self, time_s: float) -> AnyRecords:
        """Moving stones are judged where they will be when the foot lands."""
        world = self.world
        if world.course.motion is None:
            return world.boxes
        return world.course.boxes_at(world.truth["time_s"] + min(time_s, self.style["foresight_s"]))

    def decide(self, observation: AnyRecord, decision: AnyRecord) -> None:
        legs, truth = observation["legs"], self.world.truth
        for leg in range(4):
            boxes = self._boxes_in(float(legs[leg, TOUCHDOWN_IN]))
            _teach_leg(decision, self.cost, leg, legs, truth, boxes, self._survey, self.style)
        _choose_body(decision["body"], observation, self.style)
