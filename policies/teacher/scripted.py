"""The privileged teacher. It sees the true terrain, and scores footholds as the stock network learns to."""

import math

import numpy as np

from visloco.policies.teacher.style import Style, default_style
from visloco.policies.teacher.terrain_cost import Survey, terrain_cost
from visloco.runtime.action_ranges import BODY_HEIGHT, BODY_SIZE, DWELL_SCALE, SWING_SCALE
from visloco.runtime.jit import kernel
from visloco.runtime.policy.contract import (
    GAIT,
    LIFT_OFF,
    NEUTRAL,
    PATCH_AHEAD_M,
    PATCH_COLUMNS,
    PATCH_LEFT_M,
    PATCH_ROWS,
    SWING_PHASE,
    TARGET,
    TOUCHDOWN_IN,
    VELOCITY,
    Decision,
    Observation,
)
from visloco.runtime.record_types import Floats, Floats32, blank
from visloco.runtime.robot.model import BESIDE, Robot
from visloco.runtime.vectors import UP, Vec, clamp, turn_z, vec
from visloco.sim_backend.terrain.ground import Terrain
from visloco.sim_backend.truth import Truth
from visloco.sim_backend.world import World

# For each leg, the one that is diagonal to it and the one in line with it.
DIAGONAL, INLINE = (3, 2, 1, 0), (2, 3, 0, 1)

CALM_SPEED_MPS, CALM_ERROR_MPS = 0.4, 0.3  # Up to these, the steps are no quicker than usual.
URGENT_SWING_CUT, URGENT_DWELL_CUT = 0.3, 0.8  # The share of each time that full urgency takes away.


@kernel
def _preferred(legs: Floats32, leg: int, axis: int, style: Style) -> float:
    """The offset from the neutral point that suits the other legs' choices."""
    return float(
        style.diagonal_share[axis] * legs[DIAGONAL[leg], TARGET + axis]
        + style.beside_share[axis] * legs[BESIDE[leg], TARGET + axis]
        + style.inline_share[axis] * legs[INLINE[leg], TARGET + axis]
        + style.stride_share[axis] * legs[leg, LIFT_OFF + axis]
    )


@kernel
def _score(scores: Floats32, cost: Floats, legs: Floats32, leg: int, style: Style) -> None:
    """Prefer good ground near the preferred point. The later in a swing, the more it keeps its aim."""
    ahead_m, left_m = _preferred(legs, leg, 0, style), _preferred(legs, leg, 1, style)
    loyalty = style.loyalty * legs[leg, SWING_PHASE]
    for row in range(PATCH_ROWS):
        for column in range(PATCH_COLUMNS):
            x_m, y_m = PATCH_AHEAD_M[row], PATCH_LEFT_M[column]
            along = (x_m - ahead_m) ** 2 + loyalty * (x_m - legs[leg, TARGET]) ** 2
            across = (y_m - left_m) ** 2 + loyalty * (y_m - legs[leg, TARGET + 1]) ** 2
            scores[row, column] = -cost[row, column] - style.pull[0] * along - style.pull[1] * across


@kernel
def _choose_body(body: Floats32, command: Floats32, state: Floats32, style: Style) -> None:
    """Dwell on four feet when there is time, and step quickly when fast or off balance."""
    speed_mps = math.hypot(command[0], command[1])
    error_mps = math.hypot(state[VELOCITY] - command[0], state[VELOCITY + 1] - command[1])
    excess_mps = max(speed_mps - CALM_SPEED_MPS, 0.0) + max(error_mps - CALM_ERROR_MPS, 0.0)
    urgency = clamp(style.urgency_per_mps * excess_mps, 0.0, 1.0)
    for index in range(BODY_SIZE):
        body[index] = 0.0
    body[BODY_HEIGHT] = style.height_m
    body[SWING_SCALE] = style.swing_scale * (1 - URGENT_SWING_CUT * urgency)
    for gait in range(len(style.dwell_scale)):
        if command[GAIT + gait]:
            body[DWELL_SCALE] = style.dwell_scale[gait] * (1 - URGENT_DWELL_CUT * urgency)


@kernel
def _survey_patch(
    cost: Floats, survey: Survey, leg: Floats32, robot: Robot, truth: Truth, terrain: Terrain, style: Style
) -> None:
    yaw_rad = math.atan2(truth.rotation[1, 0], truth.rotation[0, 0])
    rolled = Vec(leg[NEUTRAL] + style.roll_m, np.float64(leg[NEUTRAL + 1]), np.float64(leg[NEUTRAL + 2]))
    neutral = vec(truth.position_m) + turn_z(rolled * robot.length_scale, yaw_rad)
    terrain_cost(
        cost, survey, terrain, neutral - UP * robot.foot_radius_m, yaw_rad, robot.length_scale, style
    )


class Teacher:
    """Takes the network's place in the policy stage. `cost` is the terrain's part of its last scores."""

    scored = can_trot = True

    def __init__(self, world: World) -> None:
        self.world = world
        self.style = default_style()
        self.cost = np.zeros((4, PATCH_ROWS, PATCH_COLUMNS))
        self._survey = blank(Survey)

    def decide(self, observation: Observation, decision: Decision) -> None:
        world, legs, style = self.world, observation.legs, self.style
        for leg in range(4):
            # Moving stones are judged where they will be when the foot lands.
            lands_s = world.truth.time_s + min(float(legs[leg, TOUCHDOWN_IN]), style.foresight_s)
            terrain = world.surroundings.terrain_at(lands_s)
            _survey_patch(self.cost[leg], self._survey, legs[leg], world.robot, world.truth, terrain, style)
            _score(decision.scores[leg], self.cost[leg], legs, leg, style)
        _choose_body(decision.body, observation.command, observation.state, style)
