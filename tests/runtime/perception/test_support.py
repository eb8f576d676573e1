"""Support is checked against the geometry of made-up ground, which a grid of points samples."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visloco.runtime.perception.elevation_map import CELL_M, ElevationMap, remember
from visloco.runtime.perception.support import SupportCache, find_bridge, nearest_support
from visloco.runtime.record_types import blank
from visloco.runtime.vectors import Vec

quick = settings(max_examples=15, deadline=None, derandomize=True)
headings = st.floats(-math.pi, math.pi)
ORIGIN = Vec(0.0, 0.0, 0.0)


def mapped(height_at, heading_rad=0.0):
    """`height_at` takes the distance along the heading, and gives None where nothing was seen."""
    elevation, cache = blank(ElevationMap), blank(SupportCache)
    cache.step = 1
    places_m = (np.arange(-22, 22) + 0.5) * CELL_M
    for x_m in places_m:
        for y_m in places_m:
            height_m = height_at(x_m * math.cos(heading_rad) + y_m * math.sin(heading_rad))
            if height_m is not None:
                remember(elevation, Vec(x_m, y_m, height_m), True, 1)
    return cache, elevation


@quick
@given(headings, st.sampled_from([None, -1.0, 0.5]))
def test_support_keeps_a_margin_from_unseen_ground_a_drop_and_a_wall(heading_rad, beyond_m):
    ground = mapped(lambda along_m: 0.0 if along_m < 0 else beyond_m, heading_rad)
    way = nearest_support(*ground, ORIGIN, 0.2, 0.2)
    assert way.z == 0
    assert -0.08 < way.x * math.cos(heading_rad) + way.y * math.sin(heading_rad) < -0.015


@quick
@given(headings, st.sampled_from([0, 10, 20, 25, 30, 45]))
def test_a_slope_is_support_up_to_27_degrees(heading_rad, slope_deg):
    ground = mapped(lambda along_m: along_m * math.tan(math.radians(slope_deg)), heading_rad)
    assert math.isnan(nearest_support(*ground, ORIGIN, 0.1, 0.2).z) == (slope_deg > 27)


@pytest.mark.parametrize(("width_m", "bears"), [(0.04, False), (0.14, True)])
def test_the_top_of_a_thin_board_is_no_support(width_m, bears):
    ground = mapped(lambda along_m: 0.0 if abs(along_m) < width_m / 2 else -1.0)
    assert math.isnan(nearest_support(*ground, ORIGIN, 0.1, 0.2).z) != bears


@quick
@given(headings, st.floats(0.1, 0.28))
def test_a_bridge_spans_the_gap_and_its_two_margins(heading_rad, gap_m):
    ground = mapped(lambda along_m: -1.0 if abs(along_m) < gap_m / 2 else 0.0, heading_rad)
    assert gap_m + 0.03 < find_bridge(*ground, ORIGIN, 0.5, 0.2, 0.0).span_m < gap_m + 0.18
    assert find_bridge(*ground, ORIGIN, gap_m, 0.2, 0.0).span_m == math.inf


@quick
@given(headings)
def test_no_bridge_leads_over_a_cliff(heading_rad):
    ground = mapped(lambda along_m: 0.0 if along_m < -0.03 else -1.0, heading_rad)
    assert find_bridge(*ground, ORIGIN, 0.44, 0.2, 0.0).span_m == math.inf


@pytest.mark.parametrize(("points", "bears"), [(1, True), (2, False)])
def test_one_stray_point_does_not_spoil_support(points, bears):
    cache, elevation = mapped(lambda along_m: 0.0)
    for point in range(points):
        remember(elevation, Vec(1.5 * CELL_M, (point + 0.5) * CELL_M, 0.09), False, 1)
    assert math.isnan(nearest_support(cache, elevation, ORIGIN, 0.0, 0.2).z) != bears
