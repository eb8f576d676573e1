"""What the policy saw and weighed, made small enough to publish and record. Nothing here steers."""

import numpy as np

from visloco.runtime.bus.rings import GROUND, SCORES, Rings
from visloco.runtime.bus.topics import TOPICS, UNSEEN_MM
from visloco.runtime.legacy_records import AnyRecord, blank
from visloco.runtime.perception.elevation_map import CELL_M, remembered_points
from visloco.runtime.policy.contract import HEIGHT, PATCH_CELL_M, SEEN
from visloco.runtime.policy.stage import PolicyStage
from visloco.runtime.record_types import Floats
from visloco.runtime.records import POLICY_PERIOD_S
from visloco.runtime.robot.laikago import FOOT_RADIUS_M

GROUND_STEPS = round(1 / TOPICS["ground"].rate_hz / POLICY_PERIOD_S)
# Finer steps would only be noise, which does not compress.
HEIGHT_STEP_MM = 10
WORST_SCORE = -15


class Insight:
    def __init__(self, stage: PolicyStage, rings: Rings) -> None:
        self._stage, self._rings = stage, rings
        self._scores, self._ground = blank(SCORES), blank(GROUND)

    def publish(self, tick: int, number: int, state: AnyRecord) -> None:
        """Call when action `number`, the answer to this state, is on its way."""
        with np.errstate(all="ignore"):  # a broken policy or state gives NaN
            self._note_scores(self._scores["scores"], tick, number, state)
            self._rings.scores.put(self._scores)
            if number % GROUND_STEPS == 1:
                self._note_ground(self._ground["ground"], tick, state)
                self._rings.ground.put(self._ground)

    def _note_scores(self, out: AnyRecord, tick: int, number: int, state: AnyRecord) -> None:
        scores, patches = self._stage.decision["scores"], self._stage.observation["ground"]
        out["tick"], out["time_s"], out["number"] = tick, state["time_s"], number
        out["centre_odom_m"] = state["neutral_odom_m"] - (0.0, 0.0, FOOT_RADIUS_M)
        out["yaw_rad"], out["cell_m"] = state["rpy_rad"][2], PATCH_CELL_M
        out["score"] = np.fmax(np.rint(scores - scores.max(axis=(1, 2), keepdims=True)), WORST_SCORE)
        out["height_mm"] = np.where(patches[:, SEEN], _millimetres(patches[:, HEIGHT]), UNSEEN_MM)

    def _note_ground(self, out: AnyRecord, tick: int, state: AnyRecord) -> None:
        heights_mm, trunk_m = out["height_mm"], state["position_odom_m"]
        cells = len(heights_mm)
        corner_m = np.append((np.floor(trunk_m[:2] / CELL_M) - cells // 2) * CELL_M, np.rint(trunk_m[2]))
        points_m = remembered_points(self._stage.memory.elevation) - corner_m
        rows, columns = np.floor(points_m[:, :2] / CELL_M).astype(int).T
        inside = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < cells)
        heights_mm.fill(UNSEEN_MM)
        heights_mm[rows[inside], columns[inside]] = _millimetres(points_m[inside, 2])
        out["tick"], out["time_s"], out["corner_odom_m"], out["cell_m"] = (
            tick,
            state["time_s"],
            corner_m,
            CELL_M,
        )


def _millimetres(height_m: Floats) -> Floats:
    return np.rint(height_m * (1000 / HEIGHT_STEP_MM)) * HEIGHT_STEP_MM
