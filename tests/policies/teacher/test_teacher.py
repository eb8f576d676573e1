"""The teacher's view of the terrain, against plain geometry."""

import numpy as np
import pytest

from visloco.policies.teacher.style import default_style
from visloco.policies.teacher.terrain_cost import FORBIDDEN, Survey, terrain_cost
from visloco.runtime.policy.contract import PATCH_AHEAD_M, PATCH_LEFT_M
from visloco.runtime.record_types import blank
from visloco.runtime.vectors import Vec
from visloco.sim_backend.terrain.boxes import make_boxes
from visloco.sim_backend.terrain.course import with_floor
from visloco.sim_backend.terrain.edges import PROBE_STEP_M
from visloco.sim_backend.terrain.ground import make_terrain
from visloco.sim_backend.terrain.height_field import HeightField

STYLE = default_style()
PLATFORM = ((0, 0, -0.1), (2, 2, 0.2))


def costs_of(blocks, fields=(), scale=1.0):
    terrain = make_terrain(with_floor(make_boxes(blocks), -1.0, fields), fields)
    cost = np.zeros((len(PATCH_AHEAD_M), len(PATCH_LEFT_M)))
    terrain_cost(cost, blank(Survey), terrain, Vec(0.0, 0.0, 0.0), 0.0, scale, STYLE)
    return cost


def costs(*tops):
    """Of level tops, each given by its middle and its size."""
    return costs_of([((x_m, y_m, -0.1), (*size_m, 0.2)) for x_m, y_m, *size_m in tops])


def test_the_cost_rises_toward_an_edge_and_past_it_is_forbidden():
    along = costs((-0.9, 0.0, 2.01, 2.0))[:, 8]
    assert along[0.105 - STYLE.room_m > PATCH_AHEAD_M] == pytest.approx(0)
    assert (np.diff(along) >= 0).all()
    assert (along[PATCH_AHEAD_M > 0.105] == FORBIDDEN).all()


def test_the_seam_between_level_tops_costs_nothing():
    assert costs((-1.0, 0.0, 2.0, 2.0), (1.0, 0.0, 2.0, 2.0)) == pytest.approx(0)


def test_the_corner_where_a_pile_meets_a_platform_is_an_edge():
    platform = (-1.0, 0.0, 2.0, 2.0)
    on_the_seam = costs(platform, (0.05, 0.0, 0.15, 0.11))[10]
    # The corners are at y = ±0.055, so the middle is as near to one as this is to a straight edge.
    least, most = (costs((-1.0 + edge_m, 0.0, 2.0, 2.0))[10, 8] for edge_m in (0.055 + PROBE_STEP_M, 0.055))
    assert 0 < least <= on_the_seam[8] <= most + 1e-9


def test_a_smaller_robot_sees_smaller_ground_alike():
    stairs = np.array([[(-1.0, 0, -0.1), (1.87, 2, 0.2)], [(0.933, 0, -0.25), (2, 2, 0.2)]])
    assert costs_of(stairs * 0.85, scale=0.85) == pytest.approx(costs_of(stairs), abs=0.01)
    assert costs_of(stairs, scale=0.85) != pytest.approx(costs_of(stairs), abs=1)


def test_a_roof_costs_nothing_but_a_low_bar_does():
    assert costs_of([PLATFORM, ((0, 0, 0.7), (2, 2, 0.1))]) == pytest.approx(0)
    assert (costs_of([PLATFORM, ((0, 0, 0.3), (0.02, 2, 0.02))])[10] == FORBIDDEN).all()


def test_a_slope_is_cheap_up_to_its_edge_as_a_box_and_as_a_height_field():
    pitch_rad, length_m = -0.3, 1.105 / np.cos(0.3)
    top_m = np.array([-0.4475, 0, -0.4475 * np.tan(0.3)])
    centre_m = top_m - 0.1 * np.array([np.sin(pitch_rad), 0, np.cos(pitch_rad)])
    box = costs_of([(centre_m, (length_m, 2, 0.2), 0, pitch_rad)])[:, 8]
    heights_m = np.tile((np.arange(21)[:, None] * 0.05 - 0.895) * np.tan(0.3), 21).astype(np.float32)
    field = costs_of([], [HeightField(heights_m, (-0.895, -0.5, 0.0), 0.05)])[:, 8]
    level = costs((-0.9, 0.0, 2.01, 2.0))[:, 8]
    for slope in (box, field):
        assert slope[PATCH_AHEAD_M < -0.09] == pytest.approx(0)
        assert slope == pytest.approx(level, abs=8)
