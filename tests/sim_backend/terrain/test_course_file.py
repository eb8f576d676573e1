import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from visloco.runtime.errors import InputError
from visloco.sim_backend.terrain.boxes import tops_m
from visloco.sim_backend.terrain.course_file import load_course

START = "[[box]]\ncenter = [0.0, 0.0, -0.5]\nsize = [2.0, 1.2, 1.0]\n"
GOOD = f"finish_x = 5.0\n\n{START}\n[[box]]\ncenter = [3, 0.5, -0.4]\nsize = [3, 1, 0.2]\nyaw = 0.25\n"


@pytest.fixture
def load(tmp_path):
    def load(text, seed=0):
        path = tmp_path / "yard.toml"
        path.write_bytes(text.encode())
        return load_course(path, seed)

    return load


@pytest.mark.parametrize(
    "text", [GOOD, "\ufeff" + GOOD.replace("\n", "\r\n"), GOOD.upper(), "version = 1\n" + GOOD]
)
def test_reads_boxes(load, text):
    course = load(text)
    assert (course.name, course.finish_x, len(course.boxes)) == ("yard", 5.0, 3)
    centre_m, size_m, yaw_rad = course.boxes[2].item()[:3]
    assert (centre_m.tolist(), size_m.tolist(), yaw_rad) == ([3, 0.5, -0.4], [3, 1, 0.2], 0.25)


def test_the_seed_puts_the_floor_below_the_lowest_top(load):
    depths_m = [-0.3 - tops_m(load(GOOD, seed).boxes)[0] for seed in range(30)]
    assert 0.5 <= min(depths_m) < 0.8
    assert 1.7 < max(depths_m) <= 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (START, "finish_x is required"),
        ("finish_x = 5", "box is required"),
        (GOOD.replace("[3, 1, 0.2]", "[3, 0, 0.2]"), r"box\[2\].size\[2\] = 0 is out of range"),
        (GOOD.replace("[3, 1, 0.2]", "[3, 1]"), "must have 3 entries"),
        (GOOD.replace("0.25", "45"), "rad"),
        (GOOD.replace("0.25", "nan"), "yaw"),
        (GOOD.replace("center", "centre"), "did you mean center"),
        ("version = 3\n" + GOOD, "version"),
        (GOOD.replace("-0.5]", "0.0]"), r"box\[1\] rises to z = 0.5"),
        (GOOD.replace("-0.5]", "-0.7]"), "no box has its top at z = 0"),
        (GOOD.replace("2.0, 1.2", "0.3, 1.2"), "no box has its top at z = 0"),
    ],
)
def test_a_bad_course_gets_one_line(load, text, cause):
    with pytest.raises(InputError, match=rf"yard\.toml: .*{cause}") as caught:
        load(text)
    assert "\n" not in str(caught.value)


SCRAPS = st.sampled_from([*'[]{}=.,"\n-019 ', "nan", "inf", "1e999", "1e-9", "true", "[[box]]", "yaw", "\0"])


@settings(
    max_examples=300,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.integers(0, len(GOOD)), st.integers(0, 4), st.lists(SCRAPS, max_size=3).map("".join))
def test_a_damaged_course_is_sound_or_refused_in_one_line(load, start, length, damage):
    try:
        boxes = load(GOOD[:start] + damage + GOOD[start + length :]).boxes
    except InputError as error:
        assert str(error).count("\n") == 0  # noqa: PT017
    else:
        assert np.isfinite(tops_m(boxes)).all()
        assert (boxes["size_m"] > 0).all()
