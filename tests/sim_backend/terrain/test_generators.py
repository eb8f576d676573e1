"""Each course, measured from its boxes against the benchmark's table."""

import numpy as np
import pytest

from visloco.runtime.errors import InputError
from visloco.sim_backend.terrain.boxes import distances_m, tops_m
from visloco.sim_backend.terrain.generators import PAPER_TERRAINS, make_course

SEEDS = range(60)


def edges_m(boxes):
    middle_m, half_m = boxes["centre_m"][:, 0], boxes["size_m"][:, 0] / 2
    return middle_m - half_m, middle_m + half_m


def gaps_m(boxes):
    near_m, far_m = edges_m(boxes[1:])
    return near_m[1:] - far_m[:-1]


def assert_spans(values, low, high):
    """Within the range, and reaching nearly both ends of it."""
    values, slack = np.hstack(values), 0.1 * (high - low) + 1e-9
    assert low - 1e-9 <= values.min() <= low + slack
    assert high - slack <= values.max() <= high + 1e-9


@pytest.mark.parametrize("terrain", [name for name in PAPER_TERRAINS if name != "flat"])
def test_platforms_floor_and_thickness(terrain):
    courses = [make_course(terrain, seed) for seed in SEEDS]
    assert_spans([edges_m(course.boxes)[1][1] for course in courses], 0.6, 1.0)
    assert_spans([tops_m(c.boxes)[1:].min() - tops_m(c.boxes)[0] for c in courses], 0.5, 2.0)
    for course in courses:
        floor_m, boxes = tops_m(course.boxes)[0], course.boxes[1:]
        assert tops_m(boxes)[0] == pytest.approx(0)
        assert boxes["size_m"][:, 2].min() >= 0.2
        assert (tops_m(boxes) - boxes["size_m"][:, 2]).min() >= floor_m - 1e-9
        if terrain != "impassable":
            assert boxes[-1]["size_m"][0] == 2
            assert course.finish_x == pytest.approx(edges_m(boxes)[0][-1] + 0.1)
            length_m = edges_m(boxes)[0][-1] - edges_m(boxes)[1][0]
            low_m, high_m = {"gaps": (2.3, 3.8), "step": (-0.1, 0.1), "mixed": (13, 17.5)}.get(
                terrain, (4.4, 5.7)
            )
            assert low_m < length_m < high_m


@pytest.mark.parametrize(
    ("terrain", "gap_m", "rise_m", "length_m", "width_m"),
    [
        ("stones", (0.07, 0.2), (0, 0), (0.5, 0.8), (0.55, 0.7)),
        ("moving", (0.07, 0.2), (0, 0), (0.5, 0.8), (0.55, 0.7)),
        ("uneven", (0.05, 0.1), (-0.13, 0.2), (0.5, 0.8), (0.55, 0.7)),
        ("stairs", (0, 0), (0.16, 0.19), (0.25, 0.33), (1.2, 1.2)),
        ("stairs-down", (0, 0), (-0.19, -0.16), (0.25, 0.33), (1.2, 1.2)),
    ],
)
def test_ranges(terrain, gap_m, rise_m, length_m, width_m):
    courses = [make_course(terrain, seed).boxes for seed in SEEDS]
    assert_spans([gaps_m(boxes) for boxes in courses], *gap_m)
    assert_spans([np.diff(tops_m(boxes[1:])) for boxes in courses], *rise_m)
    assert_spans([boxes["size_m"][2:-1, 0] for boxes in courses], *length_m)
    assert_spans([boxes["size_m"][2:-1, 1] for boxes in courses], *width_m)


def test_gaps_and_step():
    courses = [make_course("gaps", seed) for seed in SEEDS]
    assert_spans([gaps_m(course.boxes)[1:4] for course in courses], 0.12, 0.18)
    assert gaps_m(courses[0].boxes)[[0, -1]] == pytest.approx([0, 0])
    assert courses[0].marks_x == pytest.approx(edges_m(courses[0].boxes)[0][3:6])
    step = make_course("step", 0)
    assert tops_m(step.boxes[1:]) == pytest.approx([0, 0.18])
    assert step.marks_x == pytest.approx([step.finish_x - 0.1])


def test_piles():
    yaws_rad, heights_m, gaps = [], [], []
    for seed in SEEDS:
        start, *_, end = boxes = make_course("piles", seed).boxes[1:]
        piles = boxes[1:-1]
        assert start["size_m"][1] == end["size_m"][1] == 2
        assert (piles["size_m"][:, :2] == 0.15).all()
        assert 1.65 < np.ptp(piles["centre_m"][:, 1]) <= 2
        (yaw_rad,) = set(piles["yaw_rad"])
        grid_m = (piles["centre_m"][:, 0] + 1j * piles["centre_m"][:, 1]) * np.exp(-1j * yaw_rad)
        gaps += [
            np.diff(np.unique(axis_m.round(12).round(7))) - 0.15 for axis_m in (grid_m.real, grid_m.imag)
        ]
        yaws_rad.append(yaw_rad)
        heights_m += [top_m for top_m in tops_m(piles) if abs(top_m) > 1e-9]
        for pile in piles[np.abs(piles["centre_m"][:, 1]) < 0.6]:  # each has a next top ahead and behind
            for way in (-1, 1):
                point_m = pile["centre_m"] + way * (0.075 + 0.173) * np.array(
                    [np.cos(yaw_rad), np.sin(yaw_rad), 0]
                )
                assert distances_m(boxes, point_m).min() < 0.008
    assert_spans(yaws_rad, -0.1, 0.1)
    assert_spans(np.hstack(gaps).round(5), 0.13, 0.17)
    assert np.std(heights_m) == pytest.approx(0.015, rel=0.05)


def test_moving_stones_swing_as_stated_and_never_meet():
    travels_m, frequencies_hz = [], []
    for seed in SEEDS:
        course = make_course("moving", seed)
        frames = np.array([course.boxes_at(time_s) for time_s in np.linspace(0, 2.5, 200)])
        travel_m = np.ptp(frames["centre_m"], axis=0)
        assert not travel_m[[0, 1, -1]].any()
        travels_m.append(np.linalg.norm(travel_m[2:-1], axis=1).round(3))
        frequencies_hz.append(course.motion["frequency_hz"][2:-1])
        vertical = travel_m[2:-1, 2] > 0
        assert abs(2 * vertical.sum() - len(vertical)) <= 1
        assert (travel_m[2:-1][vertical, :2] == 0).all()
        reach_m = travel_m[1:, 0] / 2
        assert (gaps_m(course.boxes) - reach_m[1:] - reach_m[:-1]).min() > 0.009
    assert_spans(travels_m, 0.10, 0.15)
    assert_spans(frequencies_hz, 0.4, 1.0)


def test_impassable_has_its_three_hazards_in_equal_shares():
    gaps, steps_m, cliffs = [], [], 0
    for seed in range(300):
        course = make_course("impassable", seed)
        near_m, far_m = edges_m(course.boxes)
        assert 1.4 < course.hazard_x - far_m[1] < 2.8
        if far_m[-1] == pytest.approx(course.hazard_x):
            cliffs += 1
        elif near_m[-1] == pytest.approx(course.hazard_x):
            steps_m.append(tops_m(course.boxes)[-1])
        else:
            gaps.append(near_m[-1] - course.hazard_x)
    assert [len(gaps), len(steps_m), cliffs] == pytest.approx([100] * 3, abs=25)
    assert_spans(gaps, 0.6, 1.5)
    assert_spans(np.abs(steps_m), 0.4, 0.8)
    assert min(steps_m) < 0 < max(steps_m)


def test_mixed_has_piles_between_platforms_as_wide_in_any_order():
    places = set()
    for seed in SEEDS:
        course = make_course("mixed", seed)
        piles = np.flatnonzero(course.boxes["size_m"][:, 0] == 0.15)
        assert course.boxes["size_m"][[piles[0] - 1, piles[-1] + 1], 1].tolist() == [2, 2]
        assert course.motion is None
        places.add(piles[0])
    assert len(places) > 10


def test_a_seed_gives_one_course():
    assert make_course("Stones", 5).boxes.tobytes() == make_course("stones", 5).boxes.tobytes()
    assert make_course("stones", 5).finish_x != make_course("stones", 6).finish_x
    with pytest.raises(InputError, match="flat, stones, piles"):
        make_course("lava", 0)


def test_the_papers_sizes_scale_with_the_robot_and_the_fields_do_not():
    def smaller(terrain):
        return [make_course(terrain, seed, 0.852).boxes for seed in SEEDS]

    assert_spans([gaps_m(boxes) for boxes in smaller("stones")], 0.85 * 0.07, 0.85 * 0.2)
    assert_spans([boxes["size_m"][2:-1, 1] for boxes in smaller("stones")], 0.85 * 0.55, 0.85 * 0.7)
    assert_spans([np.diff(tops_m(boxes[1:])) for boxes in smaller("stairs")], 0.85 * 0.16, 0.85 * 0.19)
    assert_spans([edges_m(boxes)[1][1] for boxes in smaller("stairs")], 0.6, 1.0)
    assert tops_m(smaller("step")[0])[-1] == pytest.approx(0.85 * 0.18)
    piles = smaller("piles")[0][2:-1]
    assert piles["size_m"][:, :2] == pytest.approx(0.85 * 0.15)
    assert 0.75 < np.abs(piles["centre_m"][:, 1]).max() <= 0.85
    for terrain in "rubble", "building", "wild":
        assert make_course(terrain, 3, 0.852).boxes.tobytes() == make_course(terrain, 3).boxes.tobytes()
