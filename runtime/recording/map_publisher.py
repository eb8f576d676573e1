"""What the policy saw and weighed, made small enough to publish and record. Nothing here steers."""

import numpy as np

from visloco.runtime.bus.rings import GroundMap, Rings, ScoreMap, TraversabilityMap
from visloco.runtime.bus.topics import TOPICS, UNSEEN_MM
from visloco.runtime.perception.elevation_map import CELL_M, remembered_points
from visloco.runtime.policy.contract import HEIGHT, PATCH_CELL_M, SEEN
from visloco.runtime.policy.stage import PolicyStage
from visloco.runtime.record_types import Floats, Floats32, blank, blanks
from visloco.runtime.records import POLICY_PERIOD_S, State
from visloco.runtime.safety.traversability import GRID_CELL_M, MERGED, Survey, survey_ground
from visloco.runtime.terrain_cost import GRID_CELLS

GROUND_STEPS = round(1 / TOPICS["ground"].rate_hz / POLICY_PERIOD_S)
SURVEY_STEPS = round(1 / TOPICS["traversability"].rate_hz / POLICY_PERIOD_S)
# Finer steps would only be noise, which does not compress.
HEIGHT_STEP_MM = 10
WORST_SCORE = -15


class MapPublisher:
    def __init__(self, stage: PolicyStage, rings: Rings) -> None:
        self._stage, self._rings = stage, rings
        self._scores, self._ground = blank(ScoreMap), blank(GroundMap)
        self._surveys, self._traversability = blanks(Survey, 1), blank(TraversabilityMap)
        self._surveys[0].limits = stage.limits
        self._fill_traversability(self._traversability, 0, blank(State))  # This loads the kernels.

    def publish(self, tick: int, number: int, state: State) -> None:
        """Call when action `number`, the answer to this state, is on its way."""
        with np.errstate(all="ignore"):  # A broken policy or state gives NaN.
            if number % GROUND_STEPS == 1:
                self._fill_ground(self._ground, tick, state)
                self._rings.ground.put(self._ground)
            if number % SURVEY_STEPS == 3 and np.isfinite(state.lift_off_odom_m).all():
                self._fill_traversability(self._traversability, tick, state)
                self._rings.traversability.put(self._traversability)
            self._fill_scores(self._scores, tick, number, state)
            self._rings.scores.put(self._scores)  # It comes last, since control waits for it in lockstep.

    def _fill_scores(self, out: ScoreMap, tick: int, number: int, state: State) -> None:
        robot = self._stage.robot  # The policy's lengths are in units of its `length_scale`.
        scores, patches = self._stage.decision.scores, self._stage.observation.ground
        out.tick, out.time_s, out.number = tick, state.time_s, number
        out.centre_odom_m = state.neutral_odom_m - (0.0, 0.0, robot.foot_radius_m)
        out.yaw_rad, out.cell_m = state.rpy_rad[2], PATCH_CELL_M * robot.length_scale
        out.score[:] = np.fmax(np.rint(scores - scores.max(axis=(1, 2), keepdims=True)), WORST_SCORE)
        heights_mm = _millimetres(patches[:, HEIGHT] * np.float32(robot.length_scale))
        out.height_mm[:] = np.where(patches[:, SEEN], heights_mm, UNSEEN_MM)

    def _fill_ground(self, out: GroundMap, tick: int, state: State) -> None:
        heights_mm, trunk_m = out.height_mm, state.position_odom_m
        cells = len(heights_mm)
        corner_m = np.append((np.floor(trunk_m[:2] / CELL_M) - cells // 2) * CELL_M, np.rint(trunk_m[2]))
        points_m = remembered_points(self._stage.memory.elevation) - corner_m
        rows, columns = np.floor(points_m[:, :2] / CELL_M).astype(int).T
        inside = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < cells)
        heights_mm.fill(UNSEEN_MM)
        heights_mm[rows[inside], columns[inside]] = _millimetres(points_m[inside, 2])
        out.tick, out.time_s, out.corner_odom_m, out.cell_m = tick, state.time_s, corner_m, CELL_M

    def _fill_traversability(self, out: TraversabilityMap, tick: int, state: State) -> None:
        soles_m = state.lift_off_odom_m - (0.0, 0.0, self._stage.robot.foot_radius_m)
        middle_m, survey = soles_m.mean(axis=0), self._surveys[0]
        corner = np.floor(middle_m[:2] / GRID_CELL_M) - GRID_CELLS // 2
        survey.first_row, survey.first_column = MERGED * corner.astype(int)
        survey_ground(self._surveys, self._stage.memory.elevation, soles_m)
        out.tick, out.time_s, out.cell_m, out.cost = tick, state.time_s, GRID_CELL_M, survey.cost
        out.corner_odom_m = np.append(corner * GRID_CELL_M, middle_m[2])


def _millimetres(height_m: Floats | Floats32) -> Floats | Floats32:
    return np.rint(height_m * (1000 / HEIGHT_STEP_MM)) * HEIGHT_STEP_MM
