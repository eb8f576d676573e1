"""The teacher's view of the terrain, against plain geometry."""

import numpy as np
import pytest

from visloco.policies.teacher.scripted import STYLE, STYLE_LAYOUT
from visloco.policies.teacher.terrain_cost import FORBIDDEN, SIDE_STEP_M, SURVEY, terrain_cost
from visloco.runtime.legacy_records import blank
from visloco.runtime.policy.contract import PATCH_AHEAD_M, PATCH_LEFT_M
from visloco.runtime.vectors import Vec
from visloco.sim_backend.terrain.boxes import make_boxes
from visloco.sim_backend.terrain.course import with_floor


def costs(*tops):
    """Of level tops, each given by its middle and its size."""
    boxes = make_boxes([((x_m, y_m, -0.1), (*size_m, 0.2), 0.0) for x_m, y_m, *size_m in tops])
    cost = np.zeros((len(PATCH_AHEAD_M), len(PATCH_LEFT_M)))
    style = np.array([tuple(STYLE.values())], STYLE_LAYOUT)[0]
    terrain_cost(cost, blank(SURVEY), with_floor(boxes, -1.0), Vec(0.0, 0.0, 0.0), 0.0, style)
    return cost


def test_the_cost_rises_toward_an_edge_and_past_it_is_forbidden():
    along = costs((-0.9, 0.0, 2.01, 2.0))[:, 8]
    assert along[0.105 - STYLE["room_m"] > PATCH_AHEAD_M] == pytest.approx(0)
    assert (np.diff(along) >= 0).all()
    assert (along[PATCH_AHEAD_M > 0.105] == FORBIDDEN).all()


def test_the_seam_between_level_tops_costs_nothing():
    assert costs((-1.0, 0.0, 2.0, 2.0), (1.0, 0.0, 2.0, 2.0)) == pytest.approx(0)


def test_the_corner_where_a_pile_meets_a_platform_is_an_edge():
    platform = (-1.0, 0.0, 2.0, 2.0)
    on_the_seam = costs(platform, (0.05, 0.0, 0.15, 0.11))[10]
    # The corners are at y = ±0.055, so the middle is as near to one as this is to a straight edge.
    least, most = (costs((-1.0 + edge_m, 0.0, 2.0, 2.0))[10, 8] for edge_m in (0.055 + SIDE_STEP_M, 0.055))
    assert 0 < least <= on_the_seam[8] <= most + 1e-9
